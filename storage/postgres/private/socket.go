package private

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	role         = "tarn"
	port         = "5432" // only a part of the socket's name
	socketPrefix = ".s.PGSQL."
	socketName   = socketPrefix + port
	// maxSocketPath is the limit of macOS, a little below that of Linux.
	maxSocketPath = 103
)

// socket is how clients reach the server's socket, which lies in the data folder.
type socket struct {
	dir string
	url string
	// close removes the shortcut, if one was needed.
	close func() error
}

func locateSocket(h *home) (*socket, error) {
	s := &socket{dir: h.path(dataName), close: func() error { return nil }}
	query, err := overrideEnvironment(h)
	if err != nil {
		return nil, err
	}
	// A comma would split the path into two hosts.
	if len(s.path()) > maxSocketPath || strings.Contains(s.dir, ",") {
		if err := s.takeShortcut(); err != nil {
			return nil, err
		}
	}
	query.Set("host", s.dir)
	s.url = "postgres://" + role + "@/postgres?" + strings.ReplaceAll(query.Encode(), "+", "%20")
	return s, nil
}

func (s *socket) path() string { return filepath.Join(s.dir, socketName) }

// takeShortcut reaches the data folder by a link in a private folder of /tmp.
// TMPDIR is passed over because it can be long too.
func (s *socket) takeShortcut() error {
	folder, err := os.MkdirTemp("/tmp", "tarn-")
	if err != nil {
		return err
	}
	link := filepath.Join(folder, dataName)
	if err := os.Symlink(s.dir, link); err != nil {
		return errors.Join(err, os.Remove(folder))
	}
	closed := make(chan struct{})
	go keepFresh(closed, folder, link)
	s.dir = link
	s.close = func() error {
		close(closed)
		return os.RemoveAll(folder)
	}
	return nil
}

// keepFresh touches paths so that the system's cleaning of /tmp spares them.
func keepFresh(closed <-chan struct{}, paths ...string) {
	for {
		select {
		case <-closed:
			return
		case <-time.After(time.Hour):
			for _, path := range paths {
				_ = unix.Lutimes(path, nil)
			}
		}
	}
}

// overrideEnvironment spells out the settings that pgx would otherwise take
// from PG* variables, which are meant for the user's other databases.
func overrideEnvironment(h *home) (url.Values, error) {
	query := url.Values{"port": {port}, "sslmode": {"disable"}}
	for variable, setting := range map[string][2]string{
		"PGAPPNAME":            {"application_name", "tarn"},
		"PGCHANNELBINDING":     {"channel_binding", "disable"},
		"PGCONNECT_TIMEOUT":    {"connect_timeout", "0"},
		"PGMAXPROTOCOLVERSION": {"max_protocol_version", "3.0"},
		"PGMINPROTOCOLVERSION": {"min_protocol_version", "3.0"},
		"PGOPTIONS":            {"options", ""},
		"PGREQUIREAUTH":        {"require_auth", "none"},
		"PGSSLCERTMODE":        {"sslcertmode", "disable"},
		"PGSSLNEGOTIATION":     {"sslnegotiation", "postgres"},
		"PGTARGETSESSIONATTRS": {"target_session_attrs", "any"},
		"PGTZ":                 {"timezone", "UTC"},
	} {
		if os.Getenv(variable) != "" {
			query.Set(setting[0], setting[1])
		}
	}
	if os.Getenv("PGSERVICE") == "" {
		return query, nil
	}
	// A service can't be unset, only replaced by an empty one.
	query.Set("service", role)
	query.Set("servicefile", h.path(serviceName))
	return query, os.WriteFile(h.path(serviceName), []byte("["+role+"]\n"), 0o600)
}
