// Package workdir gives each isolated Hive table a working directory on each branch, as Git gives a
// repository a working tree. Engines change the directory at will. Recording copies their new files to
// the table's store and commits the list; updating brings the directory to a list. Both go three ways,
// against the files that the directory was last known to hold, and neither destroys a file that is not
// in the store. It may import catalog, hivetable and storage.
package workdir

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/hivetable"
	"github.com/tarn-catalog/tarn/catalog/internal/lease"
	"github.com/tarn-catalog/tarn/catalog/internal/partition"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

const (
	// patience is how long a reader waits for an update. Trino gives a call up after 10 seconds.
	patience      = 8 * time.Second
	parallelFiles = 16
	maxFolderName = 60
)

// Manager is safe for concurrent use, also by several servers.
type Manager struct {
	catalog  *catalog.Catalog
	files    *files.Store
	db       *postgres.DB
	log      *slog.Logger
	leases   *lease.Leases
	updating singleflight.Group
}

// New returns the manager for a catalog.
func New(c *catalog.Catalog, fs *files.Store, db *postgres.DB, log *slog.Logger) *Manager {
	return &Manager{catalog: c, files: fs, db: db, log: log, leases: lease.New(db)}
}

// place is a set of working directories: a branch's, or the disposable ones of a commit.
type place struct {
	key      string
	revision versioning.Revision
	isBranch bool
}

func placeOf(version versioning.Version) place {
	p, name := place{key: "at-" + version.Commit.ID.String()[:20]}, version.Commit.ID.String()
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

// OwnDatabasePath returns the folder that Tarn gives a database at a version.
func (m *Manager) OwnDatabasePath(version versioning.Version, database string) string {
	return m.places() + "/" + placeOf(version).key + "/" + folderName(database) + ".db"
}

// SharedPath returns the folder for the partitions that a version adds to a shared table.
func (m *Manager) SharedPath(version versioning.Version, id string) string {
	return m.places() + "/" + placeOf(version).key + "/shared/" + id
}

// IsOwn reports whether a location is among the directories that Tarn hands out.
func (m *Manager) IsOwn(location string) bool {
	return files.Contains(m.places(), location)
}

func (m *Manager) places() string { return m.files.Warehouse() + "/hive" }

// DatabasePath returns the folder for the tables of a database, which need not exist. A location that
// the user gave it holds on main alone, as no two branches may share a directory.
func (m *Manager) DatabasePath(ctx context.Context, reader *catalog.Reader, database catalog.Name) (string, error) {
	if IsMain(reader.Version) {
		namespace, err := reader.FindNamespace(ctx, database)
		if err != nil {
			return "", err
		}
		if namespace != nil && namespace.Properties[catalog.LocationProperty] != "" {
			return strings.TrimRight(namespace.Properties[catalog.LocationProperty], "/"), nil
		}
	}
	return m.OwnDatabasePath(reader.Version, database.Last()), nil
}

// TablePath returns the working directory for a name. Engines work it out in the same way, and write
// there before they create the table.
func (m *Manager) TablePath(ctx context.Context, reader *catalog.Reader, name catalog.Name) (string, error) {
	database, err := m.DatabasePath(ctx, reader, name.Parent())
	return database + "/" + folderName(name.Last()), err
}

func folderName(name string) string {
	if strings.Trim(name, ".") == "" {
		return strings.ReplaceAll(name, ".", "%2E")
	}
	return partition.Escape(strings.ToLower(name))
}

// IsCurrent reports whether a table's working directory is at path and has been brought to the table.
func (m *Manager) IsCurrent(ctx context.Context, table *hivetable.Table, path string) (bool, error) {
	dir, err := m.db.Directory(ctx, placeOf(table.Reader.Version).key, table.Entry.ID)
	if errors.Is(err, postgres.ErrNotFound) {
		return false, nil
	}
	return err == nil && dir.Path == path && dir.Digest != nil && *dir.Digest == table.Entry.Parts, err
}

// Open brings a table's working directory up to date, and returns its path. With recheck, a directory
// that is not a branch's is also rid of whatever engines did to it. An update that takes long goes on
// in the background, and the error says to try again.
func (m *Manager) Open(ctx context.Context, table *hivetable.Table, recheck bool) (string, error) {
	p := placeOf(table.Reader.Version)
	path, err := m.TablePath(ctx, table.Reader, table.Entry.Name)
	if err != nil {
		return "", err
	}
	if recheck = recheck && !p.isBranch; !recheck {
		if current, err := m.IsCurrent(ctx, table, path); current || err != nil {
			return path, err
		}
	}
	// An update that began earlier is as good as a new one if it is for the same parts.
	done := m.updating.DoChan(fmt.Sprint(path, table.Entry.ID, table.Entry.Parts), func() (any, error) {
		return nil, m.bringUp(context.WithoutCancel(ctx), p, table.Entry.ID, !p.isBranch)
	})
	select {
	case result := <-done:
		return path, result.Err
	case <-ctx.Done():
		return "", ctx.Err()
	case <-time.After(patience):
		return "", catalog.Errorf(catalog.Unavailable, "the files of %s are still being put in place for %s: try again, or wait for them with `tarn sync`",
			table.Entry.Name, p.revision)
	}
}

// Sync is Open without a limit on the wait. With discard, unrecorded changes are undone, and files that
// are in the way are set aside.
func (m *Manager) Sync(ctx context.Context, table *hivetable.Table, discard bool) error {
	p := placeOf(table.Reader.Version)
	return m.bringUp(ctx, p, table.Entry.ID, discard || !p.isBranch)
}

func (m *Manager) bringUp(ctx context.Context, p place, id string, discard bool) error {
	return m.hold(ctx, p, id, func(ctx context.Context, c *checkout) error { return c.follow(ctx, discard) })
}

// Vacate clears the directory for a name of what a table that no longer has the name left in it, so
// that an engine can make a new one there. It reports whether it found unrecorded changes.
func (m *Manager) Vacate(ctx context.Context, reader *catalog.Reader, name catalog.Name) (changed bool, err error) {
	p := placeOf(reader.Version)
	path, err := m.TablePath(ctx, reader, name)
	if err != nil || !p.isBranch {
		return false, err
	}
	return m.vacate(ctx, p, path)
}

func (m *Manager) vacate(ctx context.Context, p place, path string) (changed bool, err error) {
	dir, err := m.db.DirectoryAt(ctx, path)
	if errors.Is(err, postgres.ErrNotFound) || err == nil && dir.Place != p.key {
		return false, nil
	} else if err != nil {
		return false, err
	}
	err = m.hold(context.WithoutCancel(ctx), p, dir.TableID, func(ctx context.Context, c *checkout) (err error) {
		changed, err = c.leaveOldPath(ctx, false)
		return err
	})
	return changed, err
}
