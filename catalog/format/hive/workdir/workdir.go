// Package workdir gives each isolated Hive table a working directory on each branch, as Git gives a
// repository a working tree. Engines change the directory at will. Recording copies their new files to
// the table's store and commits the list; updating brings the directory to a list. Both go three ways,
// against the files that the directory was last known to hold, and neither destroys a file that is not
// in the store.
package workdir

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/jobs/lease"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

const (
	// patience is how long a reader waits for an update. Trino gives a call up after 10 seconds.
	patience       = 8 * time.Second
	parallelFiles  = 16
	maxFolderName  = 60
	defaultMaxCopy = 100e9
)

// Manager is safe for concurrent use, also by several servers.
type Manager struct {
	catalog  *catalog.Catalog
	files    *files.Store
	db       Stores
	log      *slog.Logger
	leases   *lease.Leases
	updating singleflight.Group
	// maxCopy bounds the bytes that are copied for one table at a time, on an object store.
	maxCopy int64
}

// New returns the manager for a catalog. log is told of files that are set aside. A maxCopy of zero means the default.
func New(
	c *catalog.Catalog, fs *files.Store, db Stores, leases *lease.Leases, log *slog.Logger, maxCopy int64,
) *Manager {
	return &Manager{catalog: c, files: fs, db: db, log: log, leases: leases, maxCopy: cmp.Or(maxCopy, defaultMaxCopy)}
}

// place is a set of working directories: a branch's, or the disposable ones of a commit.
type place struct {
	key      string
	revision versioning.Revision
	isBranch bool
}

func placeOf(version versioning.Version) place {
	p, name := place{key: PlaceOfCommit(version.Commit.ID)}, version.Commit.ID.String()
	if ref := version.Ref; ref != nil && ref.Kind == versioning.Branch {
		p.isBranch, p.key, name = true, versioning.DefaultBranch, ref.Name
		if name != versioning.DefaultBranch {
			// A branch that takes a deleted one's name must not find what that one left unrecorded.
			hash := sha256.Sum256(fmt.Append(nil, name, ref.CreatedAt.UnixMicro()))
			p.key = fmt.Sprintf("b-%.*s-%x", maxFolderName, strings.ToLower(strings.ReplaceAll(name, "/", "-")), hash[:4])
		}
	}
	p.revision, _ = versioning.ParseRevision(name) // it is a ref's name or a commit's id
	return p
}

// IsMain reports whether a version is the head of the default branch.
func IsMain(version versioning.Version) bool { return placeOf(version).key == versioning.DefaultBranch }

// StoreOf returns the folder for the recorded files of a new table.
func (m *Manager) StoreOf(id string) string { return m.stores() + "/" + id }

func (m *Manager) stores() string { return m.files.Warehouse() + "/hive-files" }

// CheckLocation refuses a location that the server may not use, or that engines must not be given.
func (m *Manager) CheckLocation(location string) error {
	if files.Contains(m.stores(), location) {
		return catalog.Errorf(catalog.Forbidden, "%s is where Tarn keeps recorded files, and no table may be there", location)
	}
	return m.files.Check(location)
}

// Open brings a table's working directory up to date, and returns its path. With recheck, a branch's
// directory is refused if it is gone, and any other is rid of whatever engines did to it. An update that
// takes long goes on in the background, and the error says to try again.
func (m *Manager) Open(ctx context.Context, caller catalog.Caller, table *hivetable.Table, recheck bool) (string, error) {
	p := placeOf(table.Reader.Version)
	path, dir, err := m.locate(ctx, table)
	isCurrent := dir != nil
	if isCurrent && recheck {
		isCurrent, err = m.looksIntact(ctx, p, table, dir)
	}
	if err != nil || isCurrent {
		return path, err
	}
	// An update that began earlier is as good as a new one if it is for the same name and parts.
	done := m.updating.DoChan(fmt.Sprint(p.key, table.Entry.Name, table.Entry.ID, table.Entry.Parts), func() (any, error) {
		return m.bringUp(context.WithoutCancel(ctx), caller, table, format.Syncing{})
	})
	select {
	case result := <-done:
		return result.Val.(string), result.Err
	case <-ctx.Done():
		return "", ctx.Err()
	case <-time.After(patience):
		return "", catalog.Errorf(catalog.Unavailable, "the files of %s are still being put in place for %s: try again, or wait for them with `tarn sync`",
			table.Entry.Name, p.revision)
	}
}

// looksIntact reports whether a current directory can be handed out without a closer look.
func (m *Manager) looksIntact(
	ctx context.Context, p place, table *hivetable.Table, dir *postgres.Directory,
) (bool, error) {
	if !p.isBranch {
		return false, nil
	}
	isOwn, err := m.hasOwnStamp(ctx, dir)
	if !isOwn || err != nil {
		return false, err
	}
	if table.IsDelta() {
		return true, nil // engines refuse a Delta table without a log
	}
	return m.files.HasFolder(ctx, dir.Path)
}

// Sync is Open without a limit on the wait.
func (m *Manager) Sync(ctx context.Context, caller catalog.Caller, table *hivetable.Table, how format.Syncing) error {
	if how.AnySize {
		if err := caller.RequireAdmin("lift the limit on copies"); err != nil {
			return err
		}
	}
	if how.Discard && placeOf(table.Reader.Version).isBranch {
		if permit, err := m.catalog.PermitFor(ctx, caller, table.Reader.Ref.Name); err != nil {
			return err
		} else if err := permit.CheckGranted(catalog.Table, table.Entry.Name); err != nil {
			return err
		}
	}
	_, err := m.bringUp(ctx, caller, table, how)
	return err
}

func (m *Manager) bringUp(ctx context.Context, caller catalog.Caller, table *hivetable.Table, how format.Syncing) (path string, err error) {
	p := placeOf(table.Reader.Version)
	err = m.hold(ctx, caller, p, table.Entry.ID, func(ctx context.Context, c *checkout) error {
		c.anySize = how.AnySize
		if err := c.follow(ctx, how.Discard || !p.isBranch); err != nil {
			return err
		} else if c.table == nil {
			return catalog.ErrMissing(catalog.Table, table.Entry.Name)
		}
		path = c.dir.Path
		if c.table.IsDelta() {
			return nil
		}
		return c.keepFolder(ctx)
	})
	return path, err
}

// Vacate clears the directory for a name of what a table that no longer has the name left in it, so
// that an engine can make a new one there. It reports whether it found unrecorded changes.
func (m *Manager) Vacate(ctx context.Context, caller catalog.Caller, reader *catalog.Reader, name catalog.Name) (changed bool, err error) {
	p := placeOf(reader.Version)
	path, err := m.TablePath(ctx, reader, name)
	if err != nil || !p.isBranch {
		return false, err
	}
	changed, err = m.vacate(ctx, caller, p, path)
	if err != nil {
		return changed, err
	}
	// Where Tarn may not look, it will refuse the table.
	if err := m.prepareName(ctx, path); err != nil && !catalog.KindOf(err).IsRefusal() {
		return changed, err
	}
	return changed, nil
}

func (m *Manager) vacate(ctx context.Context, caller catalog.Caller, p place, path string) (changed bool, err error) {
	dir, err := m.db.DirectoryAt(ctx, path)
	if errors.Is(err, postgres.ErrNotFound) || err == nil && dir.Place != p.key {
		return false, nil
	} else if err != nil {
		return false, err
	}
	err = m.hold(context.WithoutCancel(ctx), caller, p, dir.TableID, func(ctx context.Context, c *checkout) (err error) {
		changed, err = c.leaveOldPath(ctx, false)
		return err
	})
	return changed, err
}
