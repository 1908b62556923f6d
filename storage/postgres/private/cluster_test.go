package private

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestClusterIsDurablePrivateAndExclusive(t *testing.T) {
	dir := t.TempDir()
	cluster := start(t, dir)
	for setting, want := range map[string]string{
		"fsync": "on", "synchronous_commit": "on", "data_checksums": "on", "server_encoding": "UTF8", "listen_addresses": "",
	} {
		require.Equal(t, want, query(t, cluster.URL(), "SHOW "+setting), setting)
	}
	require.Equal(t, "C", query(t, cluster.URL(), "SELECT datcollate::text FROM pg_database WHERE datname = current_database()"))
	requireMode(t, filepath.Join(dir, dataName), 0o700)
	requireMode(t, cluster.socket.path(), 0o700)

	_, err := Start(t.Context(), Config{Dir: dir})
	require.ErrorContains(t, err, dir+" is in use by another Tarn server")
	commitRow(t, cluster.URL())

	require.NoError(t, cluster.Stop())
	require.NoError(t, cluster.Stop())
	<-cluster.Done()
	requireRows(t, start(t, dir).URL(), 1)
}

func TestOddDirectories(t *testing.T) {
	t.Chdir(openTempDir(t))
	for _, dir := range []string{`a b'c"d $e%41+&=\`, "a,b", strings.Repeat("long/", 40)} {
		cluster := start(t, dir)
		commitRow(t, cluster.URL())
		require.NoError(t, cluster.Stop())
		require.FileExists(t, filepath.Join(dir, dataName, "PG_VERSION"))
		if strings.HasPrefix(cluster.socket.dir, "/tmp/tarn-") {
			require.NoDirExists(t, filepath.Dir(cluster.socket.dir))
		}
	}
}

func TestUsersVariablesAreIgnored(t *testing.T) {
	for _, name := range strings.Fields(`DATA HOST PORT USER DATABASE PASSWORD OPTIONS TZ SERVICE SERVICEFILE SSLMODE SSLROOTCERT
		SSLCERT SSLCERTMODE SSLNEGOTIATION CONNECT_TIMEOUT TARGETSESSIONATTRS CHANNELBINDING REQUIREAUTH
		MINPROTOCOLVERSION MAXPROTOCOLVERSION CLIENTENCODING DATESTYLE`) {
		t.Setenv("PG"+name, "nonsense")
	}
	commitRow(t, start(t, t.TempDir()).URL())
}

func TestExistingFilesAreNeverReplaced(t *testing.T) {
	dir := t.TempDir()
	data := filepath.Join(dir, dataName)
	require.NoError(t, os.Mkdir(data, 0o700))
	require.NoError(t, os.WriteFile(data+"/precious", nil, 0o600))
	_, err := Start(t.Context(), Config{Dir: dir})
	require.ErrorContains(t, err, "holds files but no whole database")

	require.NoError(t, os.WriteFile(data+"/PG_VERSION", fmt.Appendln(nil, installed.Major+1), 0o600))
	_, err = Start(t.Context(), Config{Dir: dir})
	require.ErrorContains(t, err, fmt.Sprint("needs Postgres ", installed.Major+1))
	require.FileExists(t, data+"/precious")
}

func TestAFailedStartQuotesTheLog(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, start(t, dir).Stop())
	replaceFirstLine(t, filepath.Join(dir, dataName, "postgresql.conf"), "no_such_setting = 1")
	_, err := Start(t.Context(), Config{Dir: dir})
	require.ErrorContains(t, err, "no_such_setting")
}

func TestDataAndProgramsUnderAClosedFolder(t *testing.T) {
	closed := t.TempDir()
	require.NoError(t, os.Chmod(closed, 0o700))
	bin := filepath.Join(closed, "pg", "bin")
	require.NoError(t, os.MkdirAll(bin, 0o755))
	copyProgram(t, filepath.Join(installed.Bin, "postgres"), bin)
	copyProgram(t, filepath.Join(installed.Bin, "initdb"), bin)
	for _, sibling := range []string{"../lib", "../share"} {
		require.NoError(t, os.Symlink(filepath.Join(installed.Bin, sibling), filepath.Join(bin, sibling)))
	}
	t.Setenv("TARN_POSTGRES_BIN", bin)
	commitRow(t, start(t, filepath.Join(closed, "share", "postgres")).URL())
	requireMode(t, closed, 0o700)
}

func TestOrdinaryUser(t *testing.T) {
	home := openTempDir(t)
	var credential *syscall.Credential
	if os.Geteuid() == 0 {
		const nobody = 65534
		credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		require.NoError(t, os.Chown(home, nobody, nobody))
	}
	dir := filepath.Join(home, "postgres")
	tarn := startChild(t, copyProgram(t, os.Args[0], home), dir, credential)
	commitRow(t, tarn.line(t))
	require.NoError(t, tarn.stop())
	requireMode(t, dir, 0o700)
	requireRows(t, start(t, dir).URL(), 1)
}

// openTempDir has a short path, and anyone can enter it.
func openTempDir(t *testing.T) string {
	dir, err := os.MkdirTemp("/tmp", "t")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Chmod(dir, 0o755))
	return dir
}

func requireMode(t *testing.T, path string, want fs.FileMode) {
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.Equal(t, want, info.Mode().Perm(), path)
}
