package workdir

import (
	"context"
	"errors"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// FreeName clears the directory for a name of what a table that no longer has the name left in it, so
// that an engine can make a new one there.
func (m *Manager) FreeName(ctx context.Context, caller catalog.Caller, at *catalog.Reader, name catalog.Name) error {
	path, err := m.TablePath(ctx, at, name)
	if err != nil || !placeOf(at.Version).IsBranch {
		return err
	}
	if _, err := m.freePath(ctx, caller, at, path); err != nil {
		return err
	}
	return IgnoreRefusal(m.prepareName(ctx, path)) // where Tarn may not look, it will refuse the table
}

// freePath is that for a path. It reports whether it found unrecorded changes.
func (m *Manager) freePath(ctx context.Context, caller catalog.Caller, at *catalog.Reader, path string) (bool, error) {
	dir, err := m.DB.DirectoryAt(ctx, path)
	if errors.Is(err, postgres.ErrNotFound) {
		return false, nil
	}
	if err != nil || dir.Place != PlaceOf(at.Version) {
		return false, err
	}
	changed := false
	err = m.hold(context.WithoutCancel(ctx), caller, at, dir.TableID, func(ctx context.Context, c *Checkout) error {
		changed, err = c.leaveOldPath(ctx, false)
		return err
	})
	return changed, err
}

// freeForNewTable refuses a new table's path if that had unrecorded files, which may have been the new table's.
func (m *Manager) freeForNewTable(ctx context.Context, caller catalog.Caller, at *catalog.Reader, path string) error {
	changed, err := m.freePath(ctx, caller, at, path)
	if err != nil || !changed {
		return err
	}
	return conflict("another table had the directory %s until now, and its unrecorded files were moved out: "+
		"run the statement again", path)
}

// leaveOldPath removes the directory if the table was dropped or belongs elsewhere now. Unrecorded
// files are recorded if the table still exists and the branch takes them, and else set aside. It reports
// whether there were any.
func (c *Checkout) leaveOldPath(ctx context.Context, discard bool) (changed bool, err error) {
	if c.Dir == nil || c.Dir.Path == c.path {
		return false, nil
	}
	if c.Dir.KeepsPath {
		// A table that is shared now still has its files there.
		if entry, err := c.Head.ByID(ctx, c.id); entry != nil || err != nil {
			return false, err
		}
		return false, c.leaveFiles(ctx)
	}
	if err := c.resolveOverwrites(ctx, discard); err != nil {
		return false, err
	}
	found, err := c.Scan(ctx, c.Dir, Everything)
	if err != nil {
		return false, err
	}
	if c.Table == nil && c.Dir.CheckedOut == nil && len(found.Known) == 0 {
		// It was never a table's, as after a create that was cut short. The client's retry needs the files.
		if err := c.Sweep(ctx, ""); err != nil {
			return false, err
		}
		return false, c.forget(ctx)
	}
	changed = len(found.Changes) > 0
	if changed && c.Table != nil && !discard {
		_, err := c.record(ctx, recording{folders: Everything})
		if err != nil && !errors.Is(err, catalog.ErrProtected) {
			return true, err
		}
		found, err = c.Scan(ctx, c.Dir, Everything)
		if err != nil {
			return true, err
		}
	}
	return changed, c.clear(ctx, found)
}

// clear removes the directory, which a scan of everything has just described. One with a fixed path is left to
// the user, as other revisions have it for a shared table's.
func (c *Checkout) clear(ctx context.Context, found *Scan) error {
	if c.Dir.KeepsPath {
		return c.leaveFiles(ctx)
	}
	if err := c.setAside(ctx, found.written()); err != nil {
		return err
	}
	removals := make([]postgres.DirectoryFile, 0, len(found.Known))
	for _, file := range found.Known {
		removal := postgres.DirectoryFile{Name: file.Name, Version: file.Version, Pending: !IsLink(file)}
		removals = append(removals, removal)
	}
	c.Dir.CheckedOut, c.Dir.Target, c.Dir.Digest = nil, nil, nil
	if err := c.Save(ctx, removals); err != nil {
		return err
	}
	if err := c.Finish(ctx, removals); err != nil {
		return err
	}
	if err := c.Sweep(ctx, ""); err != nil {
		return err
	}
	return c.forget(ctx)
}

// leaveFiles is forget for a directory whose files no new table may take in.
func (c *Checkout) leaveFiles(ctx context.Context) error {
	if err := c.KeepDropped(ctx, c.Dir.Path); err != nil {
		return err
	}
	return c.forget(ctx)
}

// forget leaves the directory as it is, to whoever uses it next.
func (c *Checkout) forget(ctx context.Context) error {
	// The stamp goes first, or the path's next table could take it for its own. An unused claim has none.
	if c.Dir.CheckedOut != nil || c.stamped == c.Dir.ID {
		if err := c.RemoveStamp(ctx, *c.Dir); err != nil {
			return err
		}
	}
	err := c.DB.DeleteDirectory(ctx, c.lock, c.Dir.ID)
	if err == nil {
		c.Dir = nil
	}
	return err
}

// RemoveIfUnused removes the directory of a table that a branch no longer has, unless an engine has changed it.
func (m *Manager) RemoveIfUnused(ctx context.Context, caller catalog.Caller, branch *catalog.Reader, id string) error {
	return m.hold(ctx, caller, branch, id, func(ctx context.Context, c *Checkout) error {
		entry, err := c.Head.ByID(ctx, id)
		if entry != nil || err != nil || c.Dir == nil || c.Dir.KeepsPath || c.Dir.CheckedOut == nil {
			return err
		}
		found, err := c.Scan(ctx, c.Dir, Everything)
		if err != nil || len(found.Busy) > 0 || len(found.written()) > 0 {
			return err
		}
		return c.clear(ctx, found)
	})
}

// SetAsideFolder is where a table's store keeps unrecorded files for the user to look at.
const SetAsideFolder = "set-aside/"

// setAside moves unrecorded files out of the directory, to where a person can find them.
func (c *Checkout) setAside(ctx context.Context, unrecorded []hivetable.File) error {
	folder, err := c.copyAside(ctx, unrecorded)
	if folder == "" || err != nil {
		return err
	}
	if err := c.renewStamp(ctx); err != nil {
		return err
	}
	return parallel.Each(ctx, ParallelFiles, unrecorded, func(ctx context.Context, file hivetable.File) error {
		return c.removeWithChecksum(ctx, c.Dir.Path+"/"+file.Name)
	})
}

// copyAside returns the folder that it has copied the unrecorded files to, or "" if there are none.
func (c *Checkout) copyAside(ctx context.Context, unrecorded []hivetable.File) (string, error) {
	if len(unrecorded) == 0 {
		return "", nil
	}
	folder := c.StoreOf(c.id) + "/" + SetAsideFolder + time.Now().UTC().Format("20060102T150405.000000Z")
	c.Logger.Warn("setting unrecorded files aside", "files", len(unrecorded), "from", c.Dir.Path, "to", folder)
	return folder, parallel.Each(ctx, ParallelFiles, unrecorded, func(ctx context.Context, file hivetable.File) error {
		_, err := c.duplicate(ctx, file.Name, c.Dir.Path+"/"+file.Name, folder+"/"+file.Name, file.Size)
		return err
	})
}

// KeepUnrecorded copies what a recording has left in a directory to where no collection removes it. It
// returns that folder, or "" if nothing was left.
func (m *Manager) KeepUnrecorded(
	ctx context.Context, caller catalog.Caller, branch *catalog.Reader, id string,
) (folder string, err error) {
	err = m.hold(ctx, caller, branch, id, func(ctx context.Context, c *Checkout) error {
		if c.Dir == nil {
			return nil
		}
		found, err := c.Scan(ctx, c.Dir, Everything)
		if err == nil {
			folder, err = c.copyAside(ctx, found.written())
		}
		return err
	})
	return folder, err
}
