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
	kind   string
	bases  []*model.Commit
	source *model.Commit
	send   func(client.MergeOptions) (client.Result, error)
}

// merge brings the commit source, which the server is told as revision.
func (h *history) merge(b *branch, revision string, source *model.Commit, s step) {
	a := attempt{kind: "merge of one side", bases: model.Bases(b.head, source), source: source}
	h.Logf("%.1s: merge %.6s from %d bases, first %.6s, squash %v", b.name, source.ID, len(a.bases), a.bases[0].ID, s.Variant)
	if otherServer == "" {
		h.checkDiff(b, revision, a)
	}
	if len(a.bases) > 1 {
		a.kind = "merge with several bases"
	} else if hasChanged(b.head, source) && hasChanged(source, b.head) {
		a.kind = "merge of both sides"
	}
	a.send = func(options client.MergeOptions) (client.Result, error) {
		return h.server.API.Merge(h.Context(), client.MergeRequest{MergeOptions: options, Source: revision, Target: b.name, Squash: s.Variant})
	}
	before := b.version
	if merged, ok := h.judge(b, a, s.Prefer); ok {
		if otherServer == "" {
			h.checkStream(b, before)
		}
		h.settle(b, facts{content: merged, isSquash: s.Variant}, source)
	}
}

// hasChanged reports whether a side has a commit that the other lacks, and that is not a merge.
func hasChanged(side, other *model.Commit) bool {
	return slices.ContainsFunc(side.Since(other), func(c *model.Commit) bool { return len(c.Parents) == 1 })
}

func (h *history) revert(b *branch, commit *model.Commit, s step) {
	h.Logf("%.1s: revert %.6s", b.name, commit.ID)
	a := attempt{kind: "revert", bases: []*model.Commit{commit}, source: commit.Parents[0]}
	a.send = func(options client.MergeOptions) (client.Result, error) {
		return h.server.API.Revert(h.Context(), client.RevertRequest{MergeOptions: options, Commit: commit.ID, Branch: b.name})
	}
	if reverted, ok := h.judge(b, a, s.Prefer); ok {
		h.settle(b, facts{content: reverted, undoes: commit})
	}
}

func (h *history) rule() rule {
	if h.shape.Key == noKey {
		return byWholeRows
	}
	return byKey
}

// baseOf merges several bases into one, as Git does.
func (h *history) baseOf(bases []*model.Commit) expectation {
	base := expectation{content: h.facts[bases[0]].content}
	for i := 1; i < len(bases); i++ {
		shared := h.baseOf(model.Bases(&model.Commit{Parents: bases[:i]}, bases[i]))
		next := asBase(shared.content, h.facts[bases[i]].content, base.content, h.rule())
		next.losesValues = next.losesValues || base.losesValues || shared.losesValues
		base = next
	}
	return base
}

// judge makes an attempt, and checks that it is refused only if it may be. It returns what the branch should have.
func (h *history) judge(b *branch, a attempt, prefer client.Side) (_ content, isAccepted bool) {
	base := h.baseOf(a.bases)
	var readings []expectation
	for _, from := range append([]content{base.content}, h.basesAfterSharedUndos(b, a, base.content)...) {
		readings = append(readings, threeWay(from, h.facts[a.source].content, h.facts[b.head].content, h.rule(), prefer))
	}
	want := readings[0]
	refusal := h.send(b, a, "")
	h.tally.count(a.kind, h.shape, refusal != nil, want.isConflict())
	var conflicts []string
	switch {
	case otherServer != "":
	case refusal == nil:
		require.False(h, want.losesValues, "the values of a removed column are lost")
		h.checkConflicts(readings, nil)
	case refusal.Rows == nil:
		h.checkWholeRefusal(b, a, refusal.Reason, base, want)
	case h.shape.Key != noKey:
		conflicts = conflictingIDs(refusal.Rows)
		h.checkConflicts(readings, conflicts)
		require.EqualValues(h, len(conflicts), refusal.Rows.Count)
		require.NotEmpty(h, conflicts)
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
	want.rows = h.rowsOfReadings(readings, conflicts, b.content().rows)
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

// checkConflicts requires that exactly the model's rows conflict, each by one of its readings.
func (h *history) checkConflicts(readings []expectation, actual []string) {
	isPlain := true
	for _, id := range slices.Concat(readings[0].conflicts, actual) {
		agrees := func(e expectation) bool { return slices.Contains(e.conflicts, id) == slices.Contains(actual, id) }
		require.True(h, slices.ContainsFunc(readings, agrees), "the rows %v conflict, and in the model %v", actual, readings[0].conflicts)
		isPlain = isPlain && agrees(readings[0])
	}
	if !isPlain {
		h.tally.events["conflicts decided by a shared undo"]++
	}
}

// rowsOfReadings returns the first reading's rows, but for those that the branch has as another reading does.
func (h *history) rowsOfReadings(readings []expectation, conflicts []string, actual []row) (rows []row) {
	for _, id := range idsOf(slices.Concat(readings[0].rows, actual)) {
		i := slices.IndexFunc(readings, func(e expectation) bool {
			return slices.Contains(e.conflicts, id) == slices.Contains(conflicts, id) && same(where(e.rows, "id", id), where(actual, "id", id))
		})
		rows = append(rows, where(readings[max(i, 0)].rows, "id", id)...)
	}
	if !same(rows, readings[0].rows) {
		h.tally.events["rows decided by a shared undo"]++
	}
	return rows
}

// checkWholeRefusal allows the documented conflicts that are not between rows.
func (h *history) checkWholeRefusal(b *branch, a attempt, reason string, base, want expectation) {
	isOverBases := len(a.bases) > 1 && strings.Contains(reason, "their merge bases disagree")
	isRemoved := func(column string) bool {
		return slices.Contains(h.facts[a.source].columns, column) != slices.Contains(h.facts[b.head].columns, column) &&
			strings.Contains(reason, "the column "+column)
	}
	isEmptied := func(side *model.Commit) bool {
		return len(minus(project(base.rows, h.facts[side].columns), h.facts[side].rows)) == len(base.rows)
	}
	switch {
	case h.shape.Key == noKey && strings.Contains(reason, "replaced it") && (isEmptied(b.head) || isEmptied(a.source)):
		h.tally.events["refusal over a table without a key that kept no row"]++
	case want.losesValues && slices.ContainsFunc(base.columns, isRemoved):
		h.tally.events["refusal over a removed column"]++
	case isOverBases && base.losesValues && strings.Contains(reason, "the column "):
		h.tally.events["refusal over a column that one base removed"]++
	case isOverBases && h.shape.Key == noKey && (strings.Contains(reason, "no key") || strings.Contains(reason, "added") || strings.Contains(reason, "row ids")):
		h.tally.events["refusal over the rows of bases without a key"]++
	case a.kind != "revert" && strings.Contains(reason, "undoing a merge"):
		h.checkUndoneMerge(b, a.source)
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
func (h *history) checkDiff(b *branch, revision string, a attempt) {
	query := client.RowDiffQuery{From: b.name, To: revision, Table: b.table, MergeBase: true, Limit: 1000}
	if len(a.bases) > 1 {
		query.From, query.MergeBase = a.bases[0].ID, false // a diff wants to be told which
	}
	if h.shape.Key == keyByRequest {
		query.Key = "id"
	}
	diff, err := h.server.API.DiffRows(h.Context(), query)
	require.NoError(h, err)
	require.Equal(h, a.bases[0].ID, diff.From, "the merge base")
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
	now := h.facts[a.source]
	old := project(h.facts[a.bases[0]].rows, now.columns)
	removed, added := minus(old, now.rows), minus(now.rows, old)
	require.Equal(h, texts(removed), texts(project(before, now.columns)), "the rows before, in the diff")
	require.Empty(h, minus(before, h.facts[a.bases[0]].rows), "the rows before, with the columns that were dropped")
	require.Equal(h, texts(added), texts(after), "the rows after, in the diff")
	require.Equal(h, counts, diff.RowCounts)
	if h.shape.Key != noKey {
		require.EqualValues(h, len(removed)+len(added)-len(idsOf(slices.Concat(removed, added))), diff.Changed, "the changed rows, in the diff")
	}
}
