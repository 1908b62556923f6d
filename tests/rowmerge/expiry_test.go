package rowmerge_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestAChangeThatTheBaseHasExpiredIsNotTakenForACherryPick(t *testing.T) {
	h := start(stack.New(t).Client, t, origin{Shape: shape{2, false, keyByProperty, copyOnWrite}, Branches: 3, Appends: 1}, newTally())
	a, b, c := h.branches[0], h.branches[1], h.branches[2]
	for _, branch := range []int{0, 0, 0, 1, 2} {
		h.play(step{Kind: "append", Branch: branch})
	}
	for range 2 {
		h.merge(b, a.name, a.head, step{})
		h.merge(c, a.name, a.head, step{})
		h.play(step{Kind: "expire"})
	}
	h.change(b, "delete", copyOnWrite, where(b.scan(), "id", "5"), nil)
	h.merge(b, c.name, c.head, step{})
	require.Len(t, b.scan(), 13)
}

func TestAColumnIsFilledThoughOnlyACompactionIsLeftToShowIt(t *testing.T) {
	h := start(stack.New(t).Client, t, origin{Shape: shape{2, false, keyByProperty, copyOnWrite}, Branches: 2, Appends: 1}, newTally())
	a := h.branches[0]
	h.play(step{Kind: "column"})
	addition := a.head
	for _, kind := range []string{"append", "compact", "expire"} {
		h.play(step{Kind: kind})
	}
	h.revert(a, addition, step{})
	require.Contains(t, a.content().columns, "c1")
}
