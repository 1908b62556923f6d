package rowmerge_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func startWithUpkeep(t *testing.T, server *stack.Server, from origin) (*history, *branch) {
	from.Branches, from.Appends = 2, 2
	h := start(server.Client, t, from, newTally())
	h.backend = server
	return h, h.branches[0]
}

func TestTheDeletesOfLargeFilesAreFoldedWithoutRewritingThem(t *testing.T) {
	server := stack.New(t)
	for _, format := range []int{2, 3} {
		h, a := startWithUpkeep(t, server, origin{Shape: shape{format, false, keyByIdentifier, copyOnWrite}, TargetFileBytes: "1"})
		for _, id := range []string{"1", "2", "3"} {
			h.change(a, "delete", byEquality, where(a.scan(), "id", id), nil)
		}
		h.change(a, "delete", byPosition, where(a.scan(), "id", "5"), nil)
		h.upkeep(a, false)

		after := a.load(a.rest)
		require.Len(t, after.data, 2)
		require.Len(t, after.deletes, 2)
		for _, entry := range after.data {
			require.NotContains(t, entry.DataFile().FilePath(), "compacted")
		}
	}
}

func TestAnEnginesRewriteCannotLoseDeletesThatWereFoldedMeanwhile(t *testing.T) {
	h, a := startWithUpkeep(t, stack.New(t), origin{Shape: shape{2, false, keyByIdentifier, copyOnWrite}, TargetFileBytes: "1"})
	rewrite := a.draft()
	rewrite.sequenceNumber = &a.metadata.CurrentSnapshot().SequenceNumber
	rewrite.addRows(rewrite.removeFile(a.data[0].DataFile()))
	h.change(a, "delete", byEquality, []row{rewrite.live[0].row}, nil)
	h.upkeep(a, false)

	require.True(t, rewrite.refresh())
	rewrite.send("replace").Fails(http.StatusBadRequest, "BadRequestException", "the rewrite would lose deletes")
}

func TestDeletesAreNeverLostOnFilesThatCannotBePutBack(t *testing.T) {
	h, a := startWithUpkeep(t, stack.New(t), origin{Shape: shape{2, false, keyByIdentifier, copyOnWrite}})
	slow := a.draft()
	slow.deleteByPosition(a.live[:1])
	h.upkeep(a, true)
	a.version = a.load(a.rest)
	h.change(a, "delete", byPosition, []row{slow.live[1].row}, nil)

	require.True(t, slow.refresh())
	slow.send("delete").Fails(http.StatusBadRequest, "BadRequestException", "another writer has changed their rows since")
}

func TestTheRetryOfACommitThatWasMovedPastACompactionIsKnown(t *testing.T) {
	server := stack.New(t)
	h, a := startWithUpkeep(t, server, origin{Shape: shape{3, true, keyByIdentifier, copyOnWrite}})
	late := a.draft()
	late.addRows([]storedRow{{row: row{"id": "99", "part": "p"}}})
	request := late.request("append")
	_, err := server.API.Compact(t.Context(), client.CompactRequest{Table: a.table, Branch: a.name})
	require.NoError(t, err)

	for range 2 {
		after := a.open(a.rest, a.rest.Do(http.MethodPost, stack.TablePath(a.table), request))
		require.Equal(t, late.id, after.metadata.CurrentSnapshot().SnapshotID)
		require.Len(t, after.scan(), len(h.facts[a.head].rows)+1)
	}
}
