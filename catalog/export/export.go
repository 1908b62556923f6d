// Package export publishes one commit's tables to engines that cannot reach Tarn: as symlink tables, or
// as Iceberg tables in Glue. It may import catalog/format and what is below, but no format.
//
// Everything that touches a destination runs under its lease. So its exports are in the order of their
// ids, and one that is marked as running when the lease is taken has died.
package export

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/jobs"
	"github.com/tarn-catalog/tarn/catalog/jobs/lease"
	"github.com/tarn-catalog/tarn/catalog/pending"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

const (
	// maxWait outlasts the lease of a server that has died.
	maxWait = lease.Time + 5*time.Second
	// maxRunning bounds the exports that one server runs at once.
	maxRunning = 4
)

// exporting is for admins: it uses the server's own credentials, and shows rows to whoever reads the result.
const exporting = "work with exports"

// Config is what the service needs.
type Config struct {
	Catalog    *catalog.Catalog
	Formats    format.List
	FileAccess fileaccess.Policy
	Pending    pending.Files
	Files      *files.Store
	DB         Store
	Leases     *lease.Leases
	Runner     *jobs.Runner
	// Logger is told what fails in the background.
	Logger *slog.Logger
	// Poll is how often followed branches are looked at, and progress is stored. The default is a second.
	Poll time.Duration
}

// Service is safe for concurrent use, also by several servers.
type Service struct {
	config  Config
	db      Store
	running chan struct{}
	// following has a task for each destination whose follow this server is running.
	following *jobs.Group[string]
}

// New returns the service.
func New(config Config) *Service {
	config.Poll = cmp.Or(config.Poll, time.Second)
	following := jobs.NewGroup[string](config.Runner, jobs.NoLimit)
	return &Service{config: config, db: config.DB, running: make(chan struct{}, maxRunning), following: following}
}

// Jobs returns the service's periodic work, which exports the branches that are followed.
func (s *Service) Jobs() []jobs.Job {
	return []jobs.Job{{Run: s.startDueFollows, Every: s.config.Poll, Warning: "cannot look at the followed branches"}}
}

// hold runs fn while nothing else, on any server, touches a destination.
func (s *Service) hold(ctx context.Context, destination string, fn func(context.Context) error) error {
	waiting, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	held, err := s.config.Leases.Take(waiting, "export "+format.Digest([]byte(destination)))
	if err != nil && errors.Is(waiting.Err(), context.DeadlineExceeded) {
		return catalog.Errorf(catalog.Conflict, "another export to %s is running: "+
			"wait for it, or stop it with `tarn export delete`", destination)
	}
	if err != nil {
		return err
	}
	return held.Run(ctx, func(ctx context.Context, _ postgres.LockID) error {
		if err := s.db.FailExports(ctx, destination); err != nil {
			return err
		}
		return fn(ctx)
	})
}

// runAt is hold for work that runs an export, in the background.
func (s *Service) runAt(ctx context.Context, destination string, work func(context.Context) error) error {
	return s.hold(ctx, destination, func(ctx context.Context) error {
		select {
		case s.running <- struct{}{}:
			defer func() { <-s.running }()
			return jobs.Recover(ctx, work)
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(maxWait):
			return catalog.Errorf(catalog.Overloaded, "this server is already running %d exports", maxRunning)
		}
	})
}

// Store is what the package needs of the database.
type Store interface {
	AddExport(ctx context.Context, e postgres.Export) (postgres.Export, error)
	UpdateExport(ctx context.Context, e postgres.Export) (postgres.Export, error)
	CancelExport(ctx context.Context, id int64) error
	FailExports(ctx context.Context, destination string) error
	Export(ctx context.Context, id int64) (postgres.Export, error)
	Exports(ctx context.Context, destination string, below int64, limit int) ([]postgres.Export, error)
	AllExports(ctx context.Context, destination string) ([]postgres.Export, error)
	DeleteExport(ctx context.Context, id int64) error
	SweptExport(ctx context.Context, id, left int64) error
	AddExportTable(ctx context.Context, t postgres.ExportTable) error
	ExportTables(ctx context.Context, export int64) ([]postgres.ExportTable, error)
	ExportTable(ctx context.Context, export int64, name string) (postgres.ExportTable, error)
	IsExportRepeated(ctx context.Context, id, later int64) (bool, error)
	LastExportOf(ctx context.Context, destination, tableID, name string) (postgres.ExportTable, error)
	PutFollow(ctx context.Context, destination string, details []byte) error
	UpdateFollow(ctx context.Context, destination string, details []byte) error
	Follow(ctx context.Context, destination string) (postgres.Follow, error)
	Follows(ctx context.Context) ([]postgres.Follow, error)
	DeleteFollow(ctx context.Context, destination string) (postgres.Follow, error)
	BeginRegistration(ctx context.Context, r postgres.Registration) error
	EndRegistration(ctx context.Context, r postgres.Registration) error
	DeleteRegistration(ctx context.Context, r postgres.Registration) error
	Registrations(ctx context.Context, destination, registry string) ([]postgres.Registration, error)
	RegistrationsOf(ctx context.Context, export int64) ([]postgres.Registration, error)
}
