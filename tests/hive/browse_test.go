package hive

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func TestBrowsingRecordsNothing(t *testing.T) {
	l := start(t)
	l.main.create("orders", "p")
	l.main.insert("orders", "a", "1")
	l.main.insert("orders", "b", "2")
	dev := l.branch("dev")
	dev.overwrite("orders", "a", "unrecorded")
	l.main.overwrite("orders", "b", "unrecorded")
	heads := func() []client.Commit { return []client.Commit{l.Head("main"), l.Head("dev")} }
	before := heads()

	var first, second client.PartitionPage
	l.Do(http.MethodGet, "/api/v1/table/partitions?table=sales.orders&limit=1", nil).Into(&first)
	l.Do(http.MethodGet, "/api/v1/table/partitions?table=sales.orders&limit=1&page_token="+first.NextPageToken, nil).Into(&second)
	require.Equal(t, []client.Partition{{Name: "p=a"}}, first.Partitions)
	require.Equal(t, client.PartitionPage{Partitions: []client.Partition{{Name: "p=b"}}}, second)
	var found client.SearchPage
	l.Do(http.MethodGet, "/api/v1/search?text=ROW&in=columns", nil).Into(&found)
	require.Equal(t, []string{"row"}, found.Matches[0].Lines)
	for _, path := range []string{"table?table=sales.orders", "merge/preview?source=dev&target=main", "revert/preview?commit=main&branch=main"} {
		l.Do(http.MethodGet, "/api/v1/"+path, nil).OK()
	}
	require.Equal(t, before, heads())

	_, err := l.API.Merge(t.Context(), client.MergeRequest{Source: "dev", Target: "main", ExpectedSource: before[1].ID})
	require.ErrorContains(t, err, "dev has moved", "files that nobody has seen are not merged")
}
