// Package config gathers the server's settings from flags, variables and a file.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"
)

// DefaultListen is where the server listens, and clients look for it, unless told otherwise.
const DefaultListen = "127.0.0.1:8181"

// DefaultGCEvery is the time between collections, unless told otherwise.
const DefaultGCEvery = 24 * time.Hour

// Config is what the server runs with.
type Config struct {
	// DataDir is absolute, or empty if the database and the warehouse are both elsewhere.
	DataDir string
	// DatabaseURL is empty for a private Postgres under DataDir.
	DatabaseURL      string
	Warehouse        string
	AllowedLocations []string
	Listen           string
	// HMSListen holds [REVISION=]HOST:PORT, as given. See Thrift.
	HMSListen []string
	// HMSLockTimeout is zero for the default.
	HMSLockTimeout time.Duration
	// GCEvery is zero for no schedule, and GCGrace for the default.
	GCEvery, GCGrace time.Duration
	// IsGCEveryGiven is false if GCEvery is only the default.
	IsGCEveryGiven bool
	// CompactEvery is zero if tables are compacted only when someone asks.
	CompactEvery time.Duration
	// MaxCopyBytes is zero for the default.
	MaxCopyBytes int64
	Insecure     bool
	RowWork
	Access
	Log
	Demo bool
}

// A setting is a flag, a variable and a key of the file. Exactly one of text, list, toggle,
// duration and size is set.
type setting struct {
	name, usage string
	text        *string
	list        *[]string
	toggle      *bool
	duration    *time.Duration
	size        *int64
	isPath      bool
	// mayBeOff lets a duration be zero, which can be spelt off.
	mayBeOff bool
}

func (c *Config) settings() []setting {
	return slices.Concat([]setting{
		{name: "data-dir", text: &c.DataDir, isPath: true,
			usage: "keep the private database and the default warehouse in `DIR` " +
				"(default: tarn in your user data folder)"},
		{name: "database-url", text: &c.DatabaseURL, usage: "use the Postgres at `URL` instead of a private one"},
		{name: "warehouse", text: &c.Warehouse, isPath: true,
			usage: "put new tables under `URI` (default: warehouse in the data directory)"},
		{name: "allow-location", list: &c.AllowedLocations, isPath: true,
			usage: "also allow tables under `URI`; repeatable"},
		{name: "listen", text: &c.Listen,
			usage: "serve on `HOST:PORT`; port 0 picks a free one (default " + DefaultListen + ")"},
		{name: "hms-listen", list: &c.HMSListen,
			usage: "serve the Hive Metastore API on `[BRANCH=]HOST:PORT[/PRINCIPAL]`, or off; repeatable (default " +
				defaultHMSListen + ")"},
		{name: "hms-lock-timeout", duration: &c.HMSLockTimeout,
			usage: "release a Hive lock after `DURATION` without a heartbeat (default 2m)"},
		{name: "max-copy-size", size: &c.MaxCopyBytes,
			usage: "on an object store, refuse to copy over `SIZE` of one Hive table for a branch or tag " +
				"(default 100GB)"},
		{name: "gc-every", duration: &c.GCEvery, mayBeOff: true,
			usage: "collect garbage every `DURATION`, or never for 0 or off (default 24h)"},
		{name: "gc-grace", duration: &c.GCGrace,
			usage: "delete only what has been garbage for `DURATION`, which must outlast every write (default 72h)"},
		{name: "compact-every", duration: &c.CompactEvery, mayBeOff: true,
			usage: "look for tables to compact every `DURATION`, or never with 0 (default 1m)"},
		{name: "insecure", toggle: &c.Insecure, usage: "allow other machines to connect, with no authentication"},
		{name: "demo", toggle: &c.Demo, usage: "load sample tables, a tag and a branch into a new catalog"},
	}, c.RowWork.settings(), c.Access.settings(), c.Log.settings())
}

// AddFlags declares the flags that Load reads: all of them, or only some.
func AddFlags(flags *pflag.FlagSet, only ...string) {
	flags.String("config", "", "read settings from the YAML `FILE`")
	for _, s := range new(Config).settings() {
		switch {
		case only != nil && !slices.Contains(only, s.name):
		case s.toggle != nil:
			flags.Bool(s.name, false, s.usage)
		case s.list != nil:
			flags.StringArray(s.name, nil, s.usage)
		default:
			flags.String(s.name, "", s.usage)
		}
	}
}

// read takes each setting from its flag, else its variable, else the file, else its default.
func read(flags *pflag.FlagSet) (Config, error) {
	const unset = -1
	c := Config{Listen: DefaultListen, GCEvery: unset, CompactEvery: time.Minute}
	if file := cmp.Or(flags.Lookup("config").Value.String(), os.Getenv("TARN_CONFIG")); file != "" {
		if err := readFile(file, c.settings()); err != nil {
			return Config{}, err
		}
	}
	for _, s := range c.settings() {
		source, values := s.given(flags)
		if values == nil {
			continue
		}
		if err := s.set(values, "."); err != nil {
			return Config{}, fmt.Errorf("%s %w", source, err)
		}
	}
	c.IsGCEveryGiven = c.GCEvery != unset
	if !c.IsGCEveryGiven {
		c.GCEvery = DefaultGCEvery
	}
	return c, c.checkLog()
}

// LoadDatabase is Load for one who needs only to find the database.
func LoadDatabase(flags *pflag.FlagSet) (Config, error) {
	c, err := read(flags)
	if err != nil || c.DatabaseURL == "" {
		err = cmp.Or(err, c.placeData())
		return c, err
	}
	if flags.Changed("data-dir") && !flags.Changed("database-url") {
		return c, errors.New("--data-dir names a private database, " +
			"but a variable or the config file has a database URL: unset one of them")
	}
	return c, nil
}

// Load returns the settings of a server.
func Load(flags *pflag.FlagSet) (Config, error) {
	c, err := read(flags)
	if err != nil {
		return Config{}, err
	}
	if c.GCGrace != 0 && c.GCGrace < time.Hour {
		return Config{}, errors.New(
			"gc-grace must be at least 1h, or a collection could delete the files of a write in progress")
	}
	_, invalid := c.Thrift()
	err = errors.Join(c.checkListen(c.Listen, c.Auth), invalid, c.placeData(), c.checkAccess(), c.checkTrino())
	if err != nil {
		return Config{}, err
	}
	return c, nil
}

// given returns the values of the setting's flag or variable, and which of the two it was.
func (s setting) given(flags *pflag.FlagSet) (source string, values []string) {
	if flag := flags.Lookup(s.name); flag != nil && flag.Changed {
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			return "--" + s.name, list.GetSlice()
		}
		return "--" + s.name, []string{flag.Value.String()}
	}
	source = "TARN_" + strings.ToUpper(strings.ReplaceAll(s.name, "-", "_"))
	value := strings.TrimSpace(os.Getenv(source))
	switch {
	case value == "":
		return source, nil
	case s.list == nil:
		return source, []string{value}
	}
	for item := range strings.SplitSeq(value, ",") {
		values = append(values, strings.TrimSpace(item))
	}
	return source, values
}

// set stores values, with relative paths taken from the folder base. No error quotes a value, which
// may hold a password.
func (s setting) set(values []string, base string) (err error) {
	for i, value := range values {
		if value == "" {
			return errors.New("has an empty value")
		}
		if s.isPath {
			values[i], err = absolute(value, base)
			if err != nil {
				return fmt.Errorf("cannot be resolved: %w", err)
			}
		}
	}
	switch {
	case s.list != nil:
		*s.list = values
	case s.text != nil:
		*s.text = values[0]
	case s.mayBeOff && strings.EqualFold(values[0], "off"):
		*s.duration = 0
	case s.mayBeOff:
		*s.duration, err = time.ParseDuration(values[0])
		if err != nil || *s.duration < 0 {
			return errors.New("must be a length of time, such as 12h, or 0 or off")
		}
	case s.duration != nil:
		*s.duration, err = time.ParseDuration(values[0])
		if err != nil || *s.duration <= 0 {
			return errors.New("must be a positive length of time, such as 90s or 5m")
		}
	case s.size != nil:
		bytes, err := humanize.ParseBytes(values[0])
		*s.size = int64(bytes)
		if err != nil || *s.size <= 0 {
			return errors.New("must be a positive size, such as 500MB or 2TiB")
		}
	default:
		switch strings.ToLower(values[0]) {
		case "true", "yes", "on", "1":
			*s.toggle = true
		case "false", "no", "off", "0":
			*s.toggle = false
		default:
			return errors.New("must be true or false")
		}
	}
	return nil
}

// absolute resolves a local path, and leaves a URI as it is.
func absolute(path, base string) (string, error) {
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, err := os.UserHomeDir()
		return filepath.Join(home, path[1:]), err
	}
	if filepath.IsAbs(path) || strings.Contains(path, ":/") || strings.HasPrefix(path, "file:") {
		return path, nil
	}
	return filepath.Abs(filepath.Join(base, path))
}

var errNotHostPort = errors.New("expected HOST:PORT")

func (c *Config) checkListen(address string, isAuthenticated bool) error {
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return fmt.Errorf("cannot listen on %q: %w, such as %s", address, errNotHostPort, DefaultListen)
	}
	if !c.Insecure && !isAuthenticated && !IsLoopback(host) {
		return fmt.Errorf("%s is not a loopback address, and has no authentication: add --auth, "+
			"and for Thrift --hms-client-ca, or add --insecure to let in anyone who reaches it", address)
	}
	return nil
}

// IsLoopback reports whether host, a name or an address with no port, can only mean this machine.
func IsLoopback(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback()
	}
	return strings.EqualFold(strings.TrimSuffix(host, "."), "localhost")
}

func (c *Config) placeData() (err error) {
	if c.DatabaseURL != "" && c.Warehouse != "" {
		c.DataDir = ""
		return nil
	}
	if c.DataDir == "" {
		c.DataDir, err = defaultDataDir()
		if err != nil {
			return fmt.Errorf("there is no default data directory, so give --data-dir: %w", err)
		}
	}
	if !filepath.IsAbs(c.DataDir) {
		return fmt.Errorf("the data directory must be a local path, not the URI %q", c.DataDir)
	}
	c.Warehouse = cmp.Or(c.Warehouse, filepath.Join(c.DataDir, "warehouse"))
	return nil
}

func defaultDataDir() (string, error) {
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "tarn"), nil
	}
	if runtime.GOOS == "darwin" {
		return absolute("~/Library/Application Support/tarn", "")
	}
	return absolute("~/.local/share/tarn", "")
}
