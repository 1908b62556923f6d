// Package stack runs Tarn inside a Go test or benchmark, on a real database and a real warehouse, and
// calls it over HTTP and Thrift. A package that starts a server calls pgtest.Main from TestMain. It may import
// anything.
package stack

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/access"
	"github.com/tarn-catalog/tarn/catalog/events"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/sqlmerge"
	"github.com/tarn-catalog/tarn/cmd/server"
	"github.com/tarn-catalog/tarn/hms"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
)

// Config says where a server keeps its state. Every field is optional.
type Config struct {
	// DatabaseURL defaults to a new database.
	DatabaseURL string
	// Files defaults to a warehouse in a temporary folder.
	Files files.Config
	// Wrap puts a handler in front of both HTTP doors.
	Wrap func(http.Handler) http.Handler
	// LockTimeout and Limits are the Thrift door's.
	LockTimeout  time.Duration
	MaxCopyBytes int64
	MaxRowBytes  int64
	Limits       hms.Limits
	// Trino merges rows past MaxRowBytes.
	Trino sqlmerge.Trino
	// Access says whether callers are authenticated.
	Access access.Config
	// Vendor gives clients credentials.
	Vendor *files.Vendor
	// ExportPoll is how often followed branches are looked at.
	ExportPoll time.Duration
	// ReviewPoll is how often merge requests are looked at.
	ReviewPoll time.Duration
	// Events paces the deliveries to webhooks.
	Events events.Timing
	// Now is the catalog's clock, and GCEvery the time on it between collections.
	Now     func() time.Time
	GCEvery time.Duration
	// IsGCEveryGiven makes that an admin's choice, and not the default.
	IsGCEveryGiven bool
	// Log gets the server's log in place of the test's output.
	Log io.Writer
}

// Server is one server with a pool, caches and a port of its own. It stops when the test ends.
type Server struct {
	*Client
	*server.Backend
	// Config has its defaults filled in.
	Config  Config
	Storage *files.Store
	thrift  *hms.Server
}

// New starts a server on a new database and warehouse.
func New(tb testing.TB) *Server { return Start(tb, Config{}) }

// Another starts a server on the same database and warehouse.
func (s *Server) Another() *Server { return Start(s.tb, s.Config) }

// Start starts a server.
func Start(tb testing.TB, config Config) *Server {
	tb.Helper()
	if config.DatabaseURL == "" {
		config.DatabaseURL = pgtest.NewDatabase(tb)
	}
	if config.Files.Warehouse == "" {
		config.Files.Warehouse = filepath.Join(tb.TempDir(), "warehouse")
	}
	ctx := context.Background()
	storage, err := files.Open(ctx, config.Files)
	require.NoError(tb, err)
	db, err := postgres.Open(ctx, config.DatabaseURL)
	require.NoError(tb, err)
	tb.Cleanup(db.Close)
	log := slog.New(slog.NewTextHandler(cmp.Or(config.Log, tb.Output()), nil))
	backend, err := server.NewBackend(ctx, db, storage, log, server.Options{
		Access: config.Access, Vendor: config.Vendor, LockTimeout: config.LockTimeout,
		MaxCopyBytes: config.MaxCopyBytes, GCEvery: config.GCEvery, Now: config.Now, MaxRowBytes: config.MaxRowBytes,
		ExportPoll: config.ExportPoll, ReviewPoll: config.ReviewPoll, Events: config.Events, Trino: config.Trino,
		IsGCEveryGiven: config.IsGCEveryGiven,
		CompactEvery:   24 * time.Hour, // a test calls Upkeep.Round when it chooses
	})
	require.NoError(tb, err)
	backend.StartJobs()
	tb.Cleanup(backend.Jobs.Stop)

	s := &Server{Backend: backend, Config: config, Storage: storage, thrift: backend.NewMetastore(config.Limits, nil)}
	tb.Cleanup(func() { require.NoError(tb, s.thrift.Shutdown(ctx)) })
	var handler http.Handler = http.HandlerFunc(s.route)
	if config.Wrap != nil {
		handler = config.Wrap(handler)
	}
	listener := httptest.NewServer(handler)
	tb.Cleanup(listener.Close)
	s.Client = Connect(tb, listener.URL)
	return s
}

// route leaves out what a listener puts in front of the doors: limits, metrics and the log of requests.
func (s *Server) route(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, "/iceberg") {
		s.IcebergREST.ServeHTTP(w, r)
	} else {
		s.OwnAPI.ServeHTTP(w, r)
	}
}

// Files returns the path of every file in a local warehouse but the server's markers and stamps, in order.
func (s *Server) Files() (paths []string) {
	s.tb.Helper()
	err := filepath.WalkDir(LocalPath(s.Config.Files.Warehouse), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.Contains(path, "/_tarn/") {
			paths = append(paths, path)
		}
		return err
	})
	require.NoError(s.tb, err)
	return paths
}

// LocalPath returns the path of a file:// location.
func LocalPath(location string) string { return strings.TrimPrefix(location, "file://") }
