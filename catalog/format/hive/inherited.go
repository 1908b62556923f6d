package hive

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/files"
)

// InheritedWrites has a sentence for each table whose shared partitions were written under a branch since
// that was made. It lists only folders that an engine has asked to write.
func (s sharedTables) InheritedWrites(ctx context.Context, branch *catalog.Reader) (notes []string, err error) {
	if workdir.IsMain(branch.Version) {
		return nil, nil
	}
	ids, err := s.db.TablesWithSharedWrites(ctx, branch.Ref.CreatedAt)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		entry, err := branch.Whole().ByID(ctx, id)
		if err != nil {
			return nil, err
		}
		if entry == nil || entry.Format != catalog.Hive || !branch.CanRead(catalog.Table, entry.Name) {
			continue
		}
		table, err := hivetable.Of(branch, entry)
		if err != nil {
			return nil, err
		}
		change, err := s.inheritedChange(ctx, table)
		if err != nil {
			return nil, err
		}
		if change != "" {
			notes = append(notes, fmt.Sprintf("%s shares partitions with main, and since %s was made %s. "+
				"The branch reads them as they are now.", entry.Name, branch.Ref.Name, change))
		}
	}
	slices.Sort(notes)
	return notes, nil
}

// inheritedChange describes one write to a partition that a branch's table has inherited, or returns "".
func (s sharedTables) inheritedChange(ctx context.Context, table *hivetable.Table) (string, error) {
	st, err := s.standingOf(ctx, table)
	if err != nil || st.isHome {
		return "", err
	}
	id, made := table.Entry.ID, table.Reader.Ref.CreatedAt
	writes, err := s.db.SharedWrites(ctx, id, made, maxListings+1)
	if err != nil {
		return "", err
	}
	own := s.dirs.SharedPath(table.Reader.Version, id)
	isWide := len(writes) > maxListings
	var folders []string
	for _, write := range writes {
		if write.Folder == "" {
			isWide = true
			continue
		}
		stored, err := table.Partition(ctx, string(write.PartitionKey))
		if err != nil {
			return "", err
		}
		if stored != nil && stored.Location == write.Folder && !files.Contains(own, write.Folder) {
			folders = append(folders, write.Folder)
		}
	}
	changes := make([]string, len(folders))
	group, ctx := parallel.New(ctx, parallelListings)
	for i, folder := range folders {
		group.Go(func() (err error) {
			changes[i], err = s.changeSince(ctx, id, folder, made)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return "", err
	}
	for _, change := range changes {
		if change != "" {
			return "they were written: " + change, nil
		}
	}
	if isWide {
		return fmt.Sprintf("they may have been written: engines have asked to write over %d", maxListings), nil
	}
	return "", nil
}
