package hive

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
)

// A metastore deletes the files of a managed table with it. Tarn deletes no shared file, and so must keep
// what is made later under the same name from taking them in.

// keepTable notes the folder of a table that is about to be dropped, if its files will stay.
func (s *core) keepTable(ctx context.Context, table *hivetable.Table) error {
	if table.Entry.Format != catalog.Hive || table.IsView() || table.IsIsolated() {
		return nil
	}
	return ignoreRefusal(s.dirs.KeepDropped(ctx, hivetable.DataLocation(&table.Table)))
}

// keepPartitions is keepTable for the partitions of a managed table.
func (s Partitions) keepPartitions(ctx context.Context, table *hivetable.Table, keys []string) error {
	if !removesFiles(&table.Table) {
		return nil
	}
	for _, key := range keys {
		stored, err := table.Partition(ctx, key)
		if stored != nil && stored.Location != "" {
			err = ignoreRefusal(s.dirs.KeepDropped(ctx, stored.Location))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ignoreRefusal lets a drop go on where Tarn may not list the files. No new table could be put there.
func ignoreRefusal(err error) error {
	if err != nil && catalog.KindOf(err).IsRefusal() {
		return nil
	}
	return err
}

// checkNoDroppedFiles refuses new partitions of a managed table, in folders that keepPartitions has noted.
func (s Partitions) checkNoDroppedFiles(ctx context.Context, table *hivetable.Table, all []placed) error {
	if !removesFiles(&table.Table) {
		return nil
	}
	var folders []string
	for _, p := range all {
		if p.stored.Location == "" {
			continue
		}
		existing, err := table.Partition(ctx, p.key)
		if err != nil {
			return err
		}
		if existing == nil {
			folders = append(folders, p.stored.Location)
		}
	}
	if len(folders) == 0 {
		return nil
	}
	return s.dirs.CheckNoneKept(ctx, folders)
}
