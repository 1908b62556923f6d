// Package gc deletes the files that nothing retained can reach, erases tables' old versions, and measures and
// verifies what is left. It knows no format, and may import catalog, its other subpackages and what is below.
//
// A collection marks what retained commits name, lists the folders of Tarn's own tables, and notes the rest as
// garbage. It then lets the other commits expire, marks what has come meanwhile, and deletes the garbage that
// has been so for the whole grace period. Every step can be cut short and repeated. docs/gc.md has the rules.
package gc

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/check"
	"github.com/tarn-catalog/tarn/catalog/export"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/jobs"
	"github.com/tarn-catalog/tarn/catalog/jobs/lease"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// rowsPerStatement is the size of every page and batch of rows.
const rowsPerStatement = 1000

// Config is what the service needs.
type Config struct {
	Catalog     *catalog.Catalog
	Store       *versioning.Store
	Files       *files.Store
	Formats     format.List
	Directories format.DirectoryUpkeep
	Checks      *check.Service
	Exports     *export.Service
	DB          Stores
	Leases      *lease.Leases
	Runner      *jobs.Runner
	Logger      *slog.Logger
	// RemoveServedSamples deletes the files in which engines were given the checks' samples.
	RemoveServedSamples func(context.Context) error
	// Every is the time between scheduled collections, or zero for none. Grace, unless zero, replaces DefaultGrace.
	Every, Grace time.Duration
	// IsEveryGiven means that an admin has asked for the schedule, and it is not merely the default.
	IsEveryGiven bool
}

// Service is safe for concurrent use, also by several servers.
type Service struct {
	config Config
	db     Stores
	store  *versioning.Store
	files  *files.Store
	// upkeeps are those of all formats, for the files of tables that are gone.
	upkeeps         []format.Upkeep
	erasableFormats []string
	erased          atomic.Pointer[erasedTables]
	marking         sync.Mutex
	hasCommitted    atomic.Bool
	// scheduling is held for the whole of a scheduled round.
	scheduling sync.Mutex
}

// New returns the service.
func New(config Config) *Service {
	config.Grace = cmp.Or(config.Grace, DefaultGrace)
	s := &Service{config: config, db: config.DB, store: config.Store, files: config.Files}
	for _, f := range config.Formats {
		if facts := f.Facts(); facts.Upkeep != nil {
			s.upkeeps = append(s.upkeeps, facts.Upkeep)
			s.erasableFormats = append(s.erasableFormats, facts.Title)
		}
	}
	return s
}

// upkeepOf is nil unless the versions of a table or view are metadata files.
func (s *Service) upkeepOf(entry *catalog.Entry) format.Upkeep {
	if own := s.config.Formats.Of(entry); own != nil {
		return own.Facts().Upkeep
	}
	return nil
}

func sharedID(entry *catalog.Entry) string { return catalog.SharedID(entry.ID) }

// Collector returns the service as the catalog consults it.
func (s *Service) Collector() catalog.Collector { return collector{s} }

// Jobs returns the service's periodic work.
func (s *Service) Jobs() []jobs.Job {
	all := []jobs.Job{{Run: s.keepMarker, Every: markerInterval, AtStart: true, Warning: markerWarning}}
	all = append(all, s.erasureJob())
	if s.config.Every > 0 {
		every := min(time.Minute, max(s.config.Every/10, time.Millisecond))
		all = append(all, jobs.Job{
			Run: s.CollectIfDue, Every: every, AtStart: true, Warning: "cannot start a scheduled collection",
		})
	}
	return all
}

// inOrder stops at the first step that fails.
func inOrder(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := jobs.Recover(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

// paged calls visit with the pages that read returns, each of which starts after the last row of the one before.
func paged[Row, Cursor any](
	ctx context.Context, after Cursor, read func(context.Context, Cursor, int) ([]Row, error),
	cursorOf func(Row) Cursor, visit func([]Row) error,
) error {
	for {
		rows, err := read(ctx, after, rowsPerStatement)
		if err != nil || len(rows) == 0 {
			return err
		}
		after = cursorOf(rows[len(rows)-1])
		if err := visit(rows); err != nil {
			return err
		}
	}
}

// allPages is paged for rows that fit in memory.
func allPages[Row, Cursor any](
	ctx context.Context, first Cursor, read func(context.Context, Cursor, int) ([]Row, error), key func(Row) Cursor,
) (all []Row, err error) {
	err = paged(ctx, first, read, key, func(rows []Row) error {
		all = append(all, rows...)
		return nil
	})
	return all, err
}

// Stores are what the package needs of the database.
type Stores struct {
	RefLogStore
	ObjectStore
	LockStore
	AuditStore
	CheckStore
	MergeRequestStore
	ExportStore
	DirectoryStore
	WriteFolderStore
	CollectionStore
	GarbageStore
	FolderStore
	UsageStore
	ErasureStore
}

// Package postgres describes the methods.
type (
	RefLogStore interface {
		LoggedRefs(ctx context.Context, after string, limit int) ([]string, error)
		PruneRefLog(ctx context.Context, key string, after, before time.Time, limit int) (*time.Time, error)
	}
	ObjectStore interface {
		FirstCommit(ctx context.Context) ([]byte, error)
		CommitsContaining(ctx context.Context, texts ...string) ([][]byte, error)
	}
	LockStore interface {
		Locks(ctx context.Context, scope, prefix string) (locks []postgres.ListedLock, err error)
	}
	AuditStore interface {
		PutAuditEvent(ctx context.Context, event postgres.AuditEvent) error
	}
	CheckStore interface {
		PruneChecks(ctx context.Context, before time.Time) error
	}
	MergeRequestStore interface {
		MergeRequests(ctx context.Context, q postgres.MergeRequestQuery) ([]postgres.MergeRequest, error)
	}
	ExportStore interface {
		Exports(ctx context.Context, destination string, below int64, limit int) ([]postgres.Export, error)
		ExportTables(ctx context.Context, export int64) ([]postgres.ExportTable, error)
	}
	DirectoryStore interface {
		AllDirectories(ctx context.Context, after int64, limit int) ([]postgres.Directory, error)
		ForgetDirectory(ctx context.Context, id int64) error
		DirectoryFiles(ctx context.Context, id int64, prefixes []string) ([]postgres.DirectoryFile, error)
	}
	WriteFolderStore interface {
		PruneWriteFolders(ctx context.Context) error
	}
	CollectionStore interface {
		Retentions(ctx context.Context) ([]postgres.Retention, error)
		PutRetention(ctx context.Context, r postgres.Retention, event postgres.AuditEvent) error
		DeleteRetention(ctx context.Context, refs string, event postgres.AuditEvent) error
		AddCollection(ctx context.Context, c postgres.Collection, keep int) (int64, error)
		UpdateCollection(ctx context.Context, c postgres.Collection) error
		Collections(ctx context.Context, below int64, limit int) ([]postgres.Collection, error)
		Markers(ctx context.Context) ([]postgres.Marker, error)
		AddMarker(ctx context.Context, location string, isFirst bool) error
		DeleteMarker(ctx context.Context, location string) error
		HasUnmarkedOriginal(ctx context.Context) (bool, error)
		ForgetUnmarkedOriginal(ctx context.Context) error
		WarehouseClaim(ctx context.Context) (postgres.WarehouseClaim, error)
		ConfirmWarehouseClaim(ctx context.Context, aloneSince time.Time) error
		PutErased(ctx context.Context, tableID string, keys [][]byte, at time.Time) error
		ErasedTables(ctx context.Context) ([]string, error)
		ErasedAt(ctx context.Context, key []byte) (time.Time, error)
	}
	GarbageStore interface {
		DropUnconfirmedGarbage(ctx context.Context) error
		KnownGarbage(ctx context.Context, keys [][]byte) ([]postgres.Garbage, error)
		PutGarbage(ctx context.Context, collection int64, all []postgres.Garbage) error
		ConfirmGarbage(ctx context.Context, collection int64) error
		AllGarbage(ctx context.Context, after []byte, limit int) ([]postgres.SeenGarbage, error)
		DeleteGarbage(ctx context.Context, keys [][]byte) error
		RememberDeleted(ctx context.Context, keys [][]byte, at time.Time) error
		DeletedFiles(ctx context.Context, after []byte, limit int) ([]postgres.DeletedFile, error)
		ForgetDeleted(ctx context.Context, keys [][]byte) error
	}
	FolderStore interface {
		PutFolders(ctx context.Context, folders []postgres.Folder) error
		Folders(ctx context.Context, after []byte, limit int) ([]postgres.Folder, error)
		HasFolders(ctx context.Context, tableID string) (bool, error)
		DeleteFolder(ctx context.Context, key []byte) error
		PutOwnership(ctx context.Context, h postgres.Ownership) error
		Ownerships(ctx context.Context) ([]postgres.Ownership, error)
		DeleteOwnership(ctx context.Context, h postgres.Ownership) error
		PutReferencedFolders(ctx context.Context, folders []postgres.ReferencedFolder) error
		ReferencedFolders(ctx context.Context, after []byte, limit int) ([]postgres.ReferencedFolder, error)
		DeleteReferencedFolder(ctx context.Context, key []byte) error
	}
	UsageStore interface {
		PutUsages(ctx context.Context, collection int64, at time.Time, all []postgres.Usage) error
		FinishUsages(ctx context.Context, collection int64) error
		Usage(ctx context.Context, tableID string) (*postgres.Usage, error)
	}
)
