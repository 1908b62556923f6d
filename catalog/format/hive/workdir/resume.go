package workdir

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// While a server is down, an engine that holds a table's location can still overwrite it. What the server
// was doing must then not be finished blindly: its files would stand beside those that replaced them.

// resume finishes an update that was cut short. If an engine may have overwritten a partition that it was
// changing, it only notes that in c.overwritten.
func (c *Checkout) resume(ctx context.Context) error {
	pending, err := c.DB.PendingFiles(ctx, c.Dir.ID)
	if err != nil {
		return err
	}
	if c.Table != nil && !c.hasLog(c.Table) && c.Dir.Target != nil {
		c.overwritten, err = c.findOverwrites(ctx, pending)
		if err != nil || c.overwritten != nil {
			return err
		}
	}
	return c.finishPending(ctx, pending)
}

func (c *Checkout) finishPending(ctx context.Context, pending []postgres.DirectoryFile) error {
	err := c.Finish(ctx, pending)
	// A stored file that is gone must not stop the move to a version that does without it.
	if errors.Is(err, ErrStoredFileLost) || errors.Is(err, ErrMoved) {
		return nil
	}
	return err
}

// findOverwrites returns the changes in the partitions that are due to get files, and in which engines
// have changed something and left no file of Tarn's. It returns nil if there are none.
func (c *Checkout) findOverwrites(ctx context.Context, pending []postgres.DirectoryFile) (*Scan, error) {
	due := map[string]bool{}
	for _, row := range pending {
		if row.Stored != "" {
			due[c.Table.UnitOf(row.Name)] = true
		}
	}
	found, err := c.Scan(ctx, c.Dir, slices.Collect(maps.Keys(due)))
	if err != nil {
		return nil, err
	}
	for name, row := range found.Known {
		info, isListed := found.placing[name]
		_, isChanged := found.Changes[name]
		switch {
		case isListed && info.Version != row.Version && (row.Stored == "" || info.Size != row.Size):
			found.noteWritten(info, true)
		case isListed || !row.Pending && !isChanged:
			delete(due, c.Table.UnitOf(name))
		}
	}
	maps.DeleteFunc(found.Changes, func(name string, _ FileChange) bool { return !due[c.Table.UnitOf(name)] })
	if len(found.Changes) == 0 {
		return nil, nil
	}
	return found, nil
}

// resolveOverwrites refuses what resume has found or, with discard, sets it aside and finishes the update.
func (c *Checkout) resolveOverwrites(ctx context.Context, discard bool) error {
	if c.overwritten == nil {
		return nil
	}
	if !discard {
		name := slices.Min(slices.Collect(maps.Keys(c.overwritten.Changes)))
		return conflict("an engine has changed %s in the directory %s while an update of it was cut short, "+
			"so it may have overwritten rows that were yet to come. "+
			"`tarn sync --on %s --table %s --discard` sets the engine's files aside",
			name, c.Dir.Path, c.Place.Revision, c.Table.Entry.Name)
	}
	if err := c.setAside(ctx, c.overwritten.written()); err != nil {
		return err
	}
	c.overwritten = nil
	pending, err := c.DB.PendingFiles(ctx, c.Dir.ID)
	if err != nil {
		return err
	}
	return c.finishPending(ctx, pending)
}

// beginRecording notes the files that a commit is about to take, for takeRecorded.
func (c *Checkout) beginRecording(ctx context.Context, found *Scan) error {
	var stored []string
	for _, file := range found.written() {
		stored = append(stored, file.Stored)
	}
	if len(stored) == 0 {
		return nil
	}
	return c.DB.BeginRecording(ctx, c.lock, c.Dir.ID, stored)
}

// takeRecorded takes out of incoming the files that came from this very directory, by a commit that landed
// just before a crash, and that an engine has deleted or replaced since. It returns them as known files.
func (c *Checkout) takeRecorded(
	ctx context.Context, found *Scan, incoming map[string]hivetable.File,
) ([]postgres.DirectoryFile, error) {
	if len(incoming) == 0 {
		return nil, nil
	}
	stored, err := c.DB.Recording(ctx, c.Dir.ID)
	if err != nil {
		return nil, err
	}
	slices.Sort(stored)
	var rows []postgres.DirectoryFile
	for name, file := range incoming {
		if _, wasHere := slices.BinarySearch(stored, file.Stored); !wasHere {
			continue
		}
		rows = append(rows, postgres.DirectoryFile{Name: name, Stored: file.Stored, Size: file.Size})
		delete(incoming, name)
		own := found.Changes[name]
		own.File.Name, own.IsNew = name, false
		found.Changes[name] = own
	}
	return rows, nil
}
