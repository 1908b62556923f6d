package hive

import (
	"context"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/storage/files"
)

// The files of a shared table are not versioned: every revision reads the same ones, and an engine that
// overwrites them does so for all. They belong to the table's home, which is main or, until main has the
// table, the branch that made it. Elsewhere, whatever could write them is refused.

const (
	// filesParameter asks for a shared table with the value sharedFiles.
	filesParameter = "tarn.files"
	sharedFiles    = "shared"
	// unguardedParameter lifts the refusals. Set on main, it holds on every revision.
	unguardedParameter = "tarn.files.unguarded"
)

func isTrue(value string) bool { return strings.EqualFold(value, "true") }

// sharing says what a revision may do with the files of a table that are not in a working directory.
type sharing struct {
	isHome, unguarded bool
	// onMain is main's version of the table, if it has one and is not the revision itself.
	onMain *hivetable.Table
}

func (s *core) sharingOf(ctx context.Context, table *hivetable.Table) (state sharing, err error) {
	if workdir.IsMain(table.Reader.Version) {
		return sharing{isHome: true}, nil
	}
	main, err := s.main(ctx)
	if err != nil {
		return state, err
	}
	state.unguarded = isTrue(table.Parameters[unguardedParameter])
	entry, err := main.ByID(ctx, table.Entry.ID)
	if entry == nil {
		state.isHome = table.Home != "" && table.Home == homeAt(table.Reader)
		return state, err
	}
	state.onMain, err = hivetable.Of(main, entry)
	state.unguarded = state.unguarded || isTrue(state.onMain.Parameters[unguardedParameter])
	return state, err
}

// homeAt returns the Home of a table that is made at a version.
func homeAt(reader *catalog.Reader) string {
	if !isBranch(reader) || workdir.IsMain(reader.Version) {
		return ""
	}
	return reader.Ref.Name
}

// sharedRoot returns the directory that a revision gives out for a shared table. Away from home that is
// a directory of its own, so that new partitions land there.
func (s *core) sharedRoot(ctx context.Context, table *hivetable.Table) (string, error) {
	location := table.Location()
	state, err := s.sharingOf(ctx, table)
	switch {
	case err != nil || state.isHome || location == "":
		return location, err
	case hivetable.AsksForPartitions(&table.Table):
		return s.dirs.SharedPath(table.Reader.Version, table.Entry.ID), nil
	case state.unguarded:
		return location, nil
	}
	return "", refuseShared(table, "an engine could change them without a word to Tarn")
}

// checkOwnPartition refuses a partition whose files are not the revision's to write.
func (s *core) checkOwnPartition(
	ctx context.Context, table *hivetable.Table, sharing func() (sharing, error), p *foundPartition,
) error {
	if p.stored.Location == "" {
		return nil
	}
	state, err := sharing()
	if err != nil || state.isHome || state.unguarded {
		return err
	}
	own := files.Contains(s.dirs.SharedPath(table.Reader.Version, table.Entry.ID), p.stored.Location)
	if own && state.onMain != nil {
		merged, err := state.onMain.Partition(ctx, p.key)
		if err != nil {
			return err
		}
		own = merged == nil || merged.Location != p.stored.Location
	}
	if own {
		return nil
	}
	return refuseShared(table, "engines ask for a partition in this way before they write it. A statement that names "+
		"a new partition, with all of its values, can write it")
}

func refuseShared(table *hivetable.Table, reason string) error {
	return catalog.Errorf(catalog.Forbidden, "%s has files that are shared with other revisions, and %s. "+
		"Use it on its home branch or, to accept that a write here changes every revision, set the table property "+
		"%s=true there. `tarn table adopt` gives each branch files of its own",
		table.Entry.Name, reason, unguardedParameter)
}

// A metastore deletes the files of a managed table with it. Tarn deletes no shared file, and so must keep
// what is made later under the same name from taking them in. A drop goes on where Tarn may not list the files, as no
// new table could be put there.

// keepTable notes the folder of a table that is about to be dropped, if its files will stay.
func (s *core) keepTable(ctx context.Context, table *hivetable.Table) error {
	if table.Entry.Format != hivetable.FormatName || table.IsView() || table.IsIsolated() {
		return nil
	}
	return workdir.IgnoreRefusal(s.dirs.KeepDropped(ctx, table.Location()))
}

// keepPartitions is keepTable for the partitions of a managed table.
func (s Partitions) keepPartitions(ctx context.Context, table *hivetable.Table, keys []string) error {
	if !removesFiles(&table.Table) {
		return nil
	}
	for _, key := range keys {
		stored, err := table.Partition(ctx, key)
		if stored != nil && stored.Location != "" {
			err = workdir.IgnoreRefusal(s.dirs.KeepDropped(ctx, stored.Location))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkNoDroppedFiles refuses new partitions of a managed table, in folders that keepPartitions has noted.
func (s Partitions) checkNoDroppedFiles(ctx context.Context, table *hivetable.Table, all []sentPartition) error {
	var folders []string
	for _, p := range all {
		if p.old == nil && p.stored.Location != "" {
			folders = append(folders, p.stored.Location)
		}
	}
	if len(folders) == 0 || !removesFiles(&table.Table) {
		return nil
	}
	return s.dirs.CheckNoneKept(ctx, folders)
}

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
	main, err := s.main(ctx)
	if err != nil {
		return err
	}
	entry, err := main.Find(ctx, created.Entry.Name)
	if entry == nil {
		return err
	}
	merged, err := hivetable.Of(main, entry)
	if err == nil && hivetable.SameLocation(merged.Location(), location) {
		err = catalog.Invalidf("the directory %s holds the shared files of %s on main: choose another name or location",
			location, entry.Name)
	}
	return err
}

// checkPartitionsUnmerged refuses partitions that main has in the revision's folder for new ones.
func (s Partitions) checkPartitionsUnmerged(
	ctx context.Context, table *hivetable.Table, sharing func() (sharing, error), p PartitionQuery,
) error {
	state, err := sharing()
	if err != nil || state.onMain == nil || state.unguarded {
		return err
	}
	for part, err := range selected(ctx, state.onMain, p) {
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
