package workdir

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// attempts bounds the tries at something that a concurrent change can spoil.
const attempts = 5

// checkout is one table's working directory in one place. Only its holder may change it.
type checkout struct {
	*Manager
	caller catalog.Caller
	place  place
	id     string
	lock   postgres.LockID
	// anySize lifts the limit on what is copied.
	anySize bool
	// publishes lets an adoption, which changes no row, pass protection.
	publishes bool
	// force records the directory as it is, even if it looks unfinished, wiped or newer than the database.
	force bool
	// overwritten holds an engine's changes that keep an interrupted update from being finished, if any.
	overwritten *scan
	// isRetry means that a listing of a Delta log has looked torn before, so that it may really be so.
	isRetry bool
	// stamped is the id of the directory whose stamp this holder has renewed, which is enough once.
	stamped int64
	// dir is nil while the table has no directory here.
	dir *postgres.Directory

	// head is the place's commit as last read. table is nil if that has no isolated table with the id;
	// else path is where its directory belongs, or empty if it needs a new one.
	head  *catalog.Reader
	table *hivetable.Table
	path  string
}

// pathTaken is the path of a directory that another table still has.
type pathTaken string

func (p pathTaken) Error() string {
	return fmt.Sprintf("another table has the directory %s", string(p))
}

// hold runs fn on a checkout. It holds one at a time, so if another table is in the way, it lets go,
// moves that one out, and runs fn again.
func (m *Manager) hold(ctx context.Context, caller catalog.Caller, p place, id string, fn func(context.Context, *checkout) error) (err error) {
	defer func() { // it may run in the background, where no door would recover
		if cause := recover(); cause != nil {
			err = catalog.Errorf(catalog.Internal, "panic: %v\n%s", cause, debug.Stack())
		}
	}()
	for range attempts {
		err = m.leases.Hold(ctx, p.key+"/"+id, func(ctx context.Context, lock postgres.LockID) error {
			c := &checkout{Manager: m, caller: caller, place: p, id: id, lock: lock}
			if err := c.load(ctx); err != nil {
				return err
			}
			return fn(ctx, c)
		})
		path, taken := errors.AsType[pathTaken](err)
		if !taken {
			return err
		}
		if _, err := m.vacate(ctx, caller, p, string(path)); err != nil {
			return err
		}
	}
	return catalog.Errorf(catalog.AlreadyExists, "%w", err)
}

// load reads the directory's state and the head, and finishes an update that was cut short.
func (c *checkout) load(ctx context.Context) (err error) {
	if c.dir, err = c.directoryOf(ctx, c.place, c.id); err != nil {
		return err
	}
	if err := c.readHead(ctx); err != nil || c.dir == nil {
		return err
	}
	if err := c.checkStamp(ctx); err != nil || c.dir.Digest != nil {
		return err
	}
	return c.resume(ctx)
}

// save stores the directory's state, and what has changed or is about to change of its files.
func (c *checkout) save(ctx context.Context, rows []postgres.DirectoryFile) error {
	if len(rows) > 0 {
		if err := c.renewStamp(ctx); err != nil {
			return err
		}
	}
	return c.db.SaveDirectory(ctx, c.lock, *c.dir, rows)
}

func (c *checkout) readHead(ctx context.Context) (err error) {
	if c.head, err = c.catalog.Read(ctx, catalog.Server, c.place.revision); err != nil {
		return err
	}
	if placeOf(c.head.Version).key != c.place.key {
		return catalog.Errorf(catalog.Conflict, "the branch %s was deleted meanwhile", c.place.revision)
	}
	c.path = ""
	if c.table, err = hivetable.Isolated(ctx, c.head, c.id); c.table != nil {
		c.path, err = c.pathFor(ctx, c.table, c.dir)
	}
	return err
}

// follow brings the directory to the head: to its path, and to its files.
func (c *checkout) follow(ctx context.Context, discard bool) error {
	if _, err := c.leaveOldPath(ctx, discard); err != nil || c.table == nil {
		return err
	}
	if c.dir == nil {
		if err := c.claimNew(ctx); err != nil {
			return err
		}
	}
	return c.update(ctx, nil, discard)
}

// claimNew gives the table an empty directory.
func (c *checkout) claimNew(ctx context.Context) (err error) {
	if c.path, err = c.TablePath(ctx, c.head, c.table.Entry.Name); err != nil {
		return err
	} else if c.table.IsDelta() {
		c.path = uniquePath(c.path)
	}
	if err := c.checkFree(ctx, c.path); err != nil {
		return err
	}
	return c.claim(ctx, c.path, false)
}

// startOver replaces a directory that cannot be brought to the head. Unrecorded files are set aside.
func (c *checkout) startOver(ctx context.Context) error {
	c.log.Warn("a table gets a new working directory", "table", c.table.Entry.Name.String(), "old", c.dir.Path)
	found, err := c.scan(ctx, c.dir, everything)
	if err == nil {
		err = c.clear(ctx, found)
	}
	if err != nil {
		return err
	}
	return c.claimNew(ctx)
}

// checkFree refuses a path that holds files of unknown origin. They could be another table's only copy,
// so they are neither taken in nor moved.
func (m *Manager) checkFree(ctx context.Context, path string) error {
	if _, err := m.db.DirectoryAt(ctx, path); err == nil {
		return pathTaken(path)
	} else if !errors.Is(err, postgres.ErrNotFound) {
		return err
	}
	for file, err := range m.files.List(ctx, path) {
		if err != nil {
			return err
		}
		if kind := classify(file.Name).kind; kind == data || kind == foreign {
			return catalog.Errorf(catalog.Conflict,
				"the directory %s holds files that Tarn does not track, such as %s, as after a drop that kept its files. "+
					"If no other table or version reads them, move them away; else give the table another name", path, file.Name)
		}
	}
	return nil
}

func (c *checkout) claim(ctx context.Context, path string, pinned bool) error {
	if err := c.checkApart(ctx, path); err != nil {
		return err
	}
	if err := c.files.MakeFolder(ctx, path); err != nil {
		return err
	}
	stamp, err := c.newestStamp(ctx, path)
	if err != nil {
		return err
	}
	claimed := postgres.Directory{Place: c.place.key, TableID: c.id, Path: path, KeepsPath: pinned, Stamp: stamp.Name}
	dir, err := c.db.AddDirectory(ctx, claimed)
	if errors.Is(err, postgres.ErrExists) {
		return pathTaken(path)
	} else if err == nil {
		c.dir = &dir
	}
	return err
}

// leaveOldPath removes the directory if the table was dropped or belongs elsewhere now. Unrecorded
// files are recorded if the table still exists and the branch takes them, and else set aside. It reports
// whether there were any.
func (c *checkout) leaveOldPath(ctx context.Context, discard bool) (changed bool, err error) {
	if c.dir == nil || c.dir.Path == c.path {
		return false, nil
	} else if c.dir.KeepsPath {
		// A table that is shared now still has its files there.
		if entry, err := c.head.ByID(ctx, c.id); entry != nil || err != nil {
			return false, err
		}
		return false, c.leaveFiles(ctx)
	}
	if err := c.settleOverwrites(ctx, discard); err != nil {
		return false, err
	}
	found, err := c.scan(ctx, c.dir, everything)
	if err != nil {
		return false, err
	}
	if c.table == nil && c.dir.CheckedOut == nil && len(found.known) == 0 {
		// It was never a table's, as after a create that was cut short. The client's retry needs the files.
		if err := c.sweep(ctx, ""); err != nil {
			return false, err
		}
		return false, c.forget(ctx)
	}
	if changed = len(found.changes) > 0; changed && c.table != nil && !discard {
		if _, err := c.record(ctx, recording{folders: everything}); err != nil && !errors.Is(err, catalog.ErrProtected) {
			return true, err
		}
		if found, err = c.scan(ctx, c.dir, everything); err != nil {
			return true, err
		}
	}
	return changed, c.clear(ctx, found)
}

// clear removes the directory, which a scan of everything has just described. A pinned one is left to
// the user, as other revisions have it for a shared table's.
func (c *checkout) clear(ctx context.Context, found *scan) error {
	if c.dir.KeepsPath {
		return c.leaveFiles(ctx)
	}
	if err := c.setAside(ctx, found); err != nil {
		return err
	}
	removals := make([]postgres.DirectoryFile, 0, len(found.known))
	for _, file := range found.known {
		removals = append(removals, postgres.DirectoryFile{Name: file.Name, Version: file.Version, Pending: true})
	}
	c.dir.CheckedOut, c.dir.Target, c.dir.Digest = nil, nil, nil
	if err := c.save(ctx, removals); err != nil {
		return err
	}
	if err := c.finish(ctx, removals); err != nil {
		return err
	}
	if err := c.sweep(ctx, ""); err != nil {
		return err
	}
	return c.forget(ctx)
}

// leaveFiles is forget for a directory whose files no new table may take in.
func (c *checkout) leaveFiles(ctx context.Context) error {
	if err := c.KeepDropped(ctx, c.dir.Path); err != nil {
		return err
	}
	return c.forget(ctx)
}

// forget leaves the directory as it is, to whoever uses it next.
func (c *checkout) forget(ctx context.Context) error {
	// The stamp goes first, or the path's next table could take it for its own. An unused claim has none.
	if c.dir.CheckedOut != nil || c.stamped == c.dir.ID {
		if err := c.RemoveStamp(ctx, *c.dir); err != nil {
			return err
		}
	}
	err := c.db.DeleteDirectory(ctx, c.lock, c.dir.ID)
	if err == nil {
		c.dir = nil
	}
	return err
}
