package merge_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func TestAMergeStartsAgainIfTheTargetPicksFromItsSource(t *testing.T) {
	server := serverWithNamespace(t)
	gated := server.Gated()
	main := emptyCells(t, server, "t", "tarn.merge.key", "id")
	main.insert("1 p a b", "2 p a b")
	dev := main.fork("dev")
	load := dev.insert("9 q a b")
	dev.update("1 p dev b")
	main.update("1 p a main")
	pick := func(onto cells) string {
		picked, err := server.API.CherryPick(t.Context(), client.CherryPickRequest{Commit: load, Branch: onto.branch})
		require.NoError(t, err)
		return picked.Commit.ID
	}

	undoer := main.fork("undoer")
	picked := pick(undoer)
	finish := gated.HoldMerge(gated.API, dev.branch, undoer.branch)
	undoer.revertWithNotes(picked)
	require.NoError(t, finish())
	undoer.holds("1 p dev main", "2 p a b", "9 q a b")

	dev.Delete(9)
	finish = gated.HoldMerge(gated.API, dev.branch, main.branch)
	pick(main)
	require.NoError(t, finish())
	main.holds("1 p dev main", "2 p a b")
}
