package workdir

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// A statement that empties a partition leaves its folder, or drops it in the metastore. The exception is
// Spark's overwrite with no rows, of which the only sign is a new _SUCCESS file in the table's directory.

// checkPartitionsPresent refuses a directory in which the folder of a partition was wiped.
func (m *Manager) checkPartitionsPresent(
	ctx context.Context, dir *postgres.Directory, table *hivetable.Table, found *Scan,
) error {
	gone, err := m.gonePartitions(ctx, dir, table, found)
	if len(gone) == 0 || err != nil {
		return err
	}
	lastJob, err := m.lastSparkJob(ctx, dir, table)
	if err != nil || lastJob != 0 && lastJob != dir.RecordedJob {
		return err
	}
	return errGone(dir.Path+"/"+gone[0], placeOf(table.Reader.Version), table)
}

// gonePartitions returns the folders of partitions that had files, and of which nothing is left.
func (m *Manager) gonePartitions(
	ctx context.Context, dir *postgres.Directory, table *hivetable.Table, found *Scan,
) (folders []string, err error) {
	for _, folder := range found.emptiedFolders(table) {
		if found.isStaging(folder) {
			continue
		}
		gone, err := m.isPartitionGone(ctx, dir, table, folder)
		if err != nil {
			return nil, err
		}
		if gone {
			folders = append(folders, folder)
		}
	}
	return folders, nil
}

func (m *Manager) isPartitionGone(
	ctx context.Context, dir *postgres.Directory, table *hivetable.Table, folder string,
) (bool, error) {
	key, isNamed := table.KeyOfFolder(folder)
	if !isNamed {
		return false, nil
	}
	partition, err := table.Partition(ctx, key)
	if table.FolderOf(key, partition) != folder || err != nil {
		return false, err
	}
	present, err := m.Files.Exists(ctx, dir.Path+"/"+folder)
	return !present, err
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

// noteRecordedJob remembers that all of a Spark job is recorded, so that it explains no later loss.
func (m *Manager) noteRecordedJob(ctx context.Context, status Status) error {
	isWhole := status.Problem == nil && len(status.Busy) == 0
	if status.newJob == 0 || !isWhole {
		return nil
	}
	return m.DB.NoteRecordedJob(ctx, status.directory, status.newJob)
}
