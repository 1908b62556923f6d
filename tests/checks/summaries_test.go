package checks

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestSummariesCountRowsThatChanged(t *testing.T) {
	l, dev := startParted(t, "", "tarn.merge.key", "id")
	files := l.parquetFiles()
	dev.Delete(5).Append(`{"id":5,"key":"new"}`)
	dataOf := func(from, to string) *client.DataChange {
		return stack.Collect(t, l.API.Diff(t.Context(), client.DiffQuery{From: from, To: to}))[0].Data
	}
	update := dataOf("dev~2", "dev")
	require.Equal(t, &client.RowCounts{Changed: 1}, update.Rows)
	require.Equal(t, []int64{1, 1, 3, 3}, []int64{update.Added.Rows, update.Removed.Rows, update.Added.FileRows, update.Removed.FileRows})

	questions := l.hook("timeout: 5m")
	done := later(t.Context(), l.API.Merge, client.MergeRequest{Source: "dev", Target: "main"})
	asked := receive(t, questions)
	asked.answer <- yes
	require.NoError(t, receive(t, done).err)
	require.Equal(t, &client.RowCounts{Removed: 1, Changed: 1}, asked.Changes[0].Rows)
	require.EqualValues(t, 1, asked.Changes[0].Added.Rows)

	for _, path := range files {
		require.NoError(t, os.Remove(path))
	}
	require.Equal(t, update, dataOf("dev~2", "dev"), "it is remembered")
	require.Equal(t, &client.RowCounts{Added: 3}, dataOf("dev~4", "dev~2").Rows, "whole files need no reading")
	unknown := dataOf("dev~3", "dev~2")
	require.True(t, unknown.RowsUnknown && unknown.Rows == nil)
	require.Contains(t, unknown.RowsProblem, ".parquet")
	require.EqualValues(t, 4, unknown.Removed.Rows, "a limit on removals must not see a zero")
}
