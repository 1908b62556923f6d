// Package workdir gives each isolated Hive table a working directory on each branch, as Git gives a
// repository a working tree. Engines change the directory at will. Recording copies their new files to
// the table's store and commits the list; updating brings the directory to a list. Both go three ways,
// against the files that the directory was last known to hold, and neither destroys a file that is not
// in the store. It may import catalog, catalog/format, hivetable and what is below.
package workdir

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/jobs"
	"github.com/tarn-catalog/tarn/catalog/jobs/lease"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

const (
	// maxWait is how long a reader waits for an update. Trino gives a call up after 10 seconds.
	maxWait = 8 * time.Second
	// ParallelFiles is how many files of one table are worked on at once.
	ParallelFiles  = 16
	maxFolderName  = 60
	defaultMaxCopy = 100e9
)

// Manager is safe for concurrent use, also by several servers.
type Manager struct {
	Config
	updating singleflight.Group
}

// Config is what a Manager needs.
type Config struct {
	Catalog *catalog.Catalog
	Files   *files.Store
	DB      Store
	Leases  *lease.Leases
	Runner  *jobs.Runner
	Logs    Logs
	// Logger is told of files that are set aside.
	Logger *slog.Logger
	// MaxCopy bounds the bytes that are copied for one table at a time, on an object store. Zero means the default.
	MaxCopy int64
}

// New returns the manager for a catalog.
func New(config Config) *Manager {
	config.MaxCopy = cmp.Or(config.MaxCopy, defaultMaxCopy)
	return &Manager{Config: config}
}

// Open brings a table's working directory up to date, and returns its path. With recheck, a branch's
// directory is refused if it is gone, and any other is rid of whatever engines did to it. An update that
// takes long goes on in the background, and the error says to try again.
func (m *Manager) Open(
	ctx context.Context, caller catalog.Caller, table *hivetable.Table, recheck bool,
) (string, error) {
	p := placeOf(table.Reader.Version)
	path, dir, err := m.Locate(ctx, table)
	isCurrent := dir != nil
	if isCurrent && recheck {
		isCurrent, err = m.looksIntact(ctx, table, dir)
	}
	if err != nil || isCurrent {
		return path, err
	}
	// An update that began earlier is as good as a new one if it is for the same name and parts.
	key := fmt.Sprint(p.key, table.Entry.Name, table.Entry.ID, table.Entry.Parts)
	done := m.updating.DoChan(key, func() (any, error) { return m.checkOutAsTask(caller, table) })
	select {
	case result := <-done:
		return result.Val.(string), result.Err
	case <-ctx.Done():
		return "", ctx.Err()
	case <-time.After(maxWait):
		return "", catalog.Errorf(catalog.Unavailable,
			"the files of %s are still being put in place for %s: try again, or wait for them with `tarn sync`",
			table.Entry.Name, p.Revision)
	}
}

// checkOutAsTask waits for an update that outlives its request, but not the runner. The next holder of the
// directory finishes one that was stopped, as after a crash.
func (m *Manager) checkOutAsTask(caller catalog.Caller, table *hivetable.Table) (path string, err error) {
	done := make(chan struct{})
	task := func(ctx context.Context) {
		defer close(done)
		err = jobs.Recover(ctx, func(ctx context.Context) (err error) {
			path, err = m.checkOut(ctx, caller, table, format.Syncing{})
			return err
		})
		if err != nil && ctx.Err() != nil {
			err = jobs.ErrStopping
		}
	}
	if err := m.Runner.Go(task); err != nil {
		return "", err
	}
	<-done
	return path, err
}

// looksIntact reports whether a current directory can be handed out without a closer look.
func (m *Manager) looksIntact(ctx context.Context, table *hivetable.Table, dir *postgres.Directory) (bool, error) {
	if !placeOf(table.Reader.Version).IsBranch {
		return false, nil
	}
	isOwn, err := m.hasOwnStamp(ctx, dir)
	if !isOwn || err != nil {
		return false, err
	}
	if m.hasLog(table) {
		return true, nil // engines refuse such a table without its log
	}
	return m.Files.HasFolder(ctx, dir.Path)
}

// Sync is Open without a limit on the wait.
func (m *Manager) Sync(ctx context.Context, caller catalog.Caller, table *hivetable.Table, how format.Syncing) error {
	if how.AnySize {
		if err := caller.RequireAdmin("lift the limit on copies"); err != nil {
			return err
		}
	}
	if how.Discard && placeOf(table.Reader.Version).IsBranch {
		permit, err := m.Catalog.PermitFor(ctx, caller, table.Reader.Ref.Name)
		if err != nil {
			return err
		}
		if err := permit.CheckGranted(catalog.Table, table.Entry.Name); err != nil {
			return err
		}
	}
	_, err := m.checkOut(ctx, caller, table, how)
	return err
}

func (m *Manager) checkOut(
	ctx context.Context, caller catalog.Caller, table *hivetable.Table, how format.Syncing,
) (path string, err error) {
	err = m.hold(ctx, caller, table.Reader, table.Entry.ID, func(ctx context.Context, c *Checkout) error {
		c.anySize = how.AnySize
		if err := c.follow(ctx, how.Discard || !c.Place.IsBranch); err != nil {
			return err
		}
		if c.Table == nil {
			return catalog.ErrMissing(catalog.Table, table.Entry.Name)
		}
		path = c.Dir.Path
		if m.hasLog(c.Table) {
			return nil
		}
		return c.keepFolder(ctx)
	})
	return path, err
}

func conflict(format string, args ...any) error {
	return catalog.Errorf(catalog.Conflict, format, args...)
}

// IsRefusal reports whether there is an error, and it is no failure of the server or its storage.
func IsRefusal(err error) bool { return err != nil && catalog.KindOf(err).IsRefusal() }

// IgnoreRefusal returns an error unless it is a refusal.
func IgnoreRefusal(err error) error {
	if IsRefusal(err) {
		return nil
	}
	return err
}

// Store is what the package needs of the database.
type Store interface {
	Directory(ctx context.Context, place, tableID string) (postgres.Directory, error)
	DirectoryAt(ctx context.Context, path string) (postgres.Directory, error)
	Directories(ctx context.Context, place string) ([]postgres.Directory, error)
	AddDirectory(ctx context.Context, dir postgres.Directory) (postgres.Directory, error)
	DirectoryFiles(ctx context.Context, id int64, prefixes []string) ([]postgres.DirectoryFile, error)
	PendingFiles(ctx context.Context, id int64) ([]postgres.DirectoryFile, error)
	SaveDirectory(context.Context, postgres.LockID, postgres.Directory, []postgres.DirectoryFile) error
	ClearRestored(ctx context.Context, lock postgres.LockID, id int64, stamp string) error
	MarkRestored(ctx context.Context, lock postgres.LockID, id int64) error
	StampDirectory(ctx context.Context, lock postgres.LockID, id int64, stamp string) error
	DeleteDirectory(ctx context.Context, lock postgres.LockID, id int64) error
	HasDirectoriesInUse(ctx context.Context) (bool, error)
	DirectoriesInUse(ctx context.Context, paths []string, place, prefix string) ([]string, error)
	BeginRecording(ctx context.Context, lock postgres.LockID, id int64, stored []string) error
	Recording(ctx context.Context, id int64) ([]string, error)
	EndedQueries(ctx context.Context, id int64) ([]postgres.EndedQueries, error)
	SaveEndedQueries(ctx context.Context, lock postgres.LockID, id int64, count postgres.EndedQueries) error
	NoteRecordedJob(ctx context.Context, id, job int64) error
	NoteNamedPartition(ctx context.Context, id int64, folder string) error
	NamedPartitions(ctx context.Context, id int64) ([]string, error)
	KeepFolder(ctx context.Context, kept postgres.KeptFolder) error
	KeptFolders(ctx context.Context, folders []string) ([]postgres.KeptFolder, error)
	ForgetKeptFolder(ctx context.Context, folder string) error
	NoteEmptyFolder(ctx context.Context, folder string, keep time.Duration) error
	WasEmptyFolder(ctx context.Context, folder string, within time.Duration) (bool, error)
}
