package rowmerge_test

import (
	"testing"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestColumnsOfThreeBranchesMergeBack(t *testing.T) {
	h := start(stack.New(t).Client, t, origin{Shape: shape{2, false, keyByProperty, copyOnWrite}, Branches: 3, Appends: 1}, newTally())
	a, b, c := h.branches[0], h.branches[1], h.branches[2]
	h.play(step{Kind: "column", Branch: 0})
	h.play(step{Kind: "column", Branch: 1})
	h.merge(b, a.name, a.head, step{})
	h.play(step{Kind: "column", Branch: 1})
	h.merge(a, b.name, b.head, step{})
	h.play(step{Kind: "column", Branch: 2})
	h.play(step{Kind: "column", Branch: 2})
	h.play(step{Kind: "append", Branch: 2})
	h.merge(a, c.name, c.head, step{})
	h.play(step{Kind: "append", Branch: 2})
	h.merge(c, a.name, a.head, step{})
}
