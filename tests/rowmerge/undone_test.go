package rowmerge_test

import (
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/model"
)

// This file has the two rules that go by what was reverted, which no three sets of rows show.

// basesAfterSharedUndos returns other bases by which a row may be merged. An undo that both sides have made belongs to
// their base, so that what either did afterwards stands. But Tarn knows of it only until its snapshots expire.
func (h *history) basesAfterSharedUndos(b *branch, a attempt, base content) (bases []content) {
	add := func(at *model.Commit, ids []string) {
		rows := base.rows
		for _, id := range ids {
			rows = slices.Concat(minus(rows, where(rows, "id", id)), where(h.facts[at].rows, "id", id))
		}
		bases = append(bases, content{base.columns, rows})
	}
	if a.kind == "revert" {
		for _, ours := range h.undosOf(a.bases[0], b.head.Since(a.bases[0])) {
			add(a.source, h.changedIDs(a.bases[0], ours))
		}
		return bases
	}
	for _, theirs := range a.source.Since(b.head) {
		for _, ours := range h.undosOf(h.facts[theirs].undoes, b.head.Since(a.source)) {
			add(theirs, h.changedIDs(theirs))
			add(ours, h.changedIDs(ours))
		}
	}
	return bases
}

// undosOf returns those of some commits that revert any of the work of another, which may be nil.
func (h *history) undosOf(commit *model.Commit, among []*model.Commit) []*model.Commit {
	work := h.workOf(commit)
	return slices.DeleteFunc(among, func(c *model.Commit) bool {
		return !slices.ContainsFunc(h.workOf(h.facts[c].undoes), func(w *model.Commit) bool { return slices.Contains(work, w) })
	})
}

// workOf returns a commit with all that it merged or reverted.
func (h *history) workOf(commit *model.Commit) (work []*model.Commit) {
	if commit == nil {
		return nil
	}
	for _, c := range commit.Since(commit.Parents[0]) {
		work = append(append(work, c), h.workOf(h.facts[c].undoes)...)
	}
	return work
}

// changedIDs returns the ids of the rows that some commits changed.
func (h *history) changedIDs(commits ...*model.Commit) []string {
	var changed []row
	for _, c := range commits {
		before, after := h.facts[c.Parents[0]].rows, h.facts[c].rows
		changed = slices.Concat(changed, minus(before, after), minus(after, before))
	}
	return idsOf(changed)
}

// checkUndoneMerge requires that the source has reverted a merge which the branch lacks, and that this merge had
// brought work of the branch's other than a compaction. Merging the revert would take that work from the branch.
func (h *history) checkUndoneMerge(b *branch, source *model.Commit) {
	ours := b.head.Ancestors()
	isOurWork := func(c *model.Commit) bool { return slices.Contains(ours, c) && !h.facts[c].isCompaction }
	var undone []*model.Commit
	for _, c := range source.Since(b.head) {
		merge := h.facts[c].undoes
		if merge != nil && len(merge.Parents) > 1 && !slices.Contains(ours, merge) && slices.ContainsFunc(merge.Since(merge.Parents[0]), isOurWork) {
			undone = append(undone, merge)
		}
	}
	require.NotEmpty(h, undone, "no merge of the branch's work was undone")
	if len(h.changedIDs(undone...)) > 0 {
		h.tally.events["refusal over an undone merge of rows"]++
		return
	}
	changedColumns := func(c *model.Commit) bool { return !slices.Equal(h.facts[c].columns, h.facts[c.Parents[0]].columns) }
	repartitioned := func(c *model.Commit) bool {
		return h.versionAt(c).isPartitioned() != h.versionAt(c.Parents[0]).isPartitioned()
	}
	changedDefinition := slices.ContainsFunc(undone, changedColumns) || slices.ContainsFunc(undone, repartitioned)
	require.True(h, changedDefinition, "the undone merges changed neither rows nor definition")
	h.tally.events["refusal over an undone merge of a definition"]++
}
