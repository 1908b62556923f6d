package api

import (
	"os"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// blamed gives each row's id and commit.
func blamed(t *testing.T, s *stack.Server, table, where string) []string {
	t.Helper()
	blame, err := s.API.Blame(t.Context(), client.BlameQuery{Table: table, Where: where})
	require.NoError(t, err)
	return each(blame.Rows, func(row client.BlamedRow) string {
		if row.OrEarlier {
			row.Commit += " or earlier"
		}
		return string(row.Row["id"]) + " " + row.Commit
	})
}

func TestBlamePassesOverRewritesAndRenames(t *testing.T) {
	s, main := start(t)
	rows := s.Rows("main", "db.t").Create("id long, v string").Append(`{"id":1,"v":"a"},{"id":2,"v":"a"},{"id":3,"v":"a"}`)
	loaded := s.Head("main")
	rows.Delete(2).Append(`{"id":2,"v":"b"},{"id":3,"v":"a"}`) // the delete rewrites the other two
	updated := s.Head("main").ID
	main.CreateTable("db.other")
	rows.Alter(func(u *table.UpdateSchema) { u.RenameColumn([]string{"v"}, "w") })
	main.Rename("db.t", "db.u")

	require.ElementsMatch(t, []string{"1 " + loaded.ID, "2 " + updated, "3 " + loaded.ID, "3 " + updated}, blamed(t, s, "db.u", "id > 0"))
	require.Equal(t, []string{"2 " + loaded.ID}, blamed(t, s, "db.t@"+loaded.ID, "id = 2"))
	require.Empty(t, blamed(t, s, "db.u", "id = 4"))

	first, err := s.API.Blame(t.Context(), client.BlameQuery{Table: "db.u", Where: "id > 0", Limit: 1})
	require.NoError(t, err)
	require.EqualValues(t, 4, first.Total)
	require.Equal(t, []client.BlamedRow{{
		Row: client.Row{"id": []byte("1"), "w": []byte(`"a"`)}, Commit: loaded.ID, Author: loaded.Author, Time: loaded.Time, Message: loaded.Message,
	}}, first.Rows)
}

func TestBlameFollowsMergesAndSquashes(t *testing.T) {
	s, _ := start(t)
	s.Rows("main", "db.t").Create("id long")
	var want []string
	for branch, id := range map[string]string{"merged": "1", "squashed": "2", "partly": "3"} {
		s.Branch(branch, "main")
		s.Rows(branch, "db.t").Append(`{"id":` + id + `}`)
		want = append(want, id+" "+s.Head(branch).ID)
		s.Rows(branch, "db.t").Append(`{"id":-` + id + `}`)
	}
	for _, branch := range []string{"merged", "squashed"} {
		_, err := s.API.Merge(t.Context(), client.MergeRequest{Source: branch, Target: "main", Squash: branch == "squashed"})
		require.NoError(t, err)
	}
	merge(t, s, only("partly", "main", "db.t"))
	require.ElementsMatch(t, want, blamed(t, s, "db.t", "id > 0"))
}

func TestBlameStopsWhereFilesAreGone(t *testing.T) {
	s, _ := start(t)
	rows := s.Rows("main", "db.t").Create("id long").Append(`{"id":1},{"id":2}`)
	replaced := dataFiles(t, rows)[0]
	rows.Delete(2)
	rewritten := s.Head("main").ID
	rows.Append(`{"id":3}`)
	require.NoError(t, os.Remove(replaced))
	require.Equal(t, []string{"1 " + rewritten + " or earlier", "3 " + s.Head("main").ID}, blamed(t, s, "db.t", "id > 0"))
}
