package hivemerge

import (
	"context"
	"maps"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/versioning"
)

// A cherry-pick or a restore gives files to a branch without moving its merge base. Where no file of the base is left
// to show that neither side overwrote, only the history tells of such files.

// pickedFiles are those that cherry-picks and restores since the base have added and removed, on either side.
type pickedFiles struct {
	added, removed fileSet
	// isWhole is false if some of those commits have expired.
	isWhole bool
}

func (m *tableMerge) pickedFiles(ctx context.Context) (_ *pickedFiles, err error) {
	if m.picks != nil {
		return m.picks, nil
	}
	picks := &pickedFiles{added: fileSet{}, removed: fileSet{}}
	picks.isWhole, err = m.VisitPicks(ctx, func(before, after *catalog.Reader) error {
		var parts []versioning.Change
		for part, err := range catalog.DiffParts(ctx, before, after, m.target.Entry.ID, hivetable.FileSpace) {
			if err != nil {
				return err
			}
			parts = append(parts, part)
		}
		change, err := fileChangeOf(parts)
		maps.Copy(picks.added, change.added)
		maps.Copy(picks.removed, change.removed)
		return err
	})
	if err != nil {
		return nil, err
	}
	m.picks = picks
	return picks, nil
}

// lacksPickedFile reports whether just one side has a picked file, so that the other may have rewritten its rows.
func (f *fileMerge) lacksPickedFile(ctx context.Context) (bool, error) {
	picks, err := f.pickedFiles(ctx)
	if err != nil {
		return false, err
	}
	lacked := len(f.onlyTheirs.added.sharedWith(picks.added)) + len(f.onlyOurs.added.sharedWith(picks.added))
	return lacked > 0 || !picks.isWhole, nil
}

// isPickedOverwrite reports whether both sides lost some files by one and the same overwrite, and have its files.
func (f *fileMerge) isPickedOverwrite(ctx context.Context, removed fileSet) (bool, error) {
	if len(f.theirs.added) == len(f.onlyTheirs.added) {
		return false, nil
	}
	picks, err := f.pickedFiles(ctx)
	if err != nil || len(removed.without(picks.removed)) > 0 {
		return false, err
	}
	isLacking, err := f.lacksPickedFile(ctx)
	return !isLacking, err
}
