// Package stack runs Tarn inside a Go test or benchmark, on a real database and a real warehouse, and
// calls it over HTTP and Thrift. A package that starts a server calls pgtest.Main from TestMain. It may import
// anything but cmd.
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

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/access"
	"github.com/tarn-catalog/tarn/catalog/api"
	"github.com/tarn-catalog/tarn/catalog/check"
	"github.com/tarn-catalog/tarn/catalog/events"
	"github.com/tarn-catalog/tarn/catalog/export"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/delta"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg"
	"github.com/tarn-catalog/tarn/catalog/gc"
	"github.com/tarn-catalog/tarn/catalog/importing"
	"github.com/tarn-catalog/tarn/catalog/merge"
	"github.com/tarn-catalog/tarn/catalog/operations"
	"github.com/tarn-catalog/tarn/catalog/review"
	"github.com/tarn-catalog/tarn/hms"
	"github.com/tarn-catalog/tarn/icebergrest"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/versioning"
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
	Limits       hms.Limits
	// Access says whether callers are authenticated. Its other fields are filled in.
	Access access.Config
	// ExportPoll is how often followed branches are looked at.
	ExportPoll time.Duration
	// ReviewPoll is how often merge requests are looked at.
	ReviewPoll time.Duration
	// Events paces the deliveries to webhooks.
	Events events.Timing
	// Now is the catalog's clock, and GCEvery the time on it between collections.
	Now     func() time.Time
	GCEvery time.Duration
	// Log gets the server's log in place of the test's output.
	Log io.Writer
}

// Server is one server with a pool, caches and a port of its own. It stops when the test ends.
type Server struct {
	*Client
	// Config has its defaults filled in.
	Config     Config
	Store      *versioning.Store
	Catalog    *catalog.Catalog
	Access     *access.Service
	Iceberg    *iceberg.Service
	Hive       *hive.Service
	Exports    *export.Service
	Events     *events.Service
	Checks     *check.Service
	Reviews    *review.Service
	GC         *gc.Service
	Operations *operations.Operations
	// OwnAPI is the handler of /api/v1.
	OwnAPI http.Handler
	thrift *hms.Server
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
	store, err := versioning.Open(ctx, db, versioning.Options{Now: config.Now})
	require.NoError(tb, err)

	s := &Server{Config: config, Store: store, Catalog: catalog.New(store)}
	config.Access.Catalog, config.Access.DB = s.Catalog, db
	s.Access = access.New(config.Access)
	log := slog.New(slog.NewTextHandler(cmp.Or(config.Log, tb.Output()), nil))
	s.Iceberg = iceberg.New(s.Catalog, storage, db, log)
	tb.Cleanup(s.Iceberg.Close)
	s.Hive = hive.New(hive.Config{Catalog: s.Catalog, Iceberg: s.Iceberg, Files: storage, DB: db, LockTimeout: config.LockTimeout, MaxCopyBytes: config.MaxCopyBytes, Logger: log})
	hiveFormat := hive.NewFormat(s.Hive)
	formats := format.List{delta.NewFormat(hiveFormat, storage), hiveFormat, iceberg.NewFormat(s.Iceberg)}
	core := &operations.Core{Catalog: s.Catalog, Formats: formats, Pending: s.Hive.Pending()}
	core.FileAccess = fileaccess.Policy{Catalog: s.Catalog, Storage: storage, Owners: formats}
	s.Catalog.CompareViewsBy(formats.SameQuery)
	core.Merger = merge.New(s.Catalog, formats, core.FileAccess)
	s.Checks = check.New(check.Config{Formats: formats, FileAccess: core.FileAccess, Catalog: s.Catalog, Access: s.Access, Iceberg: s.Iceberg, DB: db, Logger: log})
	s.GC = gc.New(gc.Config{Catalog: s.Catalog, Store: store, Iceberg: s.Iceberg, Hive: s.Hive, Checks: s.Checks, DB: db, Logger: log, Every: config.GCEvery})
	tb.Cleanup(s.GC.Close)
	s.thrift = hms.NewServer(hms.Config{Hive: s.Hive, Access: s.Access, Limits: config.Limits, Logger: log})
	tb.Cleanup(func() { require.NoError(tb, s.thrift.Shutdown(ctx)) })
	s.Exports = export.New(export.Config{Formats: formats, FileAccess: core.FileAccess, Pending: core.Pending, Catalog: s.Catalog, Iceberg: s.Iceberg, Hive: s.Hive, Files: storage, DB: db, Logger: log, Poll: config.ExportPoll})
	tb.Cleanup(s.Exports.Close)
	s.Events = events.New(events.Config{Catalog: s.Catalog, DB: db, Logger: log, Timing: config.Events})
	tb.Cleanup(s.Events.Close)
	s.Reviews = review.New(review.Config{Catalog: s.Catalog, Access: s.Access, Checks: s.Checks, Pending: core.Pending, Merger: operations.NewMerges(core), DB: db, Logger: log, Poll: config.ReviewPoll})
	tb.Cleanup(s.Reviews.Stop)
	s.Operations = operations.New(core, operations.Services{
		Access: s.Access, Checks: s.Checks, MergeRequests: s.Reviews, Exports: s.Exports, Collections: s.GC, Webhooks: s.Events,
		Imports: importing.Importer{Catalog: s.Catalog, Iceberg: s.Iceberg, Hive: s.Hive},
	})
	handler := s.doors(log)
	if config.Wrap != nil {
		handler = config.Wrap(handler)
	}
	server := httptest.NewServer(handler)
	tb.Cleanup(server.Close)
	s.Client = Connect(tb, server.URL)
	return s
}

func (s *Server) doors(log *slog.Logger) http.Handler {
	rest := icebergrest.NewHandler(icebergrest.Config{Catalog: s.Catalog, Access: s.Access, Iceberg: s.Iceberg, State: api.NewStateTables(s.Operations, s.Iceberg.Files().Storage()), Logger: log})
	s.OwnAPI = api.NewHandler(s.Operations, log)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/iceberg") {
			rest.ServeHTTP(w, r)
		} else {
			s.OwnAPI.ServeHTTP(w, r)
		}
	})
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
