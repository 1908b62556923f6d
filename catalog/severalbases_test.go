package catalog

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/versioning"
)

func TestSeveralBasesAreSpelledAsASum(t *testing.T) {
	ctx, c := t.Context(), newCatalog(t)
	start, err := c.Read(ctx, Server, versioning.Revision{})
	require.NoError(t, err)
	merge := func(parent, source *versioning.Commit) *versioning.Commit {
		_, err := c.store.Reset(ctx, versioning.Revision{}, parent, versioning.CommitID{}, "test")
		require.NoError(t, err)
		commit, err := c.Write(ctx, Server, versioning.Revision{}, func(_ context.Context, w *Writer) error {
			w.Describe("Merge", nil)
			w.txn.Merges(source)
			return nil
		})
		require.NoError(t, err)
		return commit
	}
	weigh := func(bases ...*versioning.Commit) map[versioning.CommitID]int {
		sum, err := c.NewAncestry().Weigh(ctx, "eid1", bases)
		require.NoError(t, err)
		weights := map[versioning.CommitID]int{}
		for _, term := range sum {
			weights[term.ID] += term.Weight
		}
		return weights
	}
	root := merge(start.Commit, start.Commit)
	a, b, third := merge(root, start.Commit), merge(root, start.Commit), merge(root, start.Commit)
	require.Equal(t, map[versioning.CommitID]int{a.ID: 1, b.ID: 1, third.ID: 1, root.ID: -2}, weigh(a, b, third))

	x, y := merge(a, b), merge(b, a)
	require.Equal(t, map[versioning.CommitID]int{x.ID: 1, y.ID: 1, a.ID: -1, b.ID: -1, root.ID: 1}, weigh(x, y))
	for range 5 {
		x, y = merge(x, y), merge(y, x)
	}
	require.Len(t, weigh(x, y), 15)
	require.Empty(t, weigh(merge(x, y), merge(y, x)))
}
