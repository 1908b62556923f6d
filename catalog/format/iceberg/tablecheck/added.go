package tablecheck

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/rows"
)

// added is what some rules find in the rows that a change brings, from one pass.
type added struct {
	*version
	rules   []rows.Rule
	brought []*manifest.Entry
	// read holds the files that statistics did not clear, and examined what is in each.
	read     []*manifest.Entry
	examined []rows.Examined
	// net is nil unless files with offenders may also carry old rows. It then decides which rows are judged.
	net    *netChange
	judged selection
	// keepsOldFiles means that the change is known to leave all earlier files and their rows alone.
	keepsOldFiles bool
}

func (v *version) ExamineAdded(
	ctx context.Context, earlier format.TableRows, rules []rows.Rule, key []string, isAllNew bool,
) (_ format.AddedRows, err error) {
	before, _ := earlier.(*version)
	tests := slices.Concat(rules...)
	ids := fieldIDsOf(tests)
	a := &added{version: v, rules: rules, judged: everyRow}
	if before == nil || isAllNew {
		a.brought, err = v.dataFiles(ctx)
	} else {
		a.brought, err = v.changedFiles(ctx, before, ids)
	}
	if err != nil {
		return nil, err
	}
	a.read, err = v.uncleared(ctx, before, a.brought, tests)
	if err != nil {
		return nil, err
	}
	a.examined, err = v.examine(ctx, a.read, rules)
	if err != nil || before == nil || isAllNew || !slices.ContainsFunc(a.examined, hasOffenders) {
		return a, err
	}
	if isRemapped, err := v.remapsFiles(ctx, before, ids); isRemapped || err != nil {
		return a, err
	}
	return a, a.leaveOutCarried(ctx, before, key)
}

func fieldIDsOf(tests []*rows.Test) (ids []int) {
	for _, t := range tests {
		ids = append(ids, t.FieldID)
	}
	return ids
}

// uncleared returns the files whose statistics do not prove that they pass some tests.
func (v *version) uncleared(
	ctx context.Context, before *version, files []*manifest.Entry, tests []*rows.Test,
) ([]*manifest.Entry, error) {
	statistics, err := v.statistics(ctx, before, files, fieldIDsOf(tests))
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(files), func(file *manifest.Entry) bool {
		mayFail := func(t *rows.Test) bool { return !t.IsProvedBy(statistics[file][t.FieldID], file.Rows) }
		return !slices.ContainsFunc(tests, mayFail)
	}), nil
}

func (a *added) Examined() ([]rows.Examined, int) { return a.examined, len(a.brought) }

func (a *added) Count(ctx context.Context) (int64, error) {
	if a.net != nil && a.net.failure == nil {
		return a.net.Count, nil
	}
	count, err := a.countLive(ctx, slices.DeleteFunc(slices.Clone(a.brought), setOf(a.read)))
	for _, examined := range a.examined {
		count += examined.Rows
	}
	return count, err
}

// changedFiles adds to filesWithNewRows those that may have new values in some columns, by the name mapping alone.
func (v *version) changedFiles(ctx context.Context, before *version, ids []int) ([]*manifest.Entry, error) {
	files, err := v.filesWithNewRows(ctx, before)
	if err != nil || !v.remaps(before, ids) {
		return files, err
	}
	all, err := v.dataFiles(ctx)
	if err != nil {
		return nil, err
	}
	mapped, err := v.withoutIDs(ctx, slices.DeleteFunc(all, setOf(files)))
	return append(files, mapped...), err
}

// filesWithNewRows returns the data files that are new, or lose deletes.
func (v *version) filesWithNewRows(ctx context.Context, before *version) ([]*manifest.Entry, error) {
	delta, err := v.workspace.Diff(ctx, before.list, v.list)
	if err != nil {
		return nil, err
	}
	isDelete := func(file *manifest.Entry) bool { return file.Content != manifest.Data }
	isRenumbered := func(m manifest.Move) bool { return m.From.Sequence != m.To.Sequence }
	newFiles := slices.DeleteFunc(slices.Clone(delta.Added), isDelete)
	if !slices.ContainsFunc(delta.Moved, isRenumbered) && !slices.ContainsFunc(delta.Removed, isDelete) {
		return newFiles, nil
	}
	all, err := v.dataFiles(ctx)
	isNew, oldSequences := setOf(newFiles), map[manifest.FileID]int64{}
	for _, move := range delta.Moved {
		oldSequences[move.From.FileID] = move.From.Sequence
	}
	return slices.DeleteFunc(all, func(file *manifest.Entry) bool {
		then := *file
		if sequence, isMoved := oldSequences[file.FileID]; isMoved {
			then.Sequence = sequence
		}
		stays := setOf(v.deletes.Applying(file))
		isLost := func(d *manifest.Entry) bool { return !stays(d) }
		return !isNew(file) && !slices.ContainsFunc(before.deletes.Applying(&then), isLost)
	}), err
}
