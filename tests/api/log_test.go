package api

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// messages returns a log, which must not depend on the size of its pages.
func messages(t *testing.T, s *stack.Server, query client.LogQuery) []string {
	t.Helper()
	whole := stack.Collect(t, s.API.Log(t.Context(), query))
	query.PageSize = 1
	require.Equal(t, whole, stack.Collect(t, s.API.Log(t.Context(), query)))
	return each(whole, func(commit client.Commit) string { return commit.Message })
}

func TestLogFilters(t *testing.T) {
	s, _ := start(t, "db.a", "db.b", "db.c")
	drop := func(author, table string, meta map[string]string) string {
		commit, err := s.As(author).Drop(t.Context(), client.DropRequest{Table: table, Note: client.Note{Message: table, Meta: meta}})
		require.NoError(t, err)
		return commit.Time.Format(time.RFC3339Nano)
	}
	drop("ann", "db.a", map[string]string{"run": "1", "code": "x=y"})
	second := drop("Zoë", "db.b", map[string]string{"run": "1"})
	drop("ann", "db.c", map[string]string{"run": "2"})

	require.Equal(t, []string{"db.c", "db.a"}, messages(t, s, client.LogQuery{Author: "ANN"}))
	require.Equal(t, []string{"db.b"}, messages(t, s, client.LogQuery{Author: "Zoë"}))
	require.Equal(t, []string{"db.b", "db.a"}, messages(t, s, client.LogQuery{Meta: map[string]string{"run": "1"}}))
	require.Equal(t, []string{"db.a"}, messages(t, s, client.LogQuery{Meta: map[string]string{"run": "1", "code": "x=y"}}))
	require.Equal(t, []string{"db.c", "db.b"}, messages(t, s, client.LogQuery{Since: second}))
	require.Equal(t, []string{"db.a"}, messages(t, s, client.LogQuery{Since: "1 hour ago", Until: second, Author: "ann"}))
	require.Equal(t, []string{"db.b", "Create table db.b"}, messages(t, s, client.LogQuery{Table: "DB.B"}))
	require.Equal(t, []string{"Create table db.b"}, messages(t, s, client.LogQuery{Table: "db.b@main~2"}))
	require.Equal(t, []string{"Create namespace db", "Create the catalog"}, messages(t, s, client.LogQuery{Revision: "main~6"}))
}

func TestLogFollowsRenames(t *testing.T) {
	s, main := start(t, "db.old", "db.other")
	main.Append("db.old")
	main.Rename("db.old", "db.new")
	main.Append("db.other")
	main.Append("db.new")
	require.Equal(t, []string{"Append to db.new", "Rename table db.old to db.new", "Append to db.old", "Create table db.old"},
		messages(t, s, client.LogQuery{Table: "db.new"}))
}

func TestATablesLogGoesOnPastManyOtherCommits(t *testing.T) {
	s, main := start(t, "db.old", "db.other")
	main.Rename("db.old", "db.new")
	for i := range 510 {
		main.Rename([]string{"db.other", "db.another"}[i%2], []string{"db.another", "db.other"}[i%2])
	}
	require.Equal(t, []string{"Rename table db.old to db.new", "Create table db.old"}, messages(t, s, client.LogQuery{Table: "db.new"}))
}

func TestLogFollowsASwap(t *testing.T) {
	s, main := start(t, "db.t", "db.other")
	main.Append("db.t")
	main.CreateTable("db.tmp")
	main.Rename("db.t", "db.backup")
	main.Rename("db.tmp", "db.t")
	main.Drop("db.backup")
	main.CreateTable("db.tmp")
	require.Equal(t, []string{
		"Rename table db.tmp to db.t", "Rename table db.t to db.backup", "Create table db.tmp", "Append to db.t", "Create table db.t",
	}, messages(t, s, client.LogQuery{Table: "db.t"}))
}

func TestPagesDescribeTheCommitThatTheFirstSaw(t *testing.T) {
	s, main := start(t, "db.a", "db.b", "db.c")
	paths := []string{"/log?limit=2", "/tables?limit=2", "/diff?from=main~3&to=main&limit=2", "/diff?from=main~3&to=main&merge_base=true&limit=2"}
	secondPages := map[string]string{}
	for _, path := range paths {
		var first struct {
			Token string `json:"next_page_token"`
		}
		s.Do(http.MethodGet, root+path, nil).Into(&first)
		next := root + path + "&page_token=" + first.Token
		secondPages[next] = string(s.Do(http.MethodGet, next, nil).OK().Body)
		require.NotContains(t, secondPages[next], "db.b")
	}
	main.Drop("db.c")
	main.CreateTable("db.d")
	other := s.Another()
	for next, want := range secondPages {
		require.Equal(t, want, string(other.Do(http.MethodGet, next, nil).OK().Body))
	}
}
