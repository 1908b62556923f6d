package hive

import (
	"context"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/versioning"
)

// A tag or commit promises fixed rows, but a write on main changes a shared table's files for it too. Tarn
// cannot bring the old ones back, so it refuses the folders that have changed since.

func isFixed(reader *catalog.Reader) bool {
	return reader.Ref == nil || reader.Ref.Kind == versioning.Tag
}

// CheckTagged refuses a table at a tag or commit if it has shared files that were written after that.
func (d directories) CheckTagged(ctx context.Context, revision versioning.Revision, version format.Version) error {
	if !isFixed(version.Reader) || version.Entry.Format != hivetable.FormatName {
		return nil
	}
	table, err := hivetable.Of(version.Reader, version.Entry)
	if err != nil {
		return err
	}
	var folders []sharedFolder
	// The own folder of a table with partitions also has those that came later.
	if len(table.PartitionKeys) == 0 && !table.IsIsolated() {
		folders = append(folders, sharedFolderOf(table, "", table.Location(), table.Parameters))
	}
	err = eachPartition(ctx, table, PartitionQuery{}, "", func(p *foundPartition) error {
		if p.stored.Location != "" {
			folders = append(folders, sharedFolderOf(table, p.key, p.stored.Location, p.stored.Parameters))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return d.core.checkTaggedFolders(ctx, revision, table, folders)
}

func (s *core) checkTaggedFolders(
	ctx context.Context, revision versioning.Revision, table *hivetable.Table, folders []sharedFolder,
) error {
	if len(folders) == 0 {
		return nil
	}
	state, err := s.sharingOf(ctx, table)
	if err != nil || state.unguarded {
		return err
	}
	asOf, hasTime := revision.Time(time.Now())
	name := revision.String()
	switch {
	case table.Reader.Ref != nil:
		name = "the tag " + table.Reader.Ref.Name
		asOf, err = s.timeOfTag(ctx, table.Reader)
	case !hasTime:
		asOf = table.Reader.Commit.Time
		var isCurrent bool
		isCurrent, err = s.isCurrent(ctx, table.Reader.Commit)
		if isCurrent {
			return nil
		}
	}
	if err != nil {
		return err
	}
	change, err := s.changeSince(ctx, folders, asOf)
	if change == "" {
		return err
	}
	return catalog.Errorf(catalog.Conflict,
		"%[1]s no longer has the rows of %[2]s: its files are shared with main, and %[3]s. "+
			"Read main or, to accept that, set the table property %[4]s=true there. "+
			"After `tarn table adopt %[1]s`, new tags and commits keep their rows",
		table.Entry.Name, name, change, unguardedParameter)
}

// isCurrent reports whether a commit stands for a branch as it is now, which is how checks read one: it is
// the head, or a merge onto the head that has not landed.
func (s *core) isCurrent(ctx context.Context, commit *versioning.Commit) (bool, error) {
	var heads []versioning.CommitID
	for branch, err := range s.catalog.Refs(ctx, catalog.Server, versioning.Branch, "") {
		if err != nil {
			return false, err
		}
		if branch.Head == commit.ID {
			return true, nil
		}
		heads = append(heads, branch.Head)
	}
	isMerge := len(commit.Parents) > 1 || commit.Squashed != versioning.CommitID{}
	if !isMerge || !slices.Contains(heads, commit.Parents[0]) {
		return false, nil
	}
	for _, head := range heads {
		hasLanded, err := s.catalog.InLog(ctx, head, commit)
		if hasLanded || err != nil {
			return false, err
		}
	}
	return true, nil
}

// timeOfTag returns when a tag was made if it named main's head then, and else the time of its commit.
func (s *core) timeOfTag(ctx context.Context, tag *catalog.Reader) (time.Time, error) {
	made := tag.Ref.CreatedAt
	when := made.UTC().Format(time.RFC3339Nano)
	mainThen, err := versioning.ParseRevision(versioning.DefaultBranch + "@{" + when + "}")
	if err != nil {
		return made, err
	}
	head, err := s.catalog.Read(ctx, catalog.Server, mainThen)
	switch {
	case workdir.IgnoreRefusal(err) != nil:
		return made, err
	case err == nil && head.Commit.ID == tag.Commit.ID:
		return made, nil
	}
	return tag.Commit.Time, nil
}
