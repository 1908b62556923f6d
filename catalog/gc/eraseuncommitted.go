package gc

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/fileset"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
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
// Any other leaves them and fails, since it cannot tell a match from the first checkpoint of a new stream.
func (f *finisher) addUncommittedFiles(ctx context.Context, replaced []string) error {
	all, err := f.uncommittedOf(ctx, f.IDs)
	if err != nil {
		return err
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
	if f.eraser == nil {
		late, err := f.committedSinceSwitch(ctx)
		if err != nil {
			return err
		}
		f.left.unsearched = slices.Concat(toSearch, late)
		return f.addGarbage(ctx, added)
	}
	if len(f.switches) > 1 {
		f.note("An earlier erasure from %s was cut short. If it had another filter, run it again, "+
			"since engines' uncommitted files were searched only with this one.", f.Table)
	}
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
	return f.addGarbage(ctx, added)
}

// committedSinceSwitch returns the files of rows that engines had written at the switch, and have committed since.
func (f *finisher) committedSinceSwitch(ctx context.Context) (late []string, _ error) {
	if len(f.switches) == 0 {
		return nil, nil
	}
	var before, since []versioning.CommitID
	for id := range f.unexpired {
		commit, err := f.store.Commit(ctx, id)
		if err != nil {
			return nil, err
		}
		if commit.Time.Before(f.switches[0]) {
			before = append(before, id)
		} else {
			since = append(since, id)
		}
	}
	var known fileset.Locations
	if err := f.walkContents(ctx, before, func(location string) { known.Add(location) }); err != nil {
		return nil, err
	}
	added := map[string]bool{}
	err := f.walkContents(ctx, since, func(location string) {
		if !known.Has(location) {
			f.edit(func(*Report) { added[location] = true })
		}
	})
	if err != nil {
		return nil, err
	}
	for location := range added {
		// One that cannot be dated may be from before.
		if file, err := f.files.Stat(ctx, location); err != nil || file.Modified.Before(f.WallClock) {
			late = append(late, location)
		}
	}
	return late, ctx.Err()
}

// walkContents visits the files of rows that the tables have in some commits, from several goroutines.
func (f *finisher) walkContents(ctx context.Context, commits []versioning.CommitID, visit func(string)) error {
	w := &walker{formats: f.config.Formats}
	return f.newHistory().visit(ctx, commits, func(ctx context.Context, v format.Walk) error {
		if !slices.Contains(f.IDs, sharedID(v.Entry)) {
			return nil
		}
		faults, err := w.walk(ctx, v, func(location string, role format.Role) {
			if role == format.Content {
				visit(location)
			}
		})
		return cmp.Or(err, f.outageAmong(ctx, faults))
	})
}

// addViewFiles adds the files of the emptied views' earlier, failed and running refreshes.
func (f *finisher) addViewFiles(ctx context.Context) error {
	all, err := f.uncommittedOf(ctx, f.Views)
	if err != nil {
		return err
	}
	var added []string
	for location, file := range all {
		if file.isClaimed {
			added = append(added, location)
		} else {
			f.left.unclaimed = append(f.left.unclaimed, location)
		}
	}
	return f.addGarbage(ctx, added)
}

// uncommittedOf lists the folders of some tables or views.
func (f *finisher) uncommittedOf(ctx context.Context, ids []string) (map[string]uncommittedFile, error) {
	all := map[string]uncommittedFile{}
	for _, folder := range f.ownFolders() {
		if !slices.Contains(ids, folder.TableID) {
			continue
		}
		if err := f.listUncommitted(ctx, folder, all); err != nil {
			return nil, err
		}
	}
	return all, nil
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
