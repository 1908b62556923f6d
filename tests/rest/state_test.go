package rest

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestStateTablesFollowTheCatalog(t *testing.T) {
	s, main := shop(t)
	rows := func(name string) string {
		snapshots := main.Load(name).Metadata.Snapshots
		if len(snapshots) == 0 {
			return "0"
		}
		return snapshots[0].Summary["total-records"]
	}
	before := main.Load("tarn.tags")
	require.Equal(t, before, main.Load("TARN.Tags"))
	s.Tag("team/v1", "main")
	require.Equal(t, before.Metadata.UUID, main.Load("tarn.tags").Metadata.UUID)
	require.Equal(t, "1", rows("tarn.tags"))

	s.Branch("etl", "main")
	s.REST("etl").CreateTable("sales.theirs")
	main.CreateTable("sales.ours")
	for name, want := range map[string]string{
		"tarn.diff": "0", "tarn@etl.diff": "1", "tarn.diff@etl": "1", "tarn.diff(main,etl)": "2", "tarn.changes(main, etl)": "1",
		"tarn.diff(team/v1,etl~1)": "0",
	} {
		require.Equal(t, want, rows(name), name)
	}
	require.Equal(t, rows("tarn.log"), rows("tarn.log(etl)"))
	require.NotEqual(t, rows("tarn.log"), rows("tarn.log(etl~1)"))
}

func TestTheStateNamespaceIsReadOnlyAndUnlisted(t *testing.T) {
	s, main := shop(t)
	main.CreateNamespace("tarnished")
	defer unchanged(t, s)()
	require.Equal(t, []string{"sales", "tarnished"}, list(main, "/namespaces").names())
	require.Empty(t, list(main, "/namespaces?parent=tarn").names())
	require.Equal(t, []string{"branches", "checks", "diff", "health", "log", "tags"}, list(main, "/namespaces/tarn/tables").names())
	for _, reply := range []stack.Reply{
		main.Do(http.MethodPost, "/namespaces", object{"namespace": []string{"Tarn"}}),
		main.Do(http.MethodPost, "/namespaces", object{"namespace": []string{"tarn", "inner"}}),
		main.Do(http.MethodPost, "/namespaces/tarn/tables", newTable("t", nil)),
		main.Do(http.MethodDelete, stack.TablePath("tarn.log"), nil),
		main.Update("tarn.log", stack.SetProperties("a", "b")),
		main.Do(http.MethodPost, "/tables/rename", move("sales.orders", "tarn.orders")),
	} {
		reply.Fails(http.StatusBadRequest, "BadRequestException", "reserved")
	}
	main.Do(http.MethodGet, stack.TablePath("tarn.diff(main)"), nil).Fails(http.StatusNotFound, "NoSuchTableException", "diff(FROM,TO)")
	main.Do(http.MethodGet, stack.TablePath("tarn.log(nope)"), nil).Fails(http.StatusBadRequest, "BadRequestException", `"nope"`)
}
