package gc

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func TestBlameMarksRowsFromExpiredHistory(t *testing.T) {
	l := start(t)
	l.main.Append(`{"id":2}`)
	l.age()
	l.main.Append(`{"id":3}`)
	blame, err := l.API.Blame(t.Context(), client.BlameQuery{Table: orders, Where: "id > 0"})
	require.NoError(t, err)
	require.Len(t, blame.Rows, 3)
	require.True(t, blame.Rows[0].OrEarlier)
	require.False(t, blame.Rows[2].OrEarlier)
	require.Equal(t, l.Head("main").ID, blame.Rows[2].Commit)
}
