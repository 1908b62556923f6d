package gc

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// A write that has failed, or is still running, has files that no version names. Those that tell of a matching row are
// deleted at once, and a commit that names one is then refused. A stream's are not: it would try that commit for ever,
// and lose the other rows of its checkpoint.

// openedFileBytes is the size of a Parquet file on a disk while its writer holds the first rows in memory.
const openedFileBytes = 4

// uncommittedFile is in one of the table's folders.
type uncommittedFile struct {
	// isTarns goes by the file's name, and isClaimed also by a folder that is the table's alone.
	isTarns, isClaimed bool
	// isEarlier dates it before the erasure, and isYoung within the grace period.
	isEarlier, isYoung bool
}

// addUncommittedFiles adds them to the files that the erasure deletes. Only the server with the filter can search.
func (f *finisher) addUncommittedFiles(ctx context.Context, replaced []string) error {
	all := map[string]uncommittedFile{}
	for _, folder := range f.ownFolders() {
		if err := f.listUncommitted(ctx, folder, all); err != nil {
			return err
		}
	}
	var added, toSearch []string
	for location, file := range all {
		switch {
		case file.isTarns && file.isEarlier: // of a merge that its checks refused, say. One that runs is done again
			added = append(added, location)
		case file.isYoung || !file.isClaimed || f.pending.Has(location): // the scan takes all others
			toSearch = append(toSearch, location)
		}
	}
	if f.eraser != nil {
		telling, err := f.eraser.SearchUncommitted(ctx, toSearch, slices.Concat(replaced, added))
		if err != nil {
			return err
		}
		for _, location := range telling {
			switch file := all[location]; {
			case !file.isClaimed:
				f.left.unclaimed = append(f.left.unclaimed, location)
			case f.pending.Has(location) || f.eraser.HasStream() && !file.isTarns:
				f.left.streamed = append(f.left.streamed, location)
			default:
				added = append(added, location)
			}
		}
	}
	return f.addGarbage(ctx, added)
}

func (f *finisher) listUncommitted(ctx context.Context, folder postgres.Folder, all map[string]uncommittedFile) error {
	for file, err := range f.files.List(ctx, folder.Path) {
		if err != nil && catalog.KindOf(err).IsRefusal() {
			break // the scan notes it
		}
		if err != nil {
			return err
		}
		location := folder.Path + "/" + file.Name
		if err := f.notePending(ctx, folder, location); err != nil {
			return err
		}
		hasMark := f.hasOwnMark(folder, file.Name)
		isBegun := file.Size <= openedFileBytes && !hasMark
		if isBegun || f.isRetained(location) || f.named.Has(location) || ownerOf(location) != location {
			continue
		}
		all[location] = uncommittedFile{
			isTarns:   hasMark && !f.sharesWarehouse,
			isClaimed: f.claims(folder, file.Name) || all[location].isClaimed, // folders can overlap
			isEarlier: file.Modified.Before(f.WallClock), isYoung: !file.Modified.Before(f.wallClock.Add(-f.grace)),
		}
	}
	return nil
}
