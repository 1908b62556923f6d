package rowmerge_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestAnUndoThatOneSideTookBackStandsInBothDirections(t *testing.T) {
	server := stack.New(t)
	for into := range 2 {
		h := start(server.Client, t, origin{Shape: shape{2, false, keyByProperty, copyOnWrite}, Branches: 2, Appends: 1}, newTally())
		a, b := h.branches[0], h.branches[1]
		load := a.head
		h.revert(a, load, step{})
		h.play(step{Kind: "append", Branch: 0})
		h.revert(b, load, step{})
		h.revert(b, b.head, step{})
		h.play(step{Kind: "append", Branch: 1})
		h.play(step{Kind: "merge", Branch: into})
		require.Equal(t, []string{"5", "6", "7", "8"}, idsOf(h.branches[into].scan()))
	}
}

func TestAnUndoneMergeOfACompactionMergesBack(t *testing.T) {
	h := start(stack.New(t).Client, t, origin{Shape: shape{2, false, keyByProperty, copyOnWrite}, Branches: 2, Appends: 2}, newTally())
	a, b := h.branches[0], h.branches[1]
	h.play(step{Kind: "compact"})
	h.play(step{Kind: "append", Branch: 1})
	h.merge(b, a.name, a.head, step{})
	h.revert(b, b.head, step{})
	h.play(step{Kind: "append"})
	h.merge(a, b.name, b.head, step{})
	require.Len(t, a.scan(), 12)
}

func TestAnUndoneMergeThatChangedNoRowMergesBack(t *testing.T) {
	h := start(stack.New(t).Client, t, origin{Shape: shape{2, false, keyByProperty, copyOnWrite}, Branches: 2, Appends: 2}, newTally())
	a, b := h.branches[0], h.branches[1]
	moved := where(a.scan(), "id", "5")
	h.change(a, "update", byPosition, moved, moved)
	h.play(step{Kind: "append", Branch: 1})
	h.merge(b, a.name, a.head, step{})
	h.revert(b, b.head, step{})
	h.merge(a, b.name, b.head, step{})
	require.Len(t, a.scan(), 10)
}

func TestATableIsNotReplacedByMergingAnUndoWhoseHistoryHasExpired(t *testing.T) {
	h := start(stack.New(t).Client, t, origin{Shape: shape{2, false, noKey, copyOnWrite}, Branches: 2, Appends: 1}, newTally())
	a, b := h.branches[0], h.branches[1]
	h.change(a, "delete", byPosition, where(a.scan(), "id", "1"), nil)
	h.revert(a, a.head, step{})
	h.play(step{Kind: "expire"})
	h.merge(b, a.name, a.head, step{})
	h.change(a, "delete", byPosition, where(a.scan(), "id", "1"), nil)
	h.change(b, "delete", byPosition, where(b.scan(), "id", "2"), nil)
	h.merge(a, b.name, b.head, step{})
	require.Equal(t, []string{"3", "4"}, idsOf(a.scan()))
}

func TestAnUndoneAppendTakesARowThatWasDeletedAndWrittenAgain(t *testing.T) {
	server := stack.New(t)
	for _, key := range []string{keyByProperty, noKey} {
		h := start(server.Client, t, origin{Shape: shape{2, false, key, copyOnWrite}, Branches: 2, Appends: 2}, newTally())
		a, b := h.branches[0], h.branches[1]
		load, moved := a.head, where(a.scan(), "id", "5")
		h.change(a, "update", byPosition, moved, moved)
		h.revert(a, load, step{})
		require.Len(t, a.scan(), 4)

		h.change(b, "update", byEquality, moved, moved)
		h.revert(b, load, step{})
		require.Len(t, b.scan(), 4)
	}
}
