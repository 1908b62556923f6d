package hive

import (
	"context"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/versioning"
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

// standing is how a revision stands to the files of a table that are not in a working directory.
type standing struct {
	isHome, unguarded bool
	// onMain is main's version of the table, if it has one and is not the revision itself.
	onMain *hivetable.Table
}

func (s sharedTables) standingOf(ctx context.Context, table *hivetable.Table) (st standing, err error) {
	if workdir.IsMain(table.Reader.Version) {
		return standing{isHome: true}, nil
	}
	main, err := s.catalog.Read(ctx, catalog.Server, versioning.Revision{})
	if err != nil {
		return st, err
	}
	st.unguarded = isTrue(table.Parameters[unguardedParameter])
	entry, err := main.ByID(ctx, table.Entry.ID)
	if entry == nil {
		st.isHome = table.Home != "" && table.Home == homeAt(table.Reader)
		return st, err
	}
	st.onMain, err = hivetable.Of(main, entry)
	st.unguarded = st.unguarded || isTrue(st.onMain.Parameters[unguardedParameter])
	return st, err
}

// homeAt returns the Home of a table that is made at a version.
func homeAt(reader *catalog.Reader) string {
	if reader.Ref == nil || reader.Ref.Kind != versioning.Branch || workdir.IsMain(reader.Version) {
		return ""
	}
	return reader.Ref.Name
}

// sharedRoot returns the directory that a revision gives out for a shared table. Away from home that is
// a directory of its own, so that new partitions land there.
func (s sharedTables) sharedRoot(ctx context.Context, table *hivetable.Table) (string, error) {
	location := hivetable.DataLocation(&table.Table)
	st, err := s.standingOf(ctx, table)
	switch {
	case err != nil || st.isHome || location == "":
		return location, err
	case hivetable.AsksForPartitions(&table.Table):
		return s.dirs.SharedPath(table.Reader.Version, table.Entry.ID), nil
	case st.unguarded:
		return location, nil
	}
	return "", refuseShared(table, "an engine could change them without a word to Tarn")
}

// checkOwnPartition refuses a partition whose files are not the revision's to write.
func (s sharedTables) checkOwnPartition(ctx context.Context, table *hivetable.Table, standing func() (standing, error), key string, p *hivetable.Partition) error {
	if p.Location == "" {
		return nil
	}
	st, err := standing()
	if err != nil || st.isHome || st.unguarded {
		return err
	}
	own := files.Contains(s.dirs.SharedPath(table.Reader.Version, table.Entry.ID), p.Location)
	if own && st.onMain != nil {
		merged, err := st.onMain.Partition(ctx, key)
		if err != nil {
			return err
		}
		own = merged == nil || merged.Location != p.Location
	}
	if own {
		return nil
	}
	return refuseShared(table, "engines ask for a partition in this way before they write it. A statement that names a new partition, with all of its values, can write it")
}

func refuseShared(table *hivetable.Table, reason string) error {
	return catalog.Errorf(catalog.Forbidden,
		"%s has files that are shared with other revisions, and %s. Use it on its home branch or, to accept that a write here changes every revision, "+
			"set the table property %s=true there. `tarn table adopt` gives each branch files of its own", table.Entry.Name, reason, unguardedParameter)
}
