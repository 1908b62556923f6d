package tablemerge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/describe"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/rowdelta"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/words"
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
	case isSetting && setting.property == rowdelta.KeyProperty && len(r.Key) > 0:
		return catalog.Invalidf("cannot merge %s by its key: %w", r.Name, setting.error)
	case isSetting:
		return hinted{error: Conflict(setting.Error()), hint: r.askForSetting(setting.property)}
	case r.byFiles != nil:
		return hinted{error: conflictf("%v, and its rows cannot be compared: %v", r.byFiles, err), isUnreadable: true}
	case r.Prefer == client.Both:
		return nil
	}
	return hinted{
		error: r.sidesConflict("%s and %s may have written the same rows, and those cannot be compared: %v",
			err),
		hint:         fmt.Sprintf("Keep the rows of both sides unchecked with %s.", r.preferFlags(client.Both)),
		isUnreadable: true,
	}
}

func (r *rowMerge) conflictOf(c *rows.Conflict) error {
	shown := c.RowConflicts
	shown.Key, shown.Columns = r.keyPaths, describe.Columns(r.delta.Fields)
	count, key := words.Count(c.Count, "row"), "its row ids"
	if r.hasKey() {
		key = "its key (" + strings.Join(r.keyPaths, ", ") + ")"
	}
	conflict := hinted{hint: r.askForKey(c.SuggestedKey), rows: &shown}
	switch c.Kind {
	case rows.KeyNotUnique:
		conflict.error = r.sidesConflict("%[3]s is not unique among the rows that %[1]s and %[2]s changed, "+
			"and %[4]s cannot be merged", key, count)
		conflict.hint = fmt.Sprintf("Name columns that are unique with --key %s=COLUMNS. "+
			"If the key is right and its rows are not, a preference decides for all rows that share it. %s",
			r.Name, r.askForSide())
		if r.IsBaseMade {
			conflict.error = conflictf("%v, or their several merge bases disagree on those rows", conflict.error)
		}
	case rows.EqualRows:
		conflict.error = r.sidesConflict("%s and %s both added the same %s, which may be one load that ran twice",
			count)
		conflict.hint = r.askAboutEqualRows()
	case rows.MayBeReplaced:
		conflict.error = r.sidesConflict("%s and %s both removed or changed the same %s, "+
			"and it has no key to tell what each made of them", count)
	case rows.BothUpdated:
		conflict.error = r.sidesConflict("%s and %s both updated, upserted or overwrote rows, " +
			"and it has no key to tell whether they are the same")
	case rows.PartitionEmptied:
		names := [2]string{r.SourceName, r.TargetName}
		conflict.error = conflictf("%s replaced or emptied %s, and %s added %s there",
			names[c.Side], cmp.Or(c.Partition, "it"), names[1-c.Side], count)
	default:
		conflict.error = r.sidesConflict("%s and %s change %s in different ways, by %s", count, key)
		conflict.hint = r.askForSide()
	}
	return conflict
}

// addNotes tells what the merge could not know, and what it has decided. work is nil if no row was read.
func (r *rowMerge) addNotes(work *rowWork) {
	if r.delta == nil {
		return
	}
	if work != nil && work.merged.Alike > 0 {
		r.addNote("both sides wrote " + words.Count(work.merged.Alike, "row") + " alike, which it has once")
	}
	if work != nil && work.merged.Settled > 0 {
		r.addNote(fmt.Sprintf("the preference for %s settled %s", r.Prefer, words.Count(work.merged.Settled, "row")))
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
