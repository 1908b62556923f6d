package gc

import (
	"os"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestVerifyNamesWhatIsMissingOrDamaged(t *testing.T) {
	l := start(t)
	lost := l.filesWith(".parquet")[0]
	l.Tag("v1", "main")
	l.REST("main").Drop(orders)
	require.NoError(t, os.Remove(lost))
	verify := func(revision string) []client.Problem {
		verdict, err := l.API.Verify(t.Context(), revision)
		require.NoError(t, err)
		return verdict.Problems
	}
	require.Empty(t, verify("main"))
	require.Equal(t, []client.Problem{{Revision: "v1", Table: orders, Location: "file://" + lost, Message: "it is missing"}}, verify(""))

	elsewhere := stack.Start(t, stack.Config{DatabaseURL: l.Config.DatabaseURL})
	verdict, err := elsewhere.API.Verify(t.Context(), "v1")
	require.NoError(t, err)
	require.Contains(t, verdict.Problems[0].Message, "outside the warehouse")

	// The server has the nodes in its cache.
	db, err := pgx.Connect(t.Context(), l.Config.DatabaseURL)
	require.NoError(t, err)
	defer db.Close(t.Context())
	_, err = db.Exec(t.Context(), `UPDATE tarn_nodes SET data = data || 'x'`)
	require.NoError(t, err)
	require.Contains(t, verify("main")[0].Message, "damaged")
}
