package workdir

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// checkRestored trusts a directory again after the database was restored from a backup, unless its files
// differ. The difference may be Tarn's own later work, such as a drop or half a merge.
func (c *checkout) checkRestored(ctx context.Context) error {
	if !c.force {
		found, err := c.scanUnrecorded(ctx, c.dir, c.table)
		if err != nil {
			return err
		}
		if len(found.changes) > 0 {
			return errRestored(c.dir, c.place, c.table)
		}
	}
	return c.trust(ctx)
}

// trust takes the stamp that is there, so that a copy of the database which only reads disturbs no other.
func (c *checkout) trust(ctx context.Context) error {
	stamp, err := c.newestStamp(ctx, c.dir.Path)
	if err != nil {
		return err
	}
	if err := c.db.ClearRestored(ctx, c.lock, c.dir.ID, stamp.Name); err != nil {
		return err
	}
	c.dir.Restored, c.dir.Stamp = false, stamp.Name
	return nil
}

// isRestored is checkStamp for one who does not hold the directory, and so may see its stamp being renewed.
func (m *Manager) isRestored(ctx context.Context, p place, dir *postgres.Directory) (bool, error) {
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

func errRestored(dir *postgres.Directory, p place, table *hivetable.Table) error {
	return catalog.Errorf(catalog.Conflict,
		"the files in %s are not those that this catalog knew: it was restored from a backup, "+
			"or another database uses its warehouse. %s", dir.Path, choices(p, table))
}
