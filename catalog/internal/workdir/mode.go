package workdir

import (
	"context"
	"errors"
	"fmt"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/hivetable"
)

// A table that changes between shared and isolated keeps its directory on main. That is pinned from then
// on, because the revisions before or after the change read it as a shared table's.

// Adopt commits a shared table's change to isolated, with the files that are in its directory at path.
func (m *Manager) Adopt(ctx context.Context, isolated *hivetable.Table, path string, anySize bool, write func(context.Context, *catalog.Writer) error) error {
	if err := m.checkNoIceberg(ctx, path); err != nil {
		return err
	}
	return m.hold(ctx, placeOf(isolated.Reader.Version), isolated.Entry.ID, func(ctx context.Context, c *checkout) error {
		if c.anySize = anySize; c.table != nil {
			return catalog.Errorf(catalog.Conflict, "%s was adopted meanwhile", isolated.Entry.Name)
		}
		if err := c.claimPinned(ctx, path); err != nil {
			return err
		}
		found, err := c.scan(ctx, c.dir, everything)
		if err == nil && len(found.busy) > 0 {
			err = errBusy(path)
		} else if err == nil {
			err = c.checkSize(path, found.bytes(), fmt.Sprintf("adopting %s", isolated.Entry.Name), "Add --any-size to copy them anyway, or leave it in shared mode")
		}
		if err == nil {
			err = c.commitFirst(ctx, isolated, write)
		}
		return c.forgetIfRefused(ctx, err)
	})
}

// claimPinned keeps the claim of an adoption that was cut short, so that its copies are not made again.
func (c *checkout) claimPinned(ctx context.Context, path string) error {
	if c.dir != nil && c.dir.Pinned && c.dir.Path == path && c.dir.Settled == nil {
		return nil
	}
	if _, err := c.leaveOldPath(ctx, false); err != nil {
		return err
	}
	err := c.claim(ctx, path, true)
	// Making the other table give way could remove this one's files.
	if _, taken := errors.AsType[pathTaken](err); taken {
		return catalog.Errorf(catalog.Invalid, "%s overlaps another table's files: %v", path, err)
	}
	return err
}

// Share records an isolated table, and then commits its change to shared. write is given the directory's path.
func (m *Manager) Share(ctx context.Context, table *hivetable.Table, write func(ctx context.Context, w *catalog.Writer, path string) error) error {
	return m.hold(ctx, placeOf(table.Reader.Version), table.Entry.ID, func(ctx context.Context, c *checkout) error {
		if err := c.follow(ctx, false); err != nil {
			return err
		} else if c.table == nil {
			return catalog.Errorf(catalog.Conflict, "%s was dropped or shared meanwhile", table.Entry.Name)
		}
		if _, err := c.record(Incidental(ctx), recording{folders: everything, unprompted: true}); err != nil {
			return err
		}
		wasPinned := c.dir.Pinned
		if err := c.pin(ctx, true); err != nil {
			return err
		}
		_, err := c.catalog.Write(ctx, c.place.revision, func(ctx context.Context, w *catalog.Writer) error {
			if err := c.checkUnmoved(ctx, w); err != nil {
				return err
			}
			return write(ctx, w, c.dir.Path)
		})
		if err != nil && (errors.Is(err, errMoved) || catalog.KindOf(err).IsRefusal()) {
			return errors.Join(err, c.pin(ctx, wasPinned))
		}
		return err
	})
}

func (c *checkout) pin(ctx context.Context, pinned bool) error {
	c.dir.Pinned = pinned
	return c.db.SaveDirectory(ctx, c.lock, *c.dir, nil)
}
