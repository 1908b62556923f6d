package workdir

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// checkRestored trusts a directory again after the database was restored from a backup, unless its files
// differ. The difference may be Tarn's own later work, such as a drop or half a merge.
func (c *Checkout) checkRestored(ctx context.Context) error {
	if !c.force {
		found, err := c.scanUnrecorded(ctx, c.Dir, c.Table)
		if err != nil {
			return err
		}
		if len(found.Changes) > 0 {
			return errRestored(c.Dir, c.Place, c.Table)
		}
	}
	return c.trust(ctx)
}

// trust takes the stamp that is there, so that a copy of the database which only reads disturbs no other.
func (c *Checkout) trust(ctx context.Context) error {
	stamp, err := c.newestStamp(ctx, c.Dir.Path)
	if err != nil {
		return err
	}
	if err := c.DB.ClearRestored(ctx, c.lock, c.Dir.ID, stamp.Name); err != nil {
		return err
	}
	c.Dir.Restored, c.Dir.Stamp = false, stamp.Name
	return nil
}

// isRestored is checkStamp for one who does not hold the directory, and so may see its stamp being renewed.
func (m *Manager) isRestored(ctx context.Context, p Place, dir *postgres.Directory) (bool, error) {
	if dir.Restored {
		return true, nil
	}
	isOwn, err := m.hasOwnStamp(ctx, dir)
	if isOwn || err != nil {
		return false, err
	}
	now, err := m.directoryOf(ctx, p, dir.TableID)
	return now != nil && now.Stamp == dir.Stamp, err
}

func errRestored(dir *postgres.Directory, p Place, table *hivetable.Table) error {
	return catalog.Errorf(catalog.Conflict,
		"the files in %s are not those that this catalog knew: it was restored from a backup, "+
			"or another database uses its warehouse. %s", dir.Path, choices(p, table))
}
