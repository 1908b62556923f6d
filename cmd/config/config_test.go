package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/cmd/config"
)

// load runs Load in an empty folder, with file as etc/tarn.yaml and no variables but env.
func load(t *testing.T, file string, env map[string]string, args ...string) (config.Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "TARN_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", "/home/ada")
	t.Setenv("XDG_DATA_HOME", "/xdg")
	if file != "" {
		require.NoError(t, os.Mkdir("etc", 0o700))
		require.NoError(t, os.WriteFile("etc/tarn.yaml", []byte(file), 0o600))
		t.Setenv("TARN_CONFIG", "etc/tarn.yaml")
	}
	for name, value := range env {
		t.Setenv(name, value)
	}
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	config.AddFlags(flags)
	require.NoError(t, flags.Parse(args))
	return config.Load(flags)
}

func TestDefaults(t *testing.T) {
	for _, file := range []string{"", "# nothing yet\n", "---\n"} {
		c, err := load(t, file, nil)
		require.NoError(t, err)
		require.Equal(t, config.Config{DataDir: "/xdg/tarn", Warehouse: "/xdg/tarn/warehouse", Listen: "127.0.0.1:8181", GCEvery: 24 * time.Hour, CompactEvery: time.Minute}, c)
	}
	c, err := load(t, "", map[string]string{"XDG_DATA_HOME": "relative"})
	require.NoError(t, err)
	require.Regexp(t, `^/home/ada/(\.local/share|Library/Application Support)/tarn$`, c.DataDir)
}

func TestFlagBeatsVariableBeatsFile(t *testing.T) {
	c, err := load(t,
		"\ufefflisten: localhost:1\r\nwarehouse: /file\r\ndata-dir: /file\r\ndemo: yes\r\ninsecure: true\r\nallow-location: [/file]\r\n",
		map[string]string{"TARN_LISTEN": "localhost:2", "TARN_WAREHOUSE": "/variable", "TARN_INSECURE": "1", "TARN_ALLOW_LOCATION": "/a, /b"},
		"--listen", "[::1]:3", "--insecure=false")
	require.NoError(t, err)
	require.Equal(t, config.Config{Listen: "[::1]:3", Warehouse: "/variable", DataDir: "/file", Demo: true, AllowedLocations: []string{"/a", "/b"}, GCEvery: 24 * time.Hour, CompactEvery: time.Minute}, c)
}

func TestUpkeepCanBeTurnedOff(t *testing.T) {
	for _, value := range []string{"0", "0s", "off"} {
		c, err := load(t, "gc-every: "+value+"\n", nil, "--compact-every", value)
		require.NoError(t, err)
		require.Zero(t, c.GCEvery)
		require.True(t, c.IsGCEveryGiven)
		require.Zero(t, c.CompactEvery)
	}
}

func TestRelativePathsStartWhereTheyAreWritten(t *testing.T) {
	c, err := load(t, "allow-location:\n  - old\n  - ~/lake\n  - file:///x\n", nil, "--data-dir", "data")
	require.NoError(t, err)
	here, err := os.Getwd()
	require.NoError(t, err)
	require.Equal(t, filepath.Join(here, "data"), c.DataDir)
	require.Equal(t, []string{filepath.Join(here, "etc/old"), "/home/ada/lake", "file:///x"}, c.AllowedLocations)
}

func TestSharedStorageNeedsNoDataDirectory(t *testing.T) {
	c, err := load(t, "", map[string]string{"HOME": "", "XDG_DATA_HOME": ""}, "--database-url", "postgres:///tarn", "--warehouse", "/lake")
	require.NoError(t, err)
	require.Empty(t, c.DataDir)
}

func TestMistakesAreNamed(t *testing.T) {
	for _, test := range []struct{ file, variable, flag, want string }{
		{file: "demo: true\nware_house: /x\n", want: `etc/tarn.yaml: line 2: unknown key "ware_house"; the keys are data-dir, `},
		{file: "\nlisten: 8181\ndemo: maybe\n", want: "line 2: listen must be a string\nconfig file etc/tarn.yaml: line 3: demo must be true or false"},
		{file: "database-url: [postgres://u:secret@h]", want: "line 1: database-url must be a string"},
		{file: "database-url=postgres://u:secret@h", want: "line 1: expected lines of the form KEY: VALUE"},
		{file: "allow-location: {a: b}", want: "line 1: allow-location must be a string or a list of strings"},
		{file: "warehouse:\n", want: "line 1: warehouse has no value"},
		{file: "demo: true\ndemo: false\n", want: "line 2: demo was already set on line 1"},
		{file: "demo: true\n---\ninsecure: true\n", want: "line 2: a second document"},
		{file: "demo: true\n  listen: x\n", want: "line 2"},
		{file: strings.Repeat("#", 1<<20+1), want: "larger than the limit"},
		{variable: "TARN_DEMO=perhaps", want: "TARN_DEMO must be true or false"},
		{flag: "--config=missing.yaml", want: "config file missing.yaml: no such file"},
		{flag: "--allow-location=", want: "--allow-location has an empty value"},
		{flag: "--data-dir=file:///data", want: "must be a local path"},
		{flag: "--listen=8181", want: "expected HOST:PORT"},
		{flag: "--listen=localhost:65536", want: "expected HOST:PORT"},
		{flag: "--listen=:8181", want: "add --insecure"},
		{flag: "--listen=0.0.0.0:8181", want: "add --insecure"},
		{flag: "--hms-listen=dev=0.0.0.0:9083", want: "hms-listen: 0.0.0.0:9083 is not a loopback address"},
		{flag: "--hms-listen=dev=", want: "hms-listen: cannot listen"},
		{flag: "--hms-listen=9083", want: "such as 127.0.0.1:9083 or dev=127.0.0.1:9084"},
		{flag: "--hms-listen=127.0.0.1:9084=dev", want: "expected [BRANCH=]HOST:PORT"},
		{flag: "--hms-listen=off --hms-listen=127.0.0.1:9084", want: "or off alone"},
		{file: "hms-listen: 127.0.0.1:9083, dev=127.0.0.1:9084\n", want: "write a list in the file"},
		{variable: "TARN_HMS_LISTEN=a b=127.0.0.1:1", want: "hms-listen: invalid revision"},
		{file: "\n", want: "it is empty"},
		{flag: "--gc-every=-1h", want: "such as 12h, or 0 or off"},
		{file: "gc-grace: 5m\n", want: "gc-grace must be at least 1h"},
		{file: "max-copy-size: lots\n", want: "line 1: max-copy-size must be a positive size"},
		{file: "oidc-issuer: https://id.example.com\n", want: "oidc-issuer needs auth"},
		{file: "auth: true\noidc-issuer: https://id.example.com\n", want: "needs both"},
		{file: "auth: true\noidc-issuer: http://id.example.com\noidc-audience: a\n", want: "must be an https URL"},
		{file: "auth: true\nhms-listen: 127.0.0.1:1\n", want: "needs a principal"},
		{file: "auth: true\nhms-listen: 0.0.0.0:1/etl\n", want: "not a loopback address"},
		{file: "hms-listen: 127.0.0.1:1/etl\n", want: "needs auth"},
		{flag: "--trino-url=https://trino.example.com", want: "trino-url needs trino-catalog"},
		{flag: "--trino-catalog=lake", want: "need trino-url"},
		{flag: "--trino-url=https://u:secret@trino.example.com", want: "must have no user or password"},
		{file: "auth: true\ntrino-url: https://trino.example.com\ntrino-catalog: lake\n", want: "needs trino-principal"},
		{file: "max-copy-size: 0\n", want: "must be a positive size"},
		{file: "hms-lock-timeout: 90\n", want: "line 1: hms-lock-timeout must be a positive length of time"},
	} {
		t.Run(test.want, func(t *testing.T) {
			env := map[string]string{}
			if name, value, ok := strings.Cut(test.variable, "="); ok {
				env[name] = value
			}
			_, err := load(t, test.file, env, strings.Fields(test.flag)...)
			require.ErrorContains(t, err, test.want)
			require.NotContains(t, strings.ReplaceAll(err.Error(), "trino-secret", ""), "secret")
		})
	}
}
