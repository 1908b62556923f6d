package tablemerge

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/describe"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/rowconflict"
	"github.com/tarn-catalog/tarn/catalog/rows"
)

// hinted is a Conflict with a way out of its own, and perhaps with rows.
type hinted struct {
	error
	hint string
	rows *client.RowConflicts
	// isUnreadable means that it comes of a file that could not be read.
	isUnreadable bool
}

func (h hinted) Unwrap() error { return h.error }

// errSetting is a key or a property that cannot be used.
type errSetting struct {
	error
	property string
}

// explain turns what stopped the row work into a conflict, unless trying again may help. If the files merge and the
// user wants both sides' rows anyway, it is no obstacle.
func (r *rowMerge) explain(ctx context.Context, err error) error {
	_, isConflict := errors.AsType[Conflict](err)
	setting, isSetting := errors.AsType[errSetting](err)
	kind := catalog.KindOf(err)
	switch {
	case isConflict, ctx.Err() != nil, kind == catalog.Unavailable, kind == catalog.Overloaded:
		return err
	case isSetting && setting.property == rowconflict.KeyProperty && len(r.Key) > 0:
		return catalog.Invalidf("cannot merge %s by its key: %w", r.Name, setting.error)
	case isSetting:
		return hinted{error: Conflict(setting.Error()), hint: r.wording().AskForSetting(setting.property)}
	case r.byFiles != nil:
		return hinted{error: conflictf("%v, and its rows cannot be compared: %v", r.byFiles, err), isUnreadable: true}
	case r.Prefer == client.Both:
		return nil
	}
	return hinted{
		error: r.sidesConflict("%s and %s may have written the same rows, and those cannot be compared: %v",
			err),
		hint:         r.wording().AskToKeepUnchecked(),
		isUnreadable: true,
	}
}

func (r *rowMerge) conflictOf(c *rows.Conflict) error {
	shown := c.RowConflicts
	shown.Key, shown.Columns = r.keyPaths, describe.Columns(r.delta.Fields)
	reason, hint := r.wording().Explain(c)
	return hinted{error: Conflict(reason), hint: hint, rows: &shown}
}

func (r *rowMerge) wording() rowconflict.Merge {
	// The property does not count once snapshots have expired, and does not help where the rows may be updates.
	source, target := r.sides[rows.Source], r.sides[rows.Target]
	couldKeep := source.OnlyAppended && (target.OnlyAppended || target.Rewrote && r.byFiles == nil)
	return rowconflict.Merge{
		RowOptions: r.RowOptions, SourceName: r.SourceName, TargetName: r.TargetName, IsSourceBranch: r.IsSourceBranch,
		IsBaseMade: r.IsBaseMade, Base: r.Base.Properties, Source: r.Source.Properties, Target: r.Target.Properties,
		KeyPaths: r.keyPaths, CouldKeepEqualRows: couldKeep,
	}
}

// addNotes tells what the merge could not know, and what it has decided. work is nil if no row was read.
func (r *rowMerge) addNotes(work *rowWork) {
	if r.delta == nil {
		return
	}
	if work != nil {
		for _, note := range r.wording().Notes(work.merged) {
			r.addNote(note)
		}
	}
	if r.Mode == format.Undo {
		return
	}
	var growth [2]map[manifest.Partition]int64
	var grows [2]bool
	for side := range growth {
		growth[side] = map[manifest.Partition]int64{}
		for _, file := range r.delta.Files {
			growth[side][file.Partition] += int64(file.Weights[side]) * file.Rows
		}
		for _, rows := range growth[side] {
			grows[side] = grows[side] || rows > 0
		}
	}
	if !r.hasKey() && !r.keepsEqualRows && grows == [2]bool{true, true} {
		r.addNote("it has no key, so of the rows that both sides added " +
			"only those that are equal in every column are noticed")
	}
	r.noteArrivals(rows.Source, growth[rows.Target])
	r.noteArrivals(rows.Target, growth[rows.Source])
}

// noteArrivals names a partition in which one side deleted or updated rows, and the other added some.
func (r *rowMerge) noteArrivals(side int, othersGrowth map[manifest.Partition]int64) {
	names := [2]string{r.SourceName, r.TargetName}
	for _, file := range r.delta.Files {
		isThinned := r.sides[side].Rewrote && file.IsChanged[side] && file.In&rows.InBase != 0
		if isThinned && othersGrowth[file.Partition] > 0 {
			where := cmp.Or(file.Partition.Describe(r.result), "it")
			verb := "added rows to"
			if r.Mode == format.CherryPick && side == rows.Source { // an earlier commit may have removed them instead
				verb = "has further rows in"
			}
			r.addNote(fmt.Sprintf("%s %s %s, which the deletes and updates of %s have not seen or changed",
				names[1-side], verb, where, names[side]))
			return
		}
	}
}
