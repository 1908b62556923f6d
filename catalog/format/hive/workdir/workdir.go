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
	DB      Stores
	Leases  *lease.Leases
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

// Place is a set of working directories: a branch's, or the disposable ones of a commit.
type Place struct {
	key      string
	Revision versioning.Revision
	IsBranch bool
}

func placeOf(version versioning.Version) Place {
	p, name := Place{key: PlaceOfCommit(version.Commit.ID)}, version.Commit.ID.String()
	if ref := version.Ref; ref != nil && ref.Kind == versioning.Branch {
		p.IsBranch, p.key, name = true, versioning.DefaultBranch, ref.Name
		if name != versioning.DefaultBranch {
			// A branch that takes a deleted one's name must not find what that one left unrecorded.
			hash := sha256.Sum256(fmt.Append(nil, name, ref.CreatedAt.UnixMicro()))
			p.key = fmt.Sprintf("b-%.*s-%x", maxFolderName, strings.ToLower(strings.ReplaceAll(name, "/", "-")), hash[:4])
		}
	}
	p.Revision, _ = versioning.ParseRevision(name) // it is a ref's name or a commit's id
	return p
}

// IsMain reports whether a version is the head of the default branch.
func IsMain(version versioning.Version) bool { return placeOf(version).key == versioning.DefaultBranch }

// StoreOf returns the folder for the recorded files of a new table.
func (m *Manager) StoreOf(id string) string { return m.stores() + "/" + id }

func (m *Manager) stores() string { return m.Files.Warehouse() + "/hive-files" }

// CheckLocation refuses a location that the server may not use, or that engines must not be given.
func (m *Manager) CheckLocation(location string) error {
	if files.Contains(m.stores(), location) {
		return catalog.Errorf(catalog.Forbidden, "%s is where Tarn keeps recorded files, and no table may be there", location)
	}
	return m.Files.Check(location)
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
			table.Entry.Name, p.Revision)
	}
}

// looksIntact reports whether a current directory can be handed out without a closer look.
func (m *Manager) looksIntact(
	ctx context.Context, p Place, table *hivetable.Table, dir *postgres.Directory,
) (bool, error) {
	if !p.IsBranch {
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
		if permit, err := m.Catalog.PermitFor(ctx, caller, table.Reader.Ref.Name); err != nil {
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
	err = m.hold(ctx, caller, p, table.Entry.ID, func(ctx context.Context, c *Checkout) error {
		c.anySize = how.AnySize
		if err := c.follow(ctx, how.Discard || !p.IsBranch); err != nil {
			return err
		} else if c.Table == nil {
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

// Vacate clears the directory for a name of what a table that no longer has the name left in it, so
// that an engine can make a new one there. It reports whether it found unrecorded changes.
func (m *Manager) Vacate(ctx context.Context, caller catalog.Caller, reader *catalog.Reader, name catalog.Name) (changed bool, err error) {
	p := placeOf(reader.Version)
	path, err := m.TablePath(ctx, reader, name)
	if err != nil || !p.IsBranch {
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

func (m *Manager) vacate(ctx context.Context, caller catalog.Caller, p Place, path string) (changed bool, err error) {
	dir, err := m.DB.DirectoryAt(ctx, path)
	if errors.Is(err, postgres.ErrNotFound) || err == nil && dir.Place != p.key {
		return false, nil
	} else if err != nil {
		return false, err
	}
	err = m.hold(context.WithoutCancel(ctx), caller, p, dir.TableID, func(ctx context.Context, c *Checkout) (err error) {
		changed, err = c.leaveOldPath(ctx, false)
		return err
	})
	return changed, err
}
