package workdir

import (
	"context"
	"errors"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
)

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
	Write    func(context.Context, *catalog.Writer) error
	// Message describes the commit if Write does not, and no file has changed.
	Message string
}

// Apply commits a change to a table at the head of a branch, and brings the directory in line with it.
func (m *Manager) Apply(ctx context.Context, caller catalog.Caller, table *hivetable.Table, change Change) error {
	return m.hold(ctx, caller, placeOf(table.Reader.Version), table.Entry.ID, func(ctx context.Context, c *Checkout) error {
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
		} else if c.Table == nil {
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
		var held *Scan
		if change.Removes {
			before, err := c.record(ctx, recording{folders: change.Folders, beforeDrop: !change.Moves})
			if err != nil {
				return err
			}
			held, request.folders = before.held, nil
		}
		hasHeld := held != nil && len(held.Changes) > 0
		if hasHeld && change.RenamesPartition {
			return errQueryRunning(c.Dir.Path)
		}
		if change.Abandons {
			return c.abandon(ctx, change.Write)
		}
		if _, err := c.record(ctx, request); err != nil {
			return err
		}
		if hasHeld && change.Deletes {
			err = c.setAside(ctx, held) // or a new partition of that name would take them in
		}
		if err == nil {
			err = c.readHead(ctx)
		}
		if err == nil {
			_, err = c.leaveOldPath(ctx, false)
		}
		if err != nil {
			c.Logger.Warn("an old working directory is not yet removed", "table", table.Entry.Name.String(), "error", err)
		}
		return nil
	})
}

// forgetIfGone lets a table whose directory is gone be dropped or truncated, as it was last recorded.
func (c *Checkout) forgetIfGone(ctx context.Context, change Change) (bool, error) {
	if c.Dir == nil || c.Dir.KeepsPath || !change.Removes || change.Moves || !slices.Equal(change.Folders, Everything) {
		return false, nil
	}
	gone, err := c.isGone(ctx, c.Dir)
	if !gone {
		return false, err
	}
	return true, c.forget(ctx)
}

// abandon forgets the directory first: were that left for later, a crash would let Tarn clear it.
func (c *Checkout) abandon(ctx context.Context, write func(context.Context, *catalog.Writer) error) error {
	dir := *c.Dir
	known, err := c.DB.DirectoryFiles(ctx, dir.ID, Everything)
	if err != nil {
		return err
	}
	if err := c.leaveFiles(ctx); err != nil {
		return err
	}
	_, err = c.Catalog.Write(ctx, c.caller, c.Place.Revision, write)
	if err == nil || !catalog.KindOf(err).IsRefusal() {
		return err
	}
	if err := c.claim(ctx, dir.Path, dir.KeepsPath); err != nil {
		return err
	}
	dir.ID = c.Dir.ID
	return errors.Join(err, c.DB.SaveDirectory(ctx, c.lock, dir, known))
}

// Create commits a new table, with the files that an engine has already written to its directory at path.
func (m *Manager) Create(ctx context.Context, caller catalog.Caller, table *hivetable.Table, path string, write func(context.Context, *catalog.Writer) error) error {
	if changed, err := m.vacate(ctx, caller, placeOf(table.Reader.Version), path); err != nil {
		return err
	} else if changed {
		return errMovedOut(path)
	}
	if err := m.checkNoIceberg(ctx, path); err != nil {
		return err
	}
	return m.hold(ctx, caller, placeOf(table.Reader.Version), table.Entry.ID, func(ctx context.Context, c *Checkout) error {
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
func (c *Checkout) commitFirst(ctx context.Context, table *hivetable.Table, write func(context.Context, *catalog.Writer) error) (err error) {
	for range Attempts {
		if _, err = c.commit(ctx, table, recording{folders: Everything, write: write}); !errors.Is(err, ErrMoved) {
			break
		}
	}
	return err
}

// forgetIfRefused gives up a new claim, unless its commit may have landed.
func (c *Checkout) forgetIfRefused(ctx context.Context, err error) error {
	if err != nil && catalog.KindOf(err).IsRefusal() {
		return errors.Join(err, c.forget(ctx))
	}
	return err
}

// CheckVacant refuses a name whose directory could not take a table's files.
func (m *Manager) CheckVacant(ctx context.Context, caller catalog.Caller, reader *catalog.Reader, name catalog.Name) error {
	path, err := m.TablePath(ctx, reader, name)
	if err == nil {
		_, err = m.Vacate(ctx, caller, reader, name)
	}
	if err == nil {
		err = m.checkFree(ctx, path)
	}
	if _, taken := errors.AsType[pathTaken](err); taken {
		return catalog.Errorf(catalog.AlreadyExists, "%w", err)
	}
	return err
}
