package rowmerge_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// The file that leaves is taken unread, and the one that has its other row is read. The judge checks the counts.
func TestARowThatMovedToAnotherPartitioningIsNotCounted(t *testing.T) {
	h := start(stack.New(t).Client, t, origin{Shape: shape{2, true, keyByRequest, "merge-on-read"}, Branches: 2, Appends: 3}, newTally())
	a, b := h.branches[0], h.branches[1]
	h.play(step{Kind: "repartition", Branch: 1})
	h.change(a, "append", byEquality, nil, []row{{"id": "1000", "part": "q", "x": "x", "y": "y"}})
	h.change(b, "delete", byPosition, where(b.scan(), "id", "3"), nil)
	h.change(b, "update", copyOnWrite, where(b.scan(), "id", "2"), []row{{"id": "2", "part": "p", "x": "new", "y": "y"}})
	h.merge(a, b.name, b.head, step{})
	require.Len(t, a.scan(), 12)
}
