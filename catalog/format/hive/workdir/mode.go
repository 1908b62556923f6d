package workdir

import (
	"context"
	"errors"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// A table that changes between shared and isolated keeps its directory on main. Its path is fixed from then
// on, because the revisions before or after the change read it as a shared table's.

// Adopt commits a shared table's change to isolated, with the files that are in its directory at path.
func (m *Manager) Adopt(
	ctx context.Context, caller catalog.Caller, isolated *hivetable.Table, path string, anySize bool, write Write,
) error {
	if err := m.checkNoIceberg(ctx, path); err != nil {
		return err
	}
	return m.hold(ctx, caller, isolated.Reader, isolated.Entry.ID, func(ctx context.Context, c *Checkout) error {
		if c.Table != nil {
			return conflict("%s was adopted meanwhile", isolated.Entry.Name)
		}
		c.anySize, c.publishes = anySize, true
		if err := c.claimFixedPath(ctx, path); err != nil {
			return err
		}
		found, err := c.Scan(ctx, c.Dir, Everything)
		if err == nil && len(found.Busy) > 0 {
			err = errBusy(path)
		} else if err == nil {
			err = c.checkSize(found.bytes(), "adopting "+isolated.Entry.Name.String(),
				"Add --any-size to copy them anyway, or leave it in shared mode")
		}
		if err == nil {
			err = c.commitFirst(ctx, isolated, write)
		}
		return c.forgetIfRefused(ctx, err)
	})
}

// claimFixedPath keeps the claim of an adoption that was cut short, so that its copies are not made again.
func (c *Checkout) claimFixedPath(ctx context.Context, path string) error {
	if c.Dir != nil && c.Dir.KeepsPath && c.Dir.Path == path && c.Dir.CheckedOut == nil && !c.Dir.WasShared {
		return nil
	}
	if _, err := c.leaveOldPath(ctx, false); err != nil {
		return err
	} else if c.Dir != nil {
		if err := c.forget(ctx); err != nil {
			return err
		}
	}
	err := c.claim(ctx, path, true)
	// Making the other table give way could remove this one's files.
	if _, taken := errors.AsType[pathTaken](err); taken {
		return catalog.Invalidf("%s overlaps another table's files: %v", path, err)
	}
	return err
}

// Share records an isolated table, and then commits its change to shared. write is given the directory's path.
func (m *Manager) Share(
	ctx context.Context, caller catalog.Caller, table *hivetable.Table, write func(path string) Write,
) error {
	return m.hold(ctx, caller, table.Reader, table.Entry.ID, func(ctx context.Context, c *Checkout) error {
		if c.Table == nil {
			return conflict("%s was dropped or shared meanwhile", table.Entry.Name)
		}
		if c.Dir == nil || !c.Dir.WasShared {
			if err := c.follow(ctx, false); err != nil {
				return err
			}
			// What Tarn cannot read, or may not record, is not lost: the files stay where they are.
			_, err := c.record(ctx, recording{folders: Everything, unprompted: true, isIncidental: true})
			if err != nil && catalog.KindOf(err) != catalog.Invalid && !errors.Is(err, catalog.ErrProtected) {
				return err
			}
		}
		before := *c.Dir
		if err := c.setPathMode(ctx, true, true); err != nil {
			return err
		}
		_, err := c.Catalog.Amend(ctx, c.caller, c.Place.Revision, func(ctx context.Context, w *catalog.Writer) error {
			if err := c.checkUnmoved(ctx, w); err != nil {
				return err
			}
			return write(c.Dir.Path)(ctx, w)
		})
		if errors.Is(err, ErrMoved) || IsRefusal(err) {
			return errors.Join(err, c.setPathMode(ctx, before.KeepsPath, before.WasShared))
		}
		return err
	})
}

func (c *Checkout) setPathMode(ctx context.Context, keepsPath, wasShared bool) error {
	c.Dir.KeepsPath, c.Dir.WasShared = keepsPath, wasShared
	return c.Save(ctx, nil)
}

// Reserve keeps new tables out of the directory of a shared one that is about to lose the name that goes with it.
func (m *Manager) Reserve(ctx context.Context, table *hivetable.Table) error {
	path, err := m.TablePath(ctx, table.Reader, table.Entry.Name)
	if err != nil || !hivetable.SameLocation(path, hivetable.DataLocation(&table.Table)) {
		return err
	}
	place := PlaceOf(table.Reader.Version)
	reserved := postgres.Directory{Place: place, TableID: table.Entry.ID, Path: path, KeepsPath: true}
	_, err = m.DB.AddDirectory(ctx, reserved)
	if errors.Is(err, postgres.ErrExists) {
		return nil
	}
	return err
}

// syncFixedPaths runs before a branch moves, which could change the mode of a table again. A directory
// whose table is about to be shared must hold its rows by then, and one whose table is about to be
// isolated must not pass what was written meanwhile for that version's.
func (m *Manager) syncFixedPaths(
	ctx context.Context, caller catalog.Caller, branch *catalog.Reader, dirs []postgres.Directory,
) error {
	for _, dir := range dirs {
		if !dir.KeepsPath || dir.WasShared {
			continue
		}
		table, err := hivetable.Isolated(ctx, branch, dir.TableID)
		if err != nil {
			return err
		}
		if table == nil && dir.CheckedOut == nil || table != nil && IsAt(&dir, table) {
			continue
		}
		err = m.hold(ctx, caller, branch, dir.TableID, func(ctx context.Context, c *Checkout) error {
			switch {
			case c.Dir == nil:
				return nil
			case c.Table == nil:
				return c.setPathMode(ctx, true, true)
			}
			return c.follow(ctx, false)
		})
		if IgnoreRefusal(err) != nil { // recording reports a collision
			return err
		}
	}
	return nil
}

// isolateAgain is update for a table that a merge or an undo has made isolated again.
func (c *Checkout) isolateAgain(ctx context.Context, discard bool) error {
	found, err := c.scanUnrecorded(ctx, c.Dir, c.Table)
	if err != nil {
		return err
	}
	if len(found.Changes) > 0 && !discard {
		return conflict("the files in %s have changed while %s was shared, and it is isolated again. "+
			"`tarn sync --table %[2]s --discard` gives it the recorded rows and sets the rest aside. "+
			"To keep the files as they are, run `tarn table share %[2]s` and then `tarn table adopt %[2]s`",
			c.Dir.Path, c.Table.Entry.Name)
	}
	c.Dir.WasShared = false
	if err := c.update(ctx, nil, discard); err != nil {
		return err
	}
	return c.setPathMode(ctx, c.Dir.KeepsPath, false)
}
