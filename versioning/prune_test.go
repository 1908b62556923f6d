package versioning

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
)

// Equal contents give equal nodes, so a commit can need again what is about to be pruned.
func TestPruneSparesNodesThatACommitStoresAgain(t *testing.T) {
	for _, look := range []int{0, 1, 2} {
		url := pgtest.NewDatabase(t)
		s := openStore(t, url, Options{})
		fill := func(value string) *Commit {
			edits := map[string]string{}
			for i := range 500 {
				edits[fmt.Sprint("key", i)] = value
			}
			commit, err := s.Transact(ctx, rev(t, "main"), writing(edits))
			require.NoError(t, err)
			return commit
		}
		old, want := fill("old"), "new"
		fill("new")
		require.NoError(t, s.Expire(ctx, []CommitID{old.ID}))

		looks := 0
		pruned, err := s.Prune(ctx, s.Now(), func(context.Context) ([]CommitID, error) {
			if looks++; looks == look {
				want = "old"
				fill(want)
			}
			return nil, nil
		})
		require.NoError(t, err)
		require.True(t, look > 0 || pruned > 0)
		require.GreaterOrEqual(t, looks, look)
		require.NoError(t, s.NewAudit().Commit(ctx, head(t, s, "main").ID, true), "after look %d", look)
		require.Equal(t, want, contents(t, openStore(t, url, Options{}), "main")["key7"])
	}
}
