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
}

func (h hinted) Unwrap() error { return h.error }

// errSetting is a key or a property that cannot be used.
type errSetting struct{ error }

// explain turns what stopped the row work into a conflict, unless trying again may help. If the files merge and the
// user wants both sides' rows anyway, it is no obstacle.
func (r *rowMerge) explain(ctx context.Context, err error) error {
	_, isConflict := errors.AsType[Conflict](err)
	setting, isSetting := errors.AsType[errSetting](err)
	kind := catalog.KindOf(err)
	switch {
	case isConflict, ctx.Err() != nil, kind == catalog.Unavailable, kind == catalog.Overloaded:
		return err
	case isSetting && len(r.Key) > 0:
		return catalog.Invalidf("cannot merge %s by its key: %w", r.Name, setting.error)
	case isSetting:
		hint := fmt.Sprintf("Set the property right on %s, and try again.", r.TargetName)
		return hinted{error: Conflict(setting.Error()), hint: hint}
	case r.byFiles != nil:
		return conflictf("%v, and its rows cannot be compared: %v", r.byFiles, err)
	case r.Prefer == client.Both:
		return nil
	}
	return hinted{
		error: r.sidesConflict("%s and %s may have written the same rows, and those cannot be compared: %v", err),
		hint:  fmt.Sprintf("Keep the rows of both sides unchecked with --prefer %s=both.", r.Name),
	}
}

func (r *rowMerge) conflictOf(c *rows.Conflict) error {
	shown := c.RowConflicts
	shown.Key, shown.Columns = r.keyPaths, describe.Columns(r.delta.Fields)
	count, key := words.Count(c.Count, "row"), "its row ids"
	if r.hasKey() {
		key = "its key (" + strings.Join(r.keyPaths, ", ") + ")"
	}
	prefer := fmt.Sprintf("Keep one side's version of those rows, and the rest of both sides' work, "+
		"with --prefer %[1]s=source (%[2]s) or --prefer %[1]s=target (%[3]s).", r.Name, r.SourceName, r.TargetName)
	conflict := hinted{hint: r.askForKey(c.SuggestedKey), rows: &shown}
	switch c.Kind {
	case rows.KeyNotUnique:
		conflict.error = r.sidesConflict("%[3]s is not unique among the rows that %[1]s and %[2]s changed, "+
			"and %[4]s cannot be merged", key, count)
		conflict.hint = fmt.Sprintf("Name columns that are unique with --key %s=COLUMNS. %s", r.Name, prefer)
	case rows.EqualRows:
		conflict.error = r.sidesConflict("%s and %s both added the same %s, which may be one load that ran twice", count)
		conflict.hint = fmt.Sprintf("Keep one copy with --prefer %[1]s=source, or both with --prefer %[1]s=both. "+
			"If equal rows are usual in it, set its property %[2]s=keep.", r.Name, equalRowsProperty)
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
		conflict.hint = prefer
	}
	return conflict
}

func (r *rowMerge) askForKey(suggested []string) string {
	hint := fmt.Sprintf("Name the columns that identify a row with --key %s=COLUMNS", r.Name)
	if len(suggested) > 0 {
		hint = fmt.Sprintf("Name the columns that identify a row, as in --key %s=%s, which is unique among the changed rows",
			r.Name, words.ForShell(strings.Join(suggested, ",")))
	}
	return hint + fmt.Sprintf(". The property %s does that for good. To keep the rows of both sides, "+
		"whatever they stand for, use --prefer %s=both.", rowdelta.KeyProperty, r.Name)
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
		r.addNote("it has no key, so of the rows that both sides added only those that are equal in every column are noticed")
	}
	r.noteArrivals(rows.Source, growth[rows.Target])
	r.noteArrivals(rows.Target, growth[rows.Source])
}

// noteArrivals names a partition in which one side deleted or updated rows, and the other added some.
func (r *rowMerge) noteArrivals(side int, othersGrowth map[manifest.Partition]int64) {
	names := [2]string{r.SourceName, r.TargetName}
	for _, file := range r.delta.Files {
		if r.sides[side].Rewrote && file.IsChanged[side] && file.In&rows.InBase != 0 && othersGrowth[file.Partition] > 0 {
			where := cmp.Or(file.Partition.Describe(r.result), "it")
			r.addNote(fmt.Sprintf("%s added rows to %s, which the deletes and updates of %s there have not seen or changed",
				names[1-side], where, names[side]))
			return
		}
	}
}
