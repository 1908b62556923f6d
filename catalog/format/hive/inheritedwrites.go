package hive

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/storage/files"
)

// inheritedWrites has a sentence for each table whose shared partitions were written under a branch since
// that was made. It lists only folders that an engine has asked to write.
func (s sharedTables) inheritedWrites(ctx context.Context, branch *catalog.Reader) (notes []string, err error) {
	if workdir.IsMain(branch.Version) {
		return nil, nil
	}
	announced, err := s.db.AnnouncedSharedFolders(ctx, branch.Ref.CreatedAt, maxListings+1)
	if err != nil {
		return nil, err
	}
	for id, folders := range byTable(announced) {
		entry, err := branch.Whole().ByID(ctx, id)
		if err != nil {
			return nil, err
		}
		if entry == nil || entry.Format != hivetable.FormatName || !branch.CanRead(catalog.Table, entry.Name) {
			continue
		}
		table, err := hivetable.Of(branch, entry)
		if err != nil {
			return nil, err
		}
		change, err := s.inheritedChange(ctx, table, folders)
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
func (s sharedTables) inheritedChange(
	ctx context.Context, table *hivetable.Table, announced []sharedFolder,
) (string, error) {
	state, err := s.sharingOf(ctx, table)
	if err != nil || state.isHome {
		return "", err
	}
	own := s.dirs.SharedPath(table.Reader.Version, table.Entry.ID)
	isWide := len(announced) > maxListings
	var inherited []sharedFolder
	for _, folder := range announced {
		if folder.Path == "" {
			isWide = true
			continue
		}
		stored, err := table.Partition(ctx, string(folder.PartitionKey))
		if err != nil {
			return "", err
		}
		if stored != nil && stored.Location == folder.Path && !files.Contains(own, folder.Path) {
			inherited = append(inherited, folder)
		}
	}
	change, err := s.changeSince(ctx, inherited, table.Reader.Ref.CreatedAt)
	switch {
	case change != "":
		return "they were written: " + change, nil
	case isWide && err == nil:
		return fmt.Sprintf("they may have been written: engines have asked to write over %d", maxListings), nil
	}
	return "", err
}
