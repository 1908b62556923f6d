package api

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// walk returns the items of all pages of a listing, whose path has a query.
func walk[Page, Item any](s *stack.Server, path string, open func(Page) ([]Item, string)) (all []Item) {
	for token := ""; ; {
		var page Page
		s.Do(http.MethodGet, root+path+token, nil).Into(&page)
		items, next := open(page)
		if all, token = append(all, items...), "&page_token="+next; next == "" {
			return all
		}
	}
}

func TestNamespacesAreListedOneLevelAtATime(t *testing.T) {
	s, main := start(t)
	for _, name := range []string{"a", "a.x", "a.x.deep", "a.y"} {
		main.CreateNamespace(name)
	}
	names := func(query string) []string {
		return each(walk(s, "/namespaces?limit=1"+query, func(p client.NamespacePage) ([]client.Entry, string) { return p.Namespaces, p.NextPageToken }),
			func(e client.Entry) string { return e.Name })
	}
	require.Equal(t, []string{"a", "db"}, names(""))
	require.Equal(t, []string{"a.x", "a.y"}, names("&namespace=a"))
}

func TestSearchFindsNamesColumnsAndComments(t *testing.T) {
	s, main, dev := fork(t, "db.Orders", "db.old_orders", "db.lost")
	main.CreateTable("db.notes", "comment", "Kept for the Auditors")
	main.Do(http.MethodPost, "/namespaces/db/tables", `{"name":"people","schema":{"type":"struct","fields":[{"id":1,"name":"home","required":false,
		"type":{"type":"struct","fields":[{"id":2,"name":"zip","required":false,"type":"string","doc":"audited yearly"}]}}]}}`).OK()
	dev.Drop("db.Orders")
	find := func(query string) []string {
		return each(walk(s, "/search?limit=1&"+query, func(p client.SearchPage) ([]client.Match, string) { return p.Matches, p.NextPageToken }),
			func(m client.Match) string { return fmt.Sprint(m.Name, m.Lines) })
	}
	require.Equal(t, []string{"db.old_orders[]", "db.Orders[]"}, find("text=ORDER"))
	require.Equal(t, []string{"db.old_orders[]"}, find("text=order&rev=dev"))
	require.Empty(t, find("text=order&in=columns"))

	require.NoError(t, os.Remove(stack.LocalPath(dev.Load("db.lost").MetadataLocation)))
	s = s.Another()
	require.Equal(t, []string{"db.notes[Kept for the Auditors]", "db.people[home.zip: audited yearly]"}, find("text=audit&in=columns"))
	var page client.SearchPage
	s.Do(http.MethodGet, root+"/search?text=zip&in=columns", nil).Into(&page)
	require.Equal(t, 1, page.Unreadable)

	for query, cause := range map[string]string{"": "missing", "text=%00": "control", "text=a&in=rows": "names or columns", "text=" + strings.Repeat("a", 257): "256"} {
		s.Do(http.MethodGet, root+"/search?"+query, nil).Fails(http.StatusBadRequest, "invalid", cause)
	}
}

func TestTheGraphHasEachCommitOnceAndBeforeItsParents(t *testing.T) {
	s, main, dev := fork(t, "db.a", "db.b")
	merge := func(source, target string) {
		_, err := s.API.Merge(t.Context(), client.MergeRequest{Source: source, Target: target})
		require.NoError(t, err)
	}
	touch(dev, "db.a", "1")
	touch(main, "db.b", "1")
	merge("main", "dev")
	touch(main, "db.b", "2")
	merge("dev", "main")
	touch(dev, "db.a", "2")
	graph := func(query string) []client.Commit {
		return walk(s, "/graph?"+query, func(p client.LogPage) ([]client.Commit, string) { return p.Commits, p.NextPageToken })
	}
	all := graph("rev=main&rev=dev&rev=main")
	require.Len(t, all, 10)
	seen := map[string]bool{}
	for _, commit := range all {
		for _, id := range append(commit.Parents, commit.ID) {
			require.False(t, seen[id])
		}
		seen[commit.ID] = true
	}
	require.Equal(t, all, graph("rev=main&rev=dev&limit=1"))
	require.Equal(t, all[1:], graph("limit=3"))
	require.Equal(t, all[:1], graph("rev=dev&not=main"))
	require.Equal(t, []client.Commit{s.Head("main"), s.Head("main~1")}, graph("rev=main&not=dev&limit=1"))
	s.Do(http.MethodGet, root+"/graph?rev=nope", nil).Fails(http.StatusNotFound, "not_found", "nope")
}

func TestPartitionsAndSnapshotsAddUpATablesFiles(t *testing.T) {
	s, main := start(t, "db.empty")
	main.CreateView("db.v", "select 1")
	s.Rows("main", "db.t").Create("id long, part string").
		Append(`{"id":1,"part":"b"},{"id":2,"part":"a"},{"id":3,"part":"a"}`).Append(`{"id":4,"part":"a"},{"id":5,"part":"c"}`).Delete(5)
	partitions := func(table string) []string {
		return each(walk(s, "/table/partitions?limit=1&table="+table, func(p client.PartitionPage) ([]client.Partition, string) { return p.Partitions, p.NextPageToken }),
			func(p client.Partition) string { return fmt.Sprint(p.Name, " ", p.Files.Rows, p.Files.DataFiles) })
	}
	require.Equal(t, []string{"part=a 3 2", "part=b 1 1"}, partitions("db.t"))
	var list client.SnapshotList
	s.Do(http.MethodGet, root+"/table/snapshots?table=db.t&limit=2", nil).Into(&list)
	require.Equal(t, 3, list.Total)
	require.Equal(t, []int64{4, 5}, each(list.Snapshots, func(s client.Snapshot) int64 { return *s.Rows }))
	for _, name := range []string{"db.empty", "db.v"} {
		require.Empty(t, partitions(name))
		s.Do(http.MethodGet, root+"/table/snapshots?table="+name, nil).Into(&list)
		require.Zero(t, list.Total)
	}
}

func TestAMergeBringsOnlyTheSourceThatWasSeen(t *testing.T) {
	s, _, dev := fork(t, "db.a")
	touch(dev, "db.a", "reviewed")
	reviewed, before := s.Head("dev").ID, s.Head("main")
	var preview client.Result
	s.Do(http.MethodGet, root+"/merge/preview?source=dev&target=main", nil).Into(&preview)
	require.Equal(t, []string{"changed db.a"}, each(preview.Changes, summary))
	request, err := s.API.OpenReview(t.Context(), client.NewReview{Source: "dev", Target: "main"})
	require.NoError(t, err)
	mergeRequest := func(expected string) stack.Reply {
		return s.Do(http.MethodPost, fmt.Sprintf("%s/merge-requests/%d/merge", root, request.ID), client.ReviewMerge{ExpectedSource: expected})
	}

	touch(dev, "db.a", "slipped in")
	_, err = s.API.Merge(t.Context(), client.MergeRequest{Source: "dev", Target: "main", ExpectedSource: reviewed})
	refused(t, err, "conflict", "dev has moved")
	mergeRequest(reviewed).Fails(http.StatusConflict, "conflict", "dev has moved")
	require.Equal(t, before, s.Head("main"))
	mergeRequest(s.Head("dev").ID).OK()
}
