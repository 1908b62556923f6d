package tablemerge

import (
	"context"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
)

// Each snapshot that a replay writes lists all the manifests before it, so a copy of every snapshot of a long
// history would cost the square of its length. Such a history is brought in runs. A run is a stretch of the
// source's snapshots that undo nothing, and arrives as the difference between its two ends.

const (
	// fewSteps are replayed one by one.
	fewSteps = 16
	// manySteps that form no runs give way to one step from the base to the source.
	manySteps = 64
)

// condense returns few steps that do what all of steps do, if it can.
func (m *tableMerge) condense(steps []step) []step {
	if len(steps) <= fewSteps {
		return steps
	}
	runs := joinRuns(steps, func(a, b step) bool { return a.kind() == b.kind() })
	if len(runs) > fewSteps {
		runs = joinRuns(steps, func(step, step) bool { return true })
	}
	if len(runs) > manySteps {
		if whole, err := m.planWhole(); err == nil {
			return whole
		}
	}
	return runs
}

// kind is the operation of a step that only appends or only compacts, and otherwise empty.
func (s step) kind() string {
	if s.operation == opAppend || s.operation == opReplace {
		return s.operation
	}
	return ""
}

func (s step) canJoin() bool {
	hasRowIDs := s.after.FirstRowID != nil
	switch {
	case len(s.reverts)+len(s.restores) > 0:
		return false
	// The first snapshot in format 3 gives ids to the older files, which a run's start would not show.
	case hasRowIDs && s.before != nil && s.before.FirstRowID == nil:
		return false
	case s.isRun:
		return s.operation == opAppend || !hasRowIDs
	}
	return s.action == "" && len(s.includes) == 0
}

// stretches cuts steps wherever one does not follow the one before it, or does not belong with it.
func stretches(steps []step, belong func(a, b step) bool) (all [][]step) {
	start := 0
	for end := 1; end <= len(steps); end++ {
		if end == len(steps) || !steps[end].follows || !belong(steps[end-1], steps[end]) {
			all = append(all, steps[start:end])
			start = end
		}
	}
	return all
}

func joinRuns(steps []step, areAlike func(a, b step) bool) (runs []step) {
	belong := func(a, b step) bool { return a.canJoin() && b.canJoin() && areAlike(a, b) }
	for _, parts := range stretches(steps, belong) {
		if len(parts) == 1 {
			runs = append(runs, parts[0])
			continue
		}
		run := step{before: parts[0].before, after: parts[len(parts)-1].after}
		runs = append(runs, run.carrying(parts))
	}
	return runs
}

// carrying returns a step between the same snapshots that stands for parts.
func (s step) carrying(parts []step) step {
	s.parts, s.operation = parts, parts[0].kind()
	s.record = record{action: actionCombine, isRun: true, includes: changes{}}
	for _, part := range parts {
		maps.Copy(s.includes, part.carried())
		if part.kind() != s.operation {
			s.operation = ""
		}
	}
	return s
}

// applyRun writes one snapshot or, so that incremental readers get the rows of a mixed run's appends, two.
func (r *replayer) applyRun(ctx context.Context, s step) error {
	delta, err := r.workspace.Compare(ctx, s.before, s.after)
	if err != nil {
		return err
	}
	if isRenumbered(delta) {
		return conflictf("%s removed files and added them again, which can change the deletes that apply to them",
			r.SourceName)
	}
	whole := &change{step: s}
	whole.setFiles(delta)
	whole.operation = runOperation(whole)
	whole.keepsRowIDs = r.hasFreeRowIDs(s)
	appends, rest, err := r.splitRun(ctx, whole)
	if err != nil {
		return err
	}
	if err := r.checkRunRowIDs(ctx, whole, rest); err != nil {
		return err
	}
	// The rest is judged before the appends arrive, which would pass for the target's.
	if err := r.prepare(ctx, rest); err != nil {
		return err
	}
	if appends != nil {
		if err := r.writeAhead(ctx, appends, rest); err != nil {
			return err
		}
	}
	return r.write(ctx, rest)
}

func runOperation(c *change) string {
	changesRows := slices.ContainsFunc(c.parts, func(part step) bool { return part.kind() == "" })
	onlyAdds := len(c.removed) == 0 && allData(c.added)
	switch {
	case c.operation == opReplace, c.operation == opAppend && onlyAdds:
		return c.operation
	// Compactions of nothing but the run's own appends leave an append, unless its files may store row ids.
	case !changesRows && onlyAdds && c.after.FirstRowID == nil:
		return opAppend
	}
	return operationOf(c.added, c.removed)
}

// splitRun parts a run into an append of all that its appends added, and the rest, which then also removes those
// of their files that the run did not keep. If there is nothing to part, or no way to, the rest is the whole.
func (r *replayer) splitRun(ctx context.Context, whole *change) (appends, rest *change, err error) {
	isAppend := func(part step) bool { return part.operation == opAppend }
	appending := slices.DeleteFunc(slices.Clone(whole.parts), func(part step) bool { return !isAppend(part) })
	others := slices.DeleteFunc(slices.Clone(whole.parts), isAppend)
	isPlain := len(appending) == 0 || len(others) == 0 || whole.onlyAppends()
	// An equality delete would reach the rows that were appended after it.
	if isPlain || slices.ContainsFunc(whole.added, isEqualityDelete) {
		return nil, whole, nil
	}
	appended, err := r.appendedBy(ctx, whole.parts)
	if appended == nil || len(manifest.IDsOf(appended)) < len(appended) || err != nil {
		return nil, whole, err
	}
	appends = &change{step: whole.carrying(appending), keepsRowIDs: whole.keepsRowIDs}
	rest = &change{step: whole.carrying(others), keepsRowIDs: whole.keepsRowIDs, changesRowIDs: whole.changesRowIDs}
	pending := make(map[manifest.FileID]*manifest.Entry, len(appended))
	for _, file := range appended {
		pending[file.FileID] = file
	}
	for _, file := range whole.added {
		first := pending[file.FileID]
		if first != nil && first.Sequence == file.Sequence && first.Partition == file.Partition {
			appends.added = append(appends.added, file)
			delete(pending, file.FileID)
		} else {
			rest.added = append(rest.added, file)
		}
	}
	rest.passing = slices.DeleteFunc(appended, func(file *manifest.Entry) bool { return pending[file.FileID] == nil })
	appends.added = append(appends.added, rest.passing...)
	rest.removed = slices.Concat(whole.removed, rest.passing)
	if rest.operation == "" {
		rest.operation = operationOf(rest.added, rest.removed)
	}
	return appends, rest, nil
}

// appendedBy returns the files that the appends among parts added, or nil if one of them did more than that.
func (r *replayer) appendedBy(ctx context.Context, parts []step) (files []*manifest.Entry, err error) {
	for _, alike := range stretches(parts, func(a, b step) bool { return a.kind() == b.kind() }) {
		if alike[0].operation != opAppend {
			continue
		}
		delta, err := r.workspace.Compare(ctx, alike[0].before, alike[len(alike)-1].after)
		if err != nil || len(delta.Removed) > 0 || !allData(delta.Added) {
			return nil, err
		}
		files = append(files, delta.Added...)
	}
	return files, nil
}

// writeAhead writes a run's appends, and tells the rest where its passing files now are.
func (r *replayer) writeAhead(ctx context.Context, appends, rest *change) error {
	if err := r.prepare(ctx, appends); err != nil {
		return err
	}
	parent := r.result.CurrentSnapshot()
	if err := r.write(ctx, appends); err != nil {
		return err
	}
	delta, err := r.workspace.Compare(ctx, parent, r.result.CurrentSnapshot())
	if err != nil {
		return err
	}
	written := make(map[manifest.FileID]*manifest.Entry, len(delta.Added))
	for _, file := range delta.Added {
		written[file.FileID] = file
	}
	for _, file := range rest.passing {
		rest.moved[file] = written[file.FileID]
	}
	return nil
}
