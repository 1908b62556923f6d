package workdir

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// An engine that empties a table leaves its folder: Trino deletes only the files, and Spark makes the
// folder again. In an object store the folder is a marker, which goes with everything else when a prefix
// is wiped. So a directory of which nothing is left was not emptied by a statement.

// isGone reports whether nothing is left of a directory that should hold files.
func (m *Manager) isGone(ctx context.Context, dir *postgres.Directory) (bool, error) {
	present, err := m.Files.Exists(ctx, dir.Path)
	if present || err != nil {
		return false, err
	}
	known, err := m.DB.DirectoryFiles(ctx, dir.ID, Everything)
	return slices.ContainsFunc(known, func(row postgres.DirectoryFile) bool { return !row.Pending }), err
}

// checkPresent refuses a directory that is gone.
func (c *Checkout) checkPresent(ctx context.Context) error {
	if c.force || c.Table == nil {
		return nil
	}
	gone, err := c.isGone(ctx, c.Dir)
	if gone {
		return errGone(c.Dir.Path, c.Place, c.Table)
	}
	return err
}

func errGone(folder string, p Place, table *hivetable.Table) error {
	return catalog.Errorf(catalog.Conflict, "the folder %s is gone. %s", folder, choices(p, table))
}

// choices names the two ways to settle a directory that Tarn does not trust.
func choices(p Place, table *hivetable.Table) string {
	return fmt.Sprintf("`tarn sync --on %[1]s --table %[2]s --discard` puts the recorded files back and sets others "+
		"aside, and `tarn commit --on %[1]s --table %[2]s --force` records the table as it is now",
		p.Revision, table.Entry.Name)
}

// keepFolder refuses a directory that is gone, and else gives it back a marker that Hadoop took, as it does
// when it overwrites. Without one, the next DELETE would look like a wipe.
func (c *Checkout) keepFolder(ctx context.Context) error {
	marked, err := c.Files.HasFolder(ctx, c.Dir.Path)
	if marked || err != nil {
		return err
	}
	if err := c.checkPresent(ctx); err != nil || files.IsLocal(c.Dir.Path) {
		return err
	}
	found, err := c.Scan(ctx, c.Dir, Everything)
	if err != nil {
		return err
	}
	if status := found.status(); status.Removed > 0 && status.Added+status.Rewritten == 0 {
		return nil // a wipe may be under way
	}
	return c.Files.MakeFolder(ctx, c.Dir.Path)
}
