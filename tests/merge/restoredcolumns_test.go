package merge_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

// revertWithNotes undoes a commit, and returns what the result says of that.
func (c cells) revertWithNotes(commit string) []string {
	result, err := c.server.API.Revert(c.t.Context(), client.RevertRequest{Commit: commit, Branch: c.branch})
	require.NoError(c.t, err)
	return result.Notes
}

func TestARewriteWithoutAColumnDoesNotEmptyItElsewhere(t *testing.T) {
	const reason = "rewrote rows after it had dropped the column b"
	main := emptyCells(t, serverWithNamespace(t), "t")
	main.insert("1 p a b", "2 p a b", "3 q a b")
	old := main.fork("old")
	drop := main.withoutColumn("b")
	rewriter, remover := main.fork("rewriter"), main.fork("remover")
	rewriter.Delete(1)
	remover.Delete(3)

	_, err := main.server.API.CherryPick(t.Context(), client.CherryPickRequest{Commit: rewriter.branch, Branch: old.branch})
	require.ErrorContains(t, err, reason)
	require.Empty(t, main.revertWithNotes(drop))
	main.conflicts(rewriter, asItIs, reason)
	main.merges(remover, asItIs, "1 p a b", "2 p a b")

	notes := rewriter.merges(main, asItIs, "2 p a NULL")
	require.Contains(t, notes, "the column b is back, but is empty in any rows that "+rewriter.branch)
}
