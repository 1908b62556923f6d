package merge_test

import (
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestRowWorkPastTheSizeIsRefusedWithoutTrino(t *testing.T) {
	server := stack.Start(t, stack.Config{MaxRowBytes: 100})
	server.REST("main").CreateNamespace("db")
	main := open(t, server, "main", table.Identifier{"db", "large"})
	main.create(shape{version: 2})
	main.append(1, 2, 3)
	dev := main.fork("dev")
	dev.delete("copy-on-write", 1)
	head := main.delete("copy-on-write", 2)
	const size = `[0-9.]+ \w?i?B, and the server's --max-compare-size is 100 B`

	_, err := server.API.Merge(t.Context(), client.MergeRequest{Source: "dev", Target: "main"})
	var refusal *client.Error
	require.ErrorAs(t, err, &refusal)
	require.Len(t, refusal.Conflicts, 1)
	require.Regexp(t, size+".*--trino-url", refusal.Conflicts[0].Reason)
	require.Equal(t, head, main.head())

	_, err = server.API.DiffRows(t.Context(), client.RowDiffQuery{From: "main", To: "dev", Table: "db.large"})
	require.Regexp(t, size, err)
	_, err = server.API.Blame(t.Context(), client.BlameQuery{Table: "db.large", Where: "id = 3"})
	require.Regexp(t, size, err)
}
