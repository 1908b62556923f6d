package hive

import (
	"context"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/versioning"
)

// A tag promises fixed rows, but a write on main changes a shared table's files for it too. Tarn cannot
// bring the old ones back, so it refuses the folders that have newer files than the tag.

const parallelListings = 16

func isTag(reader *catalog.Reader) bool {
	return reader.Ref != nil && reader.Ref.Kind == versioning.Tag
}

// CheckTagged refuses a tag if any of some tables has shared files that were written after it was made.
func (s *Service) CheckTagged(ctx context.Context, caller catalog.Caller, revision versioning.Revision, ids ...string) error {
	reader, err := s.catalog.Read(ctx, caller, revision)
	if err != nil || !isTag(reader) {
		return err
	}
	for _, id := range ids {
		entry, err := reader.ByID(ctx, id)
		if err != nil {
			return err
		}
		table, err := hivetable.Of(reader, entry)
		if err != nil {
			return err
		}
		var folders []string
		for folder, err := range table.SharedLocations(ctx) {
			if err != nil {
				return err
			}
			folders = append(folders, folder)
		}
		if !table.IsIsolated() && len(table.PartitionKeys) > 0 {
			folders = folders[1:] // the table's own also has the partitions that came later
		}
		if err := s.checkTaggedFolders(ctx, table, folders); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) checkTaggedFolders(ctx context.Context, table *hivetable.Table, folders []string) error {
	if len(folders) == 0 || !isTag(table.Reader) {
		return nil
	}
	st, err := s.standingOf(ctx, table)
	if err != nil || st.unguarded {
		return err
	}
	asOf, err := s.timeOfTag(ctx, table.Reader)
	if err != nil {
		return err
	}
	group, ctx := parallel.New(ctx, parallelListings)
	for _, folder := range folders {
		group.Go(func() error { return s.checkTaggedFolder(ctx, table, folder, asOf) })
	}
	return group.Wait()
}

// timeOfTag returns when a tag was made if it named main's head then, and else the time of its commit.
func (s *Service) timeOfTag(ctx context.Context, tag *catalog.Reader) (time.Time, error) {
	made := tag.Ref.CreatedAt
	mainThen, err := versioning.ParseRevision(versioning.DefaultBranch + "@{" + made.UTC().Format(time.RFC3339Nano) + "}")
	if err != nil {
		return made, err
	}
	head, err := s.catalog.Read(ctx, catalog.Server, mainThen)
	switch {
	case err != nil && !catalog.KindOf(err).IsRefusal():
		return made, err
	case err == nil && head.Commit.ID == tag.Commit.ID:
		return made, nil
	}
	return tag.Commit.Time, nil
}

func (s *Service) checkTaggedFolder(ctx context.Context, table *hivetable.Table, folder string, asOf time.Time) error {
	tag := table.Reader.Ref
	for file, err := range s.files.List(ctx, folder) {
		if err != nil && catalog.KindOf(err).IsRefusal() {
			return nil // the server may not look there
		}
		if err != nil {
			return err
		}
		isHidden := strings.Contains("/"+file.Name, "/_") || strings.Contains("/"+file.Name, "/.")
		if !isHidden && file.Modified.After(asOf) {
			return catalog.Errorf(catalog.Conflict,
				"%[1]s no longer has the rows of the tag %[2]s: its files are shared with main, and %[3]s in %[4]s "+
					"is newer. Read main or, to accept that, set the table property %[5]s=true there. "+
					"After `tarn table adopt %[1]s`, new tags keep their rows",
				table.Entry.Name, tag.Name, file.Name, folder, unguardedParameter)
		}
	}
	return nil
}
