package workdir

import (
	"context"
	"errors"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/jobs"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Attempts bounds the tries at something that a concurrent change can spoil.
const Attempts = 5

// Checkout is one table's working directory in one place. Only its holder may change it.
type Checkout struct {
	*Manager
	caller catalog.Caller
	Place  Place
	id     string
	lock   postgres.LockID
	// anySize lifts the limit on what is copied.
	anySize bool
	// publishes lets an adoption, which changes no row, pass protection.
	publishes bool
	// force records the directory as it is, even if it looks unfinished, wiped or newer than the database.
	force bool
	// overwritten holds an engine's changes that keep an interrupted update from being finished, if any.
	overwritten *Scan
	// IsRetry means that a listing of a log has looked torn before, so that it may really be so.
	IsRetry bool
	// stamped is the id of the directory whose stamp this holder has renewed, which is enough once.
	stamped int64
	// Dir is nil while the table has no directory here.
	Dir *postgres.Directory

	// Head is the place's commit as last read. Table is nil if that has no isolated table with the id;
	// else path is where its directory belongs, or empty if it needs a new one.
	Head  *catalog.Reader
	Table *hivetable.Table
	path  string
}

// pathTaken is the path of a directory that another table still has.
type pathTaken string

func (p pathTaken) Error() string { return "another table has the directory " + string(p) }

// hold runs fn on a checkout. It holds one at a time, so if another table is in the way, it lets go,
// moves that one out, and runs fn again.
func (m *Manager) hold(
	ctx context.Context, caller catalog.Caller, at *catalog.Reader, id string,
	fn func(context.Context, *Checkout) error,
) error {
	p := placeOf(at.Version)
	whileHeld := func(ctx context.Context, lock postgres.LockID) error {
		c := &Checkout{Manager: m, caller: caller, Place: p, id: id, lock: lock}
		if err := c.load(ctx); err != nil {
			return err
		}
		return fn(ctx, c)
	}
	// It may run in the background, where no door would recover.
	return jobs.Recover(ctx, func(ctx context.Context) (err error) {
		for range Attempts {
			err = m.Leases.Hold(ctx, p.key+"/"+id, whileHeld)
			path, taken := errors.AsType[pathTaken](err)
			if !taken {
				return err
			}
			if _, err := m.freePath(ctx, caller, at, string(path)); err != nil {
				return err
			}
		}
		return catalog.Errorf(catalog.AlreadyExists, "%w", err)
	})
}

// load reads the directory's state and the head, and finishes an update that was cut short.
func (c *Checkout) load(ctx context.Context) (err error) {
	c.Dir, err = c.directoryOf(ctx, c.Place, c.id)
	if err != nil {
		return err
	}
	if err := c.readHead(ctx); err != nil || c.Dir == nil {
		return err
	}
	if err := c.checkStamp(ctx); err != nil || c.Dir.Digest != nil {
		return err
	}
	return c.resume(ctx)
}

// Save stores the directory's state, and what has changed or is about to change of its files.
func (c *Checkout) Save(ctx context.Context, rows []postgres.DirectoryFile) error {
	if len(rows) > 0 {
		if err := c.renewStamp(ctx); err != nil {
			return err
		}
	}
	return c.DB.SaveDirectory(ctx, c.lock, *c.Dir, rows)
}

func (c *Checkout) readHead(ctx context.Context) (err error) {
	c.Head, err = c.Catalog.Read(ctx, catalog.Server, c.Place.Revision)
	if err != nil {
		return err
	}
	if placeOf(c.Head.Version).key != c.Place.key {
		return conflict("the branch %s was deleted meanwhile", c.Place.Revision)
	}
	c.path = ""
	c.Table, err = hivetable.Isolated(ctx, c.Head, c.id)
	if c.Table != nil {
		c.path, err = c.pathFor(ctx, c.Table, c.Dir)
	}
	return err
}

// follow brings the directory to the head: to its path, and to its files.
func (c *Checkout) follow(ctx context.Context, discard bool) error {
	if _, err := c.leaveOldPath(ctx, discard); err != nil || c.Table == nil {
		return err
	}
	if c.Dir == nil {
		if err := c.claimNew(ctx); err != nil {
			return err
		}
	}
	return c.update(ctx, nil, discard)
}

// claimNew gives the table an empty directory.
func (c *Checkout) claimNew(ctx context.Context) (err error) {
	c.path, err = c.TablePath(ctx, c.Head, c.Table.Entry.Name)
	if err != nil {
		return err
	}
	if c.hasLog(c.Table) {
		c.path = uniquePath(c.path)
	}
	if err := c.checkFree(ctx, c.path); err != nil {
		return err
	}
	return c.claim(ctx, c.path, false)
}

// startOver replaces a directory that cannot be brought to the head. Unrecorded files are set aside.
func (c *Checkout) startOver(ctx context.Context) error {
	c.Logger.Warn("a table gets a new working directory", "table", c.Table.Entry.Name.String(), "old", c.Dir.Path)
	found, err := c.Scan(ctx, c.Dir, Everything)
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
	_, err := m.DB.DirectoryAt(ctx, path)
	if err == nil {
		return pathTaken(path)
	}
	if !errors.Is(err, postgres.ErrNotFound) {
		return err
	}
	file, err := m.firstFile(ctx, path, data, foreign)
	if file == nil {
		return err
	}
	return conflict("the directory %s holds files that Tarn does not track, such as %s, as after a drop that kept its "+
		"files. If no other table or version reads them, move them away; else give the table another name",
		path, file.Name)
}

func (c *Checkout) claim(ctx context.Context, path string, keepsPath bool) error {
	if err := c.checkApart(ctx, path); err != nil {
		return err
	}
	if err := c.Files.MakeFolder(ctx, path); err != nil {
		return err
	}
	stamp, err := c.newestStamp(ctx, path)
	if err != nil {
		return err
	}
	claimed := postgres.Directory{
		Place: c.Place.key, TableID: c.id, Path: path, KeepsPath: keepsPath, Stamp: stamp.Name,
	}
	dir, err := c.DB.AddDirectory(ctx, claimed)
	if errors.Is(err, postgres.ErrExists) {
		return pathTaken(path)
	}
	if err == nil {
		c.Dir = &dir
	}
	return err
}

// HeadFiles returns the files that the head has for the table.
func (c *Checkout) HeadFiles(ctx context.Context) (map[string]hivetable.File, error) {
	listed := map[string]hivetable.File{}
	if c.Table == nil {
		return listed, nil
	}
	for file, err := range c.Table.Files(ctx, "") {
		if err != nil {
			return nil, err
		}
		listed[file.Name] = file
	}
	return listed, nil
}
