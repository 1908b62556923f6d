package workdir

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/internal/hivetable"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// A statement that empties a partition leaves its folder, or drops it in the metastore. The exception is
// Spark's overwrite with no rows, of which the only sign is a new _SUCCESS file in the table's directory.

// gonePartitions returns the folders of the partitions that were wiped, in order.
func (m *Manager) gonePartitions(
	ctx context.Context, dir *postgres.Directory, table *hivetable.Table, found *scan,
) (gone []string, err error) {
	emptied := found.emptiedPartitions(table)
	if len(emptied) == 0 {
		return nil, nil
	}
	overwritten, err := m.hasSparkWritten(ctx, dir)
	if overwritten || err != nil {
		return nil, err
	}
	for _, folder := range emptied {
		present, err := m.files.Exists(ctx, dir.Path+"/"+folder)
		if err != nil {
			return nil, err
		}
		if !present {
			gone = append(gone, folder)
		}
	}
	return gone, nil
}

// emptiedPartitions returns the folders of the partitions that have lost all their files, in order.
func (s *scan) emptiedPartitions(table *hivetable.Table) []string {
	emptied := map[string]bool{}
	for name, own := range s.changes {
		if own.file.Stored == "" {
			emptied[table.UnitOf(name)] = true
		}
	}
	delete(emptied, "")
	if len(emptied) == 0 {
		return nil
	}
	for name := range s.known {
		if s.has(name) {
			delete(emptied, table.UnitOf(name))
		}
	}
	for name, own := range s.changes {
		if own.isNew {
			delete(emptied, table.UnitOf(name))
		}
	}
	return slices.Sorted(maps.Keys(emptied))
}

// hasSparkWritten reports whether a job has ended in a directory since Tarn last recorded or placed a file.
func (m *Manager) hasSparkWritten(ctx context.Context, dir *postgres.Directory) (bool, error) {
	success, err := m.files.Stat(ctx, dir.Path+"/_SUCCESS")
	if errors.Is(err, files.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	stamp, err := m.newestStamp(ctx, dir.Path)
	return success.Modified.After(stamp.Modified), err
}

// spareGonePartitions keeps wiped partitions as they were last recorded. An engine's call goes on, as it may
// be the drop that follows, and anything else is refused.
func (c *checkout) spareGonePartitions(ctx context.Context, table *hivetable.Table, found *scan, refuse bool) error {
	gone, err := c.gonePartitions(ctx, c.dir, table, found)
	if len(gone) == 0 {
		return err
	}
	if refuse {
		return errGone(c.dir.Path+"/"+gone[0], c.place, table)
	}
	maps.DeleteFunc(found.changes, func(name string, _ change) bool {
		_, isGone := slices.BinarySearch(gone, table.UnitOf(name))
		return isGone
	})
	return nil
}
