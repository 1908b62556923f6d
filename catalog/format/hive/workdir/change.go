package workdir

import (
	"context"
	"errors"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
)

// Write makes the changes of one commit.
type Write = func(context.Context, *catalog.Writer) error

// Change is a client's change to an isolated table.
type Change struct {
	// Folders are those whose files the client may have changed. "" is all of them.
	Folders []string
	// Reports has those among them for which the call is one that ends a job.
	Reports map[string]Report
	// Removes means that Write removes or moves their files. They are then recorded in a commit of their
	// own, so that undoing the change brings all of them back.
	Removes bool
	// Deletes means that their rows go, and with them those of queries that have not ended.
	Deletes bool
	// RenamesPartition means that only recorded files would come along.
	RenamesPartition bool
	// Moves means that the directory gets another path, so a job that is still writing would miss the table.
	Moves bool
	// Abandons leaves the directory and its files to the user once the change is made.
	Abandons bool
	Write    Write
	// Message describes the commit if Write does not, and no file has changed.
	Message string
}

// RemovesAll reports whether all of the table's files go.
func (c Change) RemovesAll() bool {
	return c.Removes && !c.Moves && slices.Equal(c.Folders, Everything)
}

// Apply commits a change to a table at the head of a branch, and brings the directory in line with it.
func (m *Manager) Apply(ctx context.Context, caller catalog.Caller, table *hivetable.Table, change Change) error {
	return m.hold(ctx, caller, table.Reader, table.Entry.ID, func(ctx context.Context, c *Checkout) error {
		wasGone, err := c.forgetIfGone(ctx, change)
		if err != nil {
			return err
		}
		// Where no engine has had the directory, there is nothing to record or to remove.
		if wasGone || c.Dir == nil && change.Removes && !change.Abandons {
			_, err := c.Catalog.Write(ctx, c.caller, c.Place.Revision, change.Write)
			return err
		}
		if err := c.follow(ctx, false); err != nil {
			return err
		}
		if c.Table == nil {
			return catalog.ErrMissing(catalog.Table, table.Entry.Name)
		}
		if change.Moves && !c.Dir.KeepsPath {
			if err := c.checkMove(ctx); err != nil {
				return err
			}
		}
		request := recording{
			folders: change.Folders, write: change.Write, message: change.Message, reports: change.Reports,
		}
		var held []hivetable.File
		if change.Removes {
			before, err := c.record(ctx, recording{folders: change.Folders, beforeDrop: !change.Moves})
			if err != nil {
				return err
			}
			held, request.folders = before.held, nil
		}
		if len(held) > 0 && change.RenamesPartition {
			return errQueryRunning(c.Dir.Path)
		}
		if change.Abandons {
			return c.abandon(ctx, change.Write)
		}
		if _, err := c.record(ctx, request); err != nil {
			return err
		}
		if change.Deletes {
			err = c.setAside(ctx, held) // or a new partition of that name would take them in
		}
		if err == nil {
			err = c.readHead(ctx)
		}
		if err == nil {
			_, err = c.leaveOldPath(ctx, false)
		}
		if err != nil {
			c.Logger.Warn("an old working directory is not yet removed",
				"table", table.Entry.Name.String(), "error", err)
		}
		return nil
	})
}

// forgetIfGone lets a table whose directory is gone be dropped or truncated, as it was last recorded.
func (c *Checkout) forgetIfGone(ctx context.Context, change Change) (bool, error) {
	if c.Dir == nil || c.Dir.KeepsPath || !change.RemovesAll() {
		return false, nil
	}
	gone, err := c.isGone(ctx, c.Dir)
	if !gone {
		return false, err
	}
	return true, c.forget(ctx)
}

// abandon forgets the directory first: were that left for later, a crash would let Tarn clear it.
func (c *Checkout) abandon(ctx context.Context, write Write) error {
	dir := *c.Dir
	known, err := c.DB.DirectoryFiles(ctx, dir.ID, Everything)
	if err != nil {
		return err
	}
	if err := c.leaveFiles(ctx); err != nil {
		return err
	}
	_, err = c.Catalog.Write(ctx, c.caller, c.Place.Revision, write)
	if !IsRefusal(err) {
		return err
	}
	if err := c.claim(ctx, dir.Path, dir.KeepsPath); err != nil {
		return err
	}
	dir.ID = c.Dir.ID
	return errors.Join(err, c.DB.SaveDirectory(ctx, c.lock, dir, known))
}

// Create commits a new table, with the files that an engine has already written to its directory at path.
func (m *Manager) Create(
	ctx context.Context, caller catalog.Caller, table *hivetable.Table, path string, write Write,
) error {
	if err := m.freeForNewTable(ctx, caller, table.Reader, path); err != nil {
		return err
	}
	if err := m.checkNoIceberg(ctx, path); err != nil {
		return err
	}
	return m.hold(ctx, caller, table.Reader, table.Entry.ID, func(ctx context.Context, c *Checkout) error {
		if err := c.claim(ctx, path, false); err != nil {
			return err
		}
		if err := c.CheckNoLeftovers(ctx, path); err != nil {
			return errors.Join(err, c.forget(ctx))
		}
		return c.forgetIfRefused(ctx, c.commitFirst(ctx, table, write))
	})
}

// commitFirst commits the files of a table that has none recorded yet.
func (c *Checkout) commitFirst(ctx context.Context, table *hivetable.Table, write Write) (err error) {
	for range Attempts {
		_, err = c.commit(ctx, table, recording{folders: Everything, write: write})
		if !errors.Is(err, ErrMoved) {
			break
		}
	}
	return err
}

// forgetIfRefused gives up a new claim, unless its commit may have landed.
func (c *Checkout) forgetIfRefused(ctx context.Context, err error) error {
	if IsRefusal(err) {
		return errors.Join(err, c.forget(ctx))
	}
	return err
}

// CheckAvailable refuses a name whose directory could not take a table's files.
func (m *Manager) CheckAvailable(
	ctx context.Context, caller catalog.Caller, reader *catalog.Reader, name catalog.Name,
) error {
	path, err := m.TablePath(ctx, reader, name)
	if err == nil {
		err = m.FreeName(ctx, caller, reader, name)
	}
	if err == nil {
		err = m.checkFree(ctx, path)
	}
	if _, taken := errors.AsType[pathTaken](err); taken {
		return catalog.Errorf(catalog.AlreadyExists, "%w", err)
	}
	return err
}

// checkMove refuses to give a directory another path while a job writes to it, or if that copies too much.
func (c *Checkout) checkMove(ctx context.Context) error {
	found, err := c.Scan(ctx, c.Dir, Everything)
	if err != nil {
		return err
	}
	running, err := c.findQueries(ctx, c.Table, found, nil)
	if err != nil {
		return err
	}
	if len(found.Busy) > 0 {
		return errBusy(c.Dir.Path)
	}
	if len(running.busy()) > 0 && !c.hasLog(c.Table) {
		return errQueryRunning(c.Dir.Path)
	}
	name := c.Table.Entry.Name.String()
	return c.checkSize(found.bytes(), "renaming "+name,
		"In shared mode, which `tarn table share "+name+"` gives it, a rename moves no file")
}

func errQueryRunning(path string) error {
	return conflict("a Trino query seems to be writing to %s: "+
		"wait for it or, if it has ended, run `tarn commit --force`", path)
}

func errBusy(path string) error {
	return conflict("a job seems to be writing to %s: wait for it or, if it has died, remove its staging files", path)
}

// RecordTruncation records a partition's folder if an engine has emptied it, ahead of a write. Otherwise the
// first file of a Trino append would look like an overwrite that has ended. It refuses if the caller may not
// write the table, or the folder cannot be recorded now.
func (m *Manager) RecordTruncation(
	ctx context.Context, caller catalog.Caller, table *hivetable.Table, folder string,
) error {
	p := placeOf(table.Reader.Version)
	if !p.IsBranch || m.hasLog(table) || folder == "" {
		return nil
	}
	dir, err := m.directoryOf(ctx, p, table.Entry.ID)
	if dir == nil || err != nil {
		return err
	}
	found, err := m.Scan(ctx, dir, []string{folder})
	if err != nil || len(found.emptiedFolders(table)) == 0 {
		return err
	}
	permit, err := m.Catalog.PermitFor(ctx, caller, table.Reader.Ref.Name)
	if err != nil {
		return err
	}
	if err := permit.CheckWrite(catalog.Table, table.Entry.Name); err != nil {
		return err
	}
	return m.hold(ctx, caller, table.Reader, table.Entry.ID, func(ctx context.Context, c *Checkout) error {
		if c.Dir == nil || c.Table == nil {
			return nil
		}
		// Spark empties a partition before it overwrites it, and stages the new files further up.
		whole, err := c.Scan(ctx, c.Dir, Everything)
		if err != nil || whole.isStaging(folder) {
			return err
		}
		_, err = c.record(ctx, recording{folders: []string{folder}, unprompted: true, isIncidental: true})
		return err
	})
}
