package hive

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Engines ask for a shared partition before they write it. Tarn notes that, since deleted files leave no
// sign, and since it tells which of a table's folders are worth a look later.

const (
	parallelListings = 16
	// maxListings bounds the folders of a table that are listed ahead of a write, or for a status.
	maxListings = 1000
)

// noteSharedWrites notes which folders have files as an engine is about to write them.
func (s sharedTables) noteSharedWrites(
	ctx context.Context, table *hivetable.Table, writes []postgres.SharedWrite,
) error {
	at := time.Now()
	switch {
	case len(writes) == 0:
		return nil
	case len(writes) > maxListings:
		return s.db.PutSharedWrites(ctx, table.Entry.ID, at, []postgres.SharedWrite{{HadFiles: true}})
	}
	err := parallel.For(ctx, parallelListings, len(writes), func(ctx context.Context, i int) error {
		// A folder that cannot be listed must not stop the write, and may well have files.
		name, _, err := s.fileNewerThan(ctx, writes[i].Folder, time.Time{})
		writes[i].HadFiles = name != "" || err != nil
		return nil
	})
	if err != nil {
		return err
	}
	return s.db.PutSharedWrites(ctx, table.Entry.ID, at, writes)
}

// fileNewerThan returns the name of such a data file, or "", and whether the folder has no data files at all.
func (s sharedTables) fileNewerThan(ctx context.Context, folder string, asOf time.Time) (string, bool, error) {
	isEmpty := true
	for file, err := range s.files.List(ctx, folder) {
		if err != nil {
			return "", false, err
		}
		if strings.Contains("/"+file.Name, "/_") || strings.Contains("/"+file.Name, "/.") {
			continue
		}
		if file.Modified.After(asOf) {
			return file.Name, false, nil
		}
		isEmpty = false
	}
	return "", isEmpty, nil
}

// changeSince says how a shared folder has changed since some time, or returns "". An engine's write either
// leaves a new file or empties the folder.
func (s sharedTables) changeSince(ctx context.Context, tableID, folder string, asOf time.Time) (string, error) {
	name, isEmpty, err := s.fileNewerThan(ctx, folder, asOf)
	switch {
	case workdir.IsRefusal(err):
		return "", nil // the server may not look there
	case name != "":
		return fmt.Sprintf("%s in %s is newer", name, folder), nil
	case !isEmpty:
		return "", err
	}
	hadFiles, err := s.db.HadFilesAfter(ctx, tableID, folder, asOf)
	if !hadFiles {
		return "", err
	}
	return folder + " has been emptied", nil
}

// inheritedWrites has a sentence for each table whose shared partitions were written under a branch since
// that was made. It lists only folders that an engine has asked to write.
func (s sharedTables) inheritedWrites(ctx context.Context, branch *catalog.Reader) (notes []string, err error) {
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
		if entry == nil || entry.Format != hivetable.FormatName || !branch.CanRead(catalog.Table, entry.Name) {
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
	state, err := s.sharingOf(ctx, table)
	if err != nil || state.isHome {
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
	err = parallel.For(ctx, parallelListings, len(folders), func(ctx context.Context, i int) (err error) {
		changes[i], err = s.changeSince(ctx, id, folders[i], made)
		return err
	})
	if err != nil {
		return "", err
	}
	if change := cmp.Or(changes...); change != "" {
		return "they were written: " + change, nil
	}
	if isWide {
		return fmt.Sprintf("they may have been written: engines have asked to write over %d", maxListings), nil
	}
	return "", nil
}

// A tag or commit promises fixed rows, but a write on main changes a shared table's files for it too. Tarn
// cannot bring the old ones back, so it refuses the folders that have changed since.
