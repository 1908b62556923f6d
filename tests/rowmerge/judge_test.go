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
	switch {
	case otherServer != "":
	case refusal == nil:
		require.False(h, want.isConflict(), "the model has a conflict: in the rows %v, or over a column", want.conflicts)
	case refusal.Rows == nil && h.mayRefuseWhole(b, a):
		h.tally.events["refusal over a removed column or an undone merge"]++
	case h.shape.Key == noKey:
		require.NotNil(h, refusal.Rows, "the refusal is not over rows")
	default:
		require.NotEmpty(h, want.conflicts, "no row conflicts in the model")
		require.NotNil(h, refusal.Rows, "the refusal is not over rows")
		require.EqualValues(h, len(want.conflicts), refusal.Rows.Count)
		require.Equal(h, want.conflicts, conflictingIDs(refusal.Rows))
		if prefer != "" {
			h.tally.events["preference"]++
			refusal = h.send(b, a, prefer)
			require.True(h, refusal == nil || refusal.Rows == nil && h.mayRefuseWhole(b, a), "a preference did not settle it")
		}
	}
	if refusal != nil {
		require.Equal(h, b.head.ID, h.server.Head(b.name).ID, "a refusal moved the branch")
		return content{}, false
	}
	b.version = b.load(b.rest)
	if otherServer == "" {
		require.Equal(h, texts(want.rows), texts(b.scan()), "as iceberg-go reads it")
	}
	return want.content, true
}

// mayRefuseWhole allows for the two documented conflicts that are not between rows: a side removed a column that has
// had values, or the source has undone a merge and so set the target's work aside.
func (h *history) mayRefuseWhole(b *branch, a attempt) bool {
	for _, c := range slices.Concat(a.source.Since(a.base), b.head.Since(a.base), []*model.Commit{a.source, b.head}) {
		for _, column := range h.facts[a.base].columns {
			isRemoved := !slices.Contains(h.facts[a.source].columns, column) || !slices.Contains(h.facts[b.head].columns, column)
			if rows := h.facts[c].rows; isRemoved && len(where(rows, column, "")) < len(rows) {
				return true
			}
		}
	}
	return a.kind != "revert" && slices.ContainsFunc(a.source.Since(b.head), func(c *model.Commit) bool {
		return h.facts[c].undoes != nil && len(h.facts[c].undoes.Parents) > 1
	})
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
	require.Equal(h, texts(removed), texts(before), "the rows before, in the diff")
	require.Equal(h, texts(added), texts(after), "the rows after, in the diff")
	require.Equal(h, counts, diff.RowCounts)
	if h.shape.Key != noKey {
		require.EqualValues(h, len(removed)+len(added)-len(idsOf(slices.Concat(removed, added))), diff.Changed, "the changed rows, in the diff")
	}
}
