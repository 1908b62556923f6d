package workdir

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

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

// checkPresent is checkNotGone, unless the directory is to be taken as it is.
func (c *Checkout) checkPresent(ctx context.Context) error {
	if c.force || c.Table == nil {
		return nil
	}
	return c.checkNotGone(ctx, c.Dir, c.Table)
}

func (m *Manager) checkNotGone(ctx context.Context, dir *postgres.Directory, table *hivetable.Table) error {
	if gone, err := m.isGone(ctx, dir); !gone {
		return err
	}
	return errGone(dir.Path, table)
}

func errGone(folder string, table *hivetable.Table) error {
	return conflict("the folder %s is gone. %s", folder, choices(table))
}

// choices names the two ways to repair a directory that Tarn does not trust.
func choices(table *hivetable.Table) string {
	return fmt.Sprintf("`tarn sync --on %[1]s --table %[2]s --discard` puts the recorded files back and sets others "+
		"aside, and `tarn commit --on %[1]s --table %[2]s --force` records the table as it is now",
		placeOf(table.Reader.Version).Revision, table.Entry.Name)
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

// A statement that empties a partition leaves its folder, or drops it in the metastore. The exception is
// Spark's overwrite with no rows, which names the partition beforehand, and leaves a new _SUCCESS file in the
// table's directory.

// NoteNamedPartition precedes a Spark statement that names a partition with all of its values.
func (m *Manager) NoteNamedPartition(ctx context.Context, table *hivetable.Table, folder string) error {
	dir, err := m.directoryOf(ctx, placeOf(table.Reader.Version), table.Entry.ID)
	if dir == nil || err != nil {
		return err
	}
	return m.DB.NoteNamedPartition(ctx, dir.ID, folder)
}

// checkPartitionsPresent refuses a directory in which the folder of a partition was wiped.
func (m *Manager) checkPartitionsPresent(ctx context.Context, table *hivetable.Table, found *Scan) error {
	gone, err := m.gonePartitions(ctx, table, found)
	if len(gone) == 0 || err != nil {
		return err
	}
	lastJob, err := m.lastSparkJob(ctx, found.dir, table)
	if err != nil {
		return err
	}
	named, err := m.DB.NamedPartitions(ctx, found.dir.ID)
	if err != nil {
		return err
	}
	hasNewJob := lastJob != 0 && lastJob != found.dir.RecordedJob
	for _, folder := range gone {
		if !hasNewJob || !slices.Contains(named, folder) {
			return errGone(found.dir.Path+"/"+folder, table)
		}
	}
	return nil
}

// gonePartitions returns the folders of partitions that had files, and of which nothing is left.
func (m *Manager) gonePartitions(ctx context.Context, table *hivetable.Table, found *Scan) (gone []string, err error) {
	for _, folder := range found.emptiedFolders(table) {
		key, isNamed := table.KeyOfFolder(folder)
		if !isNamed || found.isStaging(folder) {
			continue
		}
		partition, err := table.Partition(ctx, key)
		if err != nil {
			return nil, err
		}
		if table.FolderOf(key, partition) != folder {
			continue
		}
		present, err := m.Files.Exists(ctx, found.dir.Path+"/"+folder)
		if err != nil {
			return nil, err
		}
		if !present {
			gone = append(gone, folder)
		}
	}
	return gone, nil
}

// emptiedFolders returns those at the depth of partitions that have lost all their files, in order.
func (s *Scan) emptiedFolders(table *hivetable.Table) []string {
	emptied := map[string]bool{}
	for name, own := range s.Changes {
		if own.File.Stored == "" {
			emptied[table.UnitOf(name)] = true
		}
	}
	delete(emptied, "")
	if len(emptied) == 0 {
		return nil
	}
	for name := range s.Known {
		if s.Has(name) {
			delete(emptied, table.UnitOf(name))
		}
	}
	for name, own := range s.Changes {
		if own.IsNew {
			delete(emptied, table.UnitOf(name))
		}
	}
	return slices.Sorted(maps.Keys(emptied))
}

// lastSparkJob returns when a partitioned table's _SUCCESS was written, in Unix nanoseconds, or else 0.
func (m *Manager) lastSparkJob(ctx context.Context, dir *postgres.Directory, table *hivetable.Table) (int64, error) {
	if len(table.PartitionKeys) == 0 {
		return 0, nil
	}
	success, err := m.Files.Stat(ctx, dir.Path+"/_SUCCESS")
	if errors.Is(err, files.ErrNotFound) {
		return 0, nil
	}
	return success.Modified.UnixNano(), err
}
