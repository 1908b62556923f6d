package hive

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/versioning"
)

// Shared files that a branch wrote stay in its folders, and are main's once they are merged. If the branch
// then drops their table or partition, a new one of that name would get the same folder.

// checkTableUnmerged refuses a new table on a branch, in a folder that main's table of that name has.
func (s TableChanges) checkTableUnmerged(ctx context.Context, created *hivetable.Table) error {
	if created.IsView() || workdir.IsMain(created.Reader.Version) {
		return nil
	}
	location, err := s.newPathOf(ctx, created)
	if err != nil || !s.dirs.IsOwn(location) {
		return err
	}
	main, err := s.catalog.Read(ctx, catalog.Server, versioning.Revision{})
	if err != nil {
		return err
	}
	entry, err := main.Find(ctx, created.Entry.Name)
	if entry == nil {
		return err
	}
	merged, err := hivetable.Of(main, entry)
	if err == nil && hivetable.SameLocation(hivetable.DataLocation(&merged.Table), location) {
		err = catalog.Errorf(catalog.Invalid, "the directory %s holds the shared files of %s on main: choose another name or location", location, entry.Name)
	}
	return err
}

// checkPartitionsUnmerged refuses partitions that main has in the revision's folder for new ones.
func (s Partitions) checkPartitionsUnmerged(ctx context.Context, table *hivetable.Table, st standing, p PartitionQuery) error {
	if st.onMain == nil || st.unguarded {
		return nil
	}
	for part, err := range selected(ctx, st.onMain, p) {
		if err != nil {
			return err
		}
		merged, err := hivetable.DecodePartition(part.Value)
		if err != nil {
			return err
		}
		if files.Contains(s.dirs.SharedPath(table.Reader.Version, table.Entry.ID), merged.Location) {
			return refuseShared(table, "main reads the partition from the folder that it would get here")
		}
	}
	return nil
}
