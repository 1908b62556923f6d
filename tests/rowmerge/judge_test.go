package rowmerge_test

import (
	"errors"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/model"
)

// attempt is a merge or a revert: it brings the change from base to source into a branch.
type attempt struct {
	// kind is what the tally counts it as.
	kind         string
	base, source *model.Commit
	send         func(client.MergeOptions) (client.Result, error)
}

func (h *history) merge(b, source *branch, s step) {
	bases := model.Bases(b.head, source.head)
	// The model does not yet say what a merge with several bases comes to.
	if len(bases) > 1 {
		h.tally.events["merge left out for its several bases"]++
		return
	}
	h.Logf("%.1s: merge %.1s from %.6s, squash %v", b.name, source.name, bases[0].ID, s.Variant)
	if otherServer == "" {
		h.checkDiff(b, source, bases[0])
	}
	a := attempt{kind: "merge of one side", base: bases[0], source: source.head}
	if h.hasChanged(b.head, a.base) && h.hasChanged(source.head, a.base) {
		a.kind = "merge of both sides"
	}
	a.send = func(options client.MergeOptions) (client.Result, error) {
		return h.server.API.Merge(h.Context(), client.MergeRequest{MergeOptions: options, Source: source.name, Target: b.name, Squash: s.Variant})
	}
	if merged, ok := h.judge(b, a, s.Prefer); ok {
		h.settle(b, facts{content: merged, isSquash: s.Variant}, source.head)
	}
}

// hasChanged reports whether a side has a commit since the base that is not a merge.
func (h *history) hasChanged(side, base *model.Commit) bool {
	return slices.ContainsFunc(side.Since(base), func(c *model.Commit) bool { return len(c.Parents) == 1 })
}

func (h *history) revert(b *branch, commit *model.Commit, s step) {
	h.Logf("%.1s: revert %.6s", b.name, commit.ID)
	a := attempt{kind: "revert", base: commit, source: commit.Parents[0]}
	a.send = func(options client.MergeOptions) (client.Result, error) {
		return h.server.API.Revert(h.Context(), client.RevertRequest{MergeOptions: options, Commit: commit.ID, Branch: b.name})
	}
	if reverted, ok := h.judge(b, a, s.Prefer); ok {
		h.settle(b, facts{content: reverted, undoes: commit})
	}
}

// judge makes an attempt, and checks that it is refused only if it may be. It returns what the branch should have.
func (h *history) judge(b *branch, a attempt, prefer client.Side) (_ content, isAccepted bool) {
	merge := byKey
	if h.shape.Key == noKey {
		merge = byWholeRows
	}
	want := threeWay(h.facts[a.base].content, h.facts[a.source].content, h.facts[b.head].content, merge, prefer)
	refusal := h.send(b, a, "")
	h.tally.count(a.kind, h.shape, refusal != nil, want.isConflict())
	undone := h.undoneTwice(b, a)
	decided := func(ids []string) []string {
		return slices.DeleteFunc(append([]string{}, ids...), func(id string) bool { return slices.Contains(undone, id) })
	}
	switch {
	case otherServer != "":
	case refusal == nil:
		require.Empty(h, decided(want.conflicts), "these rows conflict in the model")
		require.False(h, want.losesValues, "the values of a removed column are lost")
	case refusal.Rows == nil:
		h.checkWholeRefusal(b, a, refusal, want.losesValues)
	case h.shape.Key != noKey:
		ids := conflictingIDs(refusal.Rows)
		require.Equal(h, decided(want.conflicts), decided(ids), "the rows that conflict")
		require.EqualValues(h, len(ids), refusal.Rows.Count)
		require.NotEmpty(h, ids)
		if prefer != "" {
			h.tally.events["preference"]++
			refusal = h.send(b, a, prefer)
			require.Nil(h, refusal, "a preference did not settle it")
		}
	}
	if refusal != nil {
		require.Equal(h, b.head.ID, h.server.Head(b.name).ID, "a refusal moved the branch")
		return content{}, false
	}
	b.version = b.load(b.rest)
	if otherServer != "" {
		return b.content(), true
	}
	for _, id := range undone {
		actual, plain := where(b.content().rows, "id", id), where(want.rows, "id", id)
		isOf := func(c *model.Commit) bool {
			return same(actual, project(where(h.facts[c].rows, "id", id), want.columns))
		}
		if !same(actual, plain) && (isOf(b.head) || a.kind != "revert" && isOf(a.source)) {
			h.tally.events["row undone twice, and not as in a plain merge"]++
			want.rows = append(minus(want.rows, plain), actual...)
		}
	}
	require.Equal(h, texts(want.rows), texts(b.scan()), "as iceberg-go reads it")
	h.checkCounts(project(h.facts[b.head].rows, want.columns), want.rows)
	return want.content, true
}

// checkCounts holds the last result to the rows that came and went, if it has counted them.
func (h *history) checkCounts(before, after []row) {
	for _, change := range h.lastResult.Changes {
		if change.MergedRows != nil {
			h.tally.events["result with counts of rows"]++
			want := client.MergedRows{Added: int64(len(minus(after, before))), Removed: int64(len(minus(before, after)))}
			require.Equal(h, want, *change.MergedRows, "the rows that the result counts")
		}
	}
}

// undoneTwice returns the ids of the rows that both sides have changed by reverts. Tarn knows an undo that it has
// seen before, so that what a side did afterwards stands. Three sets of rows cannot tell that from a conflict.
func (h *history) undoneTwice(b *branch, a attempt) []string {
	changed := func(c *model.Commit) []row {
		before, after := h.facts[c.Parents[0]].rows, h.facts[c].rows
		return slices.Concat(minus(before, after), minus(after, before))
	}
	undoneOn := func(side *model.Commit) (rows []row) {
		for _, c := range side.Since(a.base) {
			if undone := h.facts[c].undoes; undone != nil {
				rows = slices.Concat(rows, changed(c), changed(undone))
			}
		}
		return rows
	}
	ours, theirs := undoneOn(b.head), undoneOn(a.source)
	if a.kind == "revert" {
		theirs = changed(a.base)
	}
	return slices.DeleteFunc(idsOf(theirs), func(id string) bool { return len(where(ours, "id", id)) == 0 })
}

// checkWholeRefusal allows the two documented conflicts that are not between rows: a side has removed a column that
// the other has filled, or the source has undone a merge and so set the target's work aside.
func (h *history) checkWholeRefusal(b *branch, a attempt, refusal *client.Conflict, losesValues bool) {
	isRemoved := func(column string) bool {
		return slices.Contains(h.facts[a.source].columns, column) != slices.Contains(h.facts[b.head].columns, column) &&
			strings.Contains(refusal.Reason, "the column "+column)
	}
	undoesMerge := func(c *model.Commit) bool { return h.facts[c].undoes != nil && len(h.facts[c].undoes.Parents) > 1 }
	switch {
	case losesValues && slices.ContainsFunc(h.facts[a.base].columns, isRemoved):
		h.tally.events["refusal over a removed column"]++
	case a.kind != "revert" && slices.ContainsFunc(a.source.Since(b.head), undoesMerge):
		h.tally.events["refusal over an undone merge"]++
	default:
		h.Fatal("the refusal is not over rows")
	}
}

// send returns the conflict, or nil.
func (h *history) send(b *branch, a attempt, prefer client.Side) *client.Conflict {
	var options client.MergeOptions
	if otherServer == "" {
		options.ConflictRows = 1000
		if h.shape.Key == keyByRequest {
			options.Key = map[string][]string{b.table: {"id"}}
		}
	}
	if prefer != "" {
		h.Logf("    again, preferring the %s", prefer)
		options.Prefer = map[string]client.Side{b.table: prefer}
	}
	result, err := a.send(options)
	if refusal, ok := errors.AsType[*client.Error](err); ok && len(refusal.Conflicts) == 1 {
		h.Log("    refused:", refusal.Conflicts[0].Reason)
		return &refusal.Conflicts[0]
	}
	require.NoError(h, err)
	h.Log("    accepted", result.Notes)
	h.lastResult = result
	return nil
}

func plain(shown client.Row) row {
	r := row{}
	for column, value := range shown {
		if text := string(value); text != "null" {
			r[column] = strings.Trim(text, `"`)
		}
	}
	return r
}

func conflictingIDs(conflicts *client.RowConflicts) []string {
	var rows []row
	for _, c := range conflicts.Rows {
		rows = append(rows, plain(c.Base), plain(c.Source), plain(c.Target))
	}
	return idsOf(minus(rows, where(rows, "id", "")))
}

// checkDiff compares the row diff of what a merge would bring with the model's.
func (h *history) checkDiff(b, source *branch, base *model.Commit) {
	query := client.RowDiffQuery{From: b.name, To: source.name, Table: b.table, MergeBase: true, Limit: 1000}
	if h.shape.Key == keyByRequest {
		query.Key = "id"
	}
	diff, err := h.server.API.DiffRows(h.Context(), query)
	require.NoError(h, err)
	require.Equal(h, base.ID, diff.From, "the merge base")
	var before, after []row
	var counts client.RowCounts
	for _, change := range diff.Rows {
		switch change.Change {
		case client.Added:
			counts.Added, after = counts.Added+1, append(after, plain(change.After))
		case client.Removed:
			counts.Removed, before = counts.Removed+1, append(before, plain(change.Before))
		default:
			counts.Changed, before, after = counts.Changed+1, append(before, plain(change.Before)), append(after, plain(change.After))
			require.Equal(h, change.Before["id"], change.After["id"], "the diff pairs two different rows")
		}
	}
	now := h.facts[source.head]
	old := project(h.facts[base].rows, now.columns)
	removed, added := minus(old, now.rows), minus(now.rows, old)
	require.Equal(h, texts(removed), texts(project(before, now.columns)), "the rows before, in the diff")
	require.Empty(h, minus(before, h.facts[base].rows), "the rows before, with the columns that were dropped")
	require.Equal(h, texts(added), texts(after), "the rows after, in the diff")
	require.Equal(h, counts, diff.RowCounts)
	if h.shape.Key != noKey {
		require.EqualValues(h, len(removed)+len(added)-len(idsOf(slices.Concat(removed, added))), diff.Changed, "the changed rows, in the diff")
	}
}
