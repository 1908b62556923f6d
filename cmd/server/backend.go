package server

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/access"
	"github.com/tarn-catalog/tarn/catalog/api"
	"github.com/tarn-catalog/tarn/catalog/check"
	"github.com/tarn-catalog/tarn/catalog/events"
	"github.com/tarn-catalog/tarn/catalog/export"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/generated"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/hidden"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/sqlmerge"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/tablemerge"
	"github.com/tarn-catalog/tarn/catalog/gc"
	"github.com/tarn-catalog/tarn/catalog/importing"
	"github.com/tarn-catalog/tarn/catalog/jobs"
	"github.com/tarn-catalog/tarn/catalog/jobs/lease"
	"github.com/tarn-catalog/tarn/catalog/merge"
	"github.com/tarn-catalog/tarn/catalog/merge/running"
	"github.com/tarn-catalog/tarn/catalog/operations"
	"github.com/tarn-catalog/tarn/catalog/review"
	"github.com/tarn-catalog/tarn/catalog/upkeep"
	"github.com/tarn-catalog/tarn/hms"
	"github.com/tarn-catalog/tarn/icebergrest"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// Options are a Backend's settings. The packages that take them describe them, and have a default for each.
type Options struct {
	Access           access.Config
	Vendor           *files.Vendor
	LockTimeout      time.Duration
	MaxCopyBytes     int64
	GCEvery, GCGrace time.Duration
	IsGCEveryGiven   bool
	CompactEvery     time.Duration
	MaxRowBytes      int64
	Trino            sqlmerge.Trino
	TrinoPrincipal   string

	// Only tests set the rest.
	Now                    func() time.Time
	ExportPoll, ReviewPoll time.Duration
	Events                 events.Timing
}

func (o Options) maxRowBytes() int64 { return cmp.Or(o.MaxRowBytes, tablemerge.DefaultMaxRowBytes) }

// Backend is all of a server but its listeners.
type Backend struct {
	Store      *versioning.Store
	Catalog    *catalog.Catalog
	Access     *access.Service
	Iceberg    *iceberg.Service
	Hive       *hive.Service
	Checks     *check.Service
	GC         *gc.Service
	Upkeep     *upkeep.Service
	Operations *operations.Operations
	// IcebergREST and OwnAPI are the handlers of /iceberg and /api/v1.
	IcebergREST, OwnAPI http.Handler
	// Jobs must be stopped before the database is closed.
	Jobs *jobs.Runner

	db       *postgres.DB
	files    *files.Store
	log      *slog.Logger
	leases   *lease.Leases
	state    generated.StateTables
	hidden   *hidden.Store
	periodic []jobs.Job
}

// NewBackend wires a catalog to its database and its files. Nothing runs in the background before StartJobs.
func NewBackend(
	ctx context.Context, db *postgres.DB, storage *files.Store, log *slog.Logger, options Options,
) (*Backend, error) {
	store, err := versioning.Open(ctx, versioning.Stores{
		RefStore: db.Refs, ObjectStore: db.Objects, ReceiptStore: db.Receipts,
	}, versioning.Options{Now: options.Now})
	if err != nil {
		return nil, err
	}
	b := &Backend{Store: store, Jobs: jobs.NewRunner(log), db: db, files: storage, log: log}
	b.leases = lease.New(db.Locks)

	// Here is the one cycle. A write obeys the rules and their checks, consults the collector and compares views, and
	// all of those read the catalog. So the hooks and the checks are named first, and exist before anything runs.
	var hooks catalog.Hooks
	compileChecks := func(text string) (catalog.Gate, error) { return b.Checks.Compile(text) }
	b.Catalog = catalog.New(store, &hooks)
	b.Access = access.New(options.Access, b.Catalog, db.Access, compileChecks)
	formats := b.wireFormats(options)
	b.wireOperations(formats, options)
	hooks = catalog.Hooks{Rules: b.Access.Rules, Collector: b.GC.Collector(), SameQuery: formats.SameQuery}
	hooks.Erasures = b.GC.Erasures()

	b.state = generated.StateTables{
		Source: api.NewStateTables(b.Operations), Store: generated.New(storage, time.Now), Iceberg: b.Iceberg,
	}
	b.OwnAPI = api.NewHandler(b.Operations, log)
	b.IcebergREST = icebergrest.NewHandler(icebergrest.Config{
		Access: b.Access, Iceberg: b.Iceberg, State: b.state, Logger: log,
	})
	return b, nil
}

func (b *Backend) wireOperations(formats format.List, options Options) {
	db := b.db
	core := &operations.Core{Catalog: b.Catalog, Formats: formats, Pending: b.Hive.Pending()}
	core.FileAccess = fileaccess.Policy{Catalog: b.Catalog, Storage: b.files, Owners: formats}
	core.MaxRowBytes = options.maxRowBytes()
	core.Merger = merge.New(b.Catalog, formats, core.FileAccess, core.Pending.Directories)

	b.Checks = check.New(check.Config{
		Catalog: b.Catalog, Formats: formats, FileAccess: core.FileAccess, Access: b.Access,
		DB: db.Checks, Leases: b.leases, Logger: b.log,
	})

	exports := export.New(export.Config{
		Catalog: b.Catalog, Formats: formats, FileAccess: core.FileAccess, Pending: core.Pending,
		Files: b.files, Leases: b.leases, Runner: b.Jobs, Logger: b.log, Poll: options.ExportPoll,
		DB: db.Exports,
	})

	b.GC = gc.New(gc.Config{
		Catalog: b.Catalog, Store: b.Store, Files: b.files, Formats: formats, Checks: b.Checks,
		Directories: core.Pending.Directories, Exports: exports,
		RemoveServedSamples: func(ctx context.Context) error { return b.state.Remove(ctx, api.ChecksTable) },
		Leases:              b.leases, Runner: b.Jobs, Logger: b.log, Every: options.GCEvery, Grace: options.GCGrace,
		IsEveryGiven: options.IsGCEveryGiven,
		DB: gc.Stores{
			RefLogStore: db.Refs, ObjectStore: db.Objects, LockStore: db.Locks, AuditStore: db.Access,
			CheckStore: db.Checks, MergeRequestStore: db.MergeRequests, ExportStore: db.Exports,
			DirectoryStore: db.Directories, WriteFolderStore: db.Iceberg, CollectionStore: db.Collections,
			GarbageStore: db.Garbage, FolderStore: db.Folders, UsageStore: db.Usage, ErasureStore: db.Erasures,
		},
	})
	core.Collections = b.GC

	b.Upkeep = upkeep.New(upkeep.Config{
		Catalog: b.Catalog, Store: b.Store, Formats: formats, FileAccess: core.FileAccess, DB: db.Upkeep,
		Requests: db.MergeRequests, Leases: b.leases, Logger: b.log, Every: options.CompactEvery,
		IsIdleCopy: b.GC.IsIdleCopy,
	})
	core.Upkeep = b.Upkeep
	b.periodic = append(b.periodic, b.Upkeep.Jobs()...)

	webhooks := events.New(events.Config{
		Catalog: b.Catalog, Runner: b.Jobs, Logger: b.log, Timing: options.Events, DB: db.Webhooks,
	})
	requests := review.New(review.Config{
		Catalog: b.Catalog, Access: b.Access, Checks: b.Checks, Merger: operations.NewMerges(core),
		Pending: core.Pending, DB: db.MergeRequests, Leases: b.leases, Runner: b.Jobs, Poll: options.ReviewPoll,
	})
	b.periodic = slices.Concat(b.periodic, b.GC.Jobs(), exports.Jobs(), webhooks.Jobs(), requests.Jobs())
	b.Operations = operations.New(core, b.Checks, requests, operations.Services{
		Access: b.Access, Exports: exports, Collections: b.GC, Upkeep: b.Upkeep,
		Webhooks: webhooks, Imports: importing.Importer{Catalog: b.Catalog, Formats: formats, Files: b.files},
		RunningMerges: &running.Service{
			Catalog: b.Catalog, Versions: b.Store, DB: db.RunningMerges, Runner: b.Jobs, Logger: b.log,
		},
	})
}

// NewMetastore returns the Thrift door. observe may be nil.
func (b *Backend) NewMetastore(limits hms.Limits, observe func(string, string, time.Duration)) *hms.Server {
	return hms.NewServer(hms.Config{Hive: b.Hive, Access: b.Access, Limits: limits, Logger: b.log, Observe: observe})
}

// StartJobs schedules the services' periodic work.
func (b *Backend) StartJobs() { b.Jobs.Schedule(b.periodic...) }

// startCleanup schedules the removal of what has outlived its time. Tests do that when they choose.
func (b *Backend) startCleanup() {
	b.Jobs.Schedule(jobs.Job{
		Run: b.expireBranches, Every: time.Minute, AtStart: true, Warning: "cannot delete expired branches",
	}, jobs.Job{
		Run: b.state.Sweep, Every: 5 * time.Minute, AtStart: true,
		Warning: "cannot remove old files of the state tables",
	}, jobs.Job{
		Run: b.hidden.Sweep, Every: time.Hour, AtStart: true, Warning: "cannot remove abandoned hidden branches",
	})
}

func (b *Backend) expireBranches(ctx context.Context) error {
	deleted, err := b.Operations.Refs.DeleteExpired(ctx)
	for _, ref := range deleted {
		b.log.Info("deleted an expired branch", "name", ref.Name, "head", ref.Head.String())
	}
	return err
}
