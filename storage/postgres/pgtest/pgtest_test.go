package pgtest

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) { Main(m) }

func TestDatabasesAreApartAndDroppedAfterTheTest(t *testing.T) {
	var database string
	t.Run("two databases", func(t *testing.T) {
		for range 2 {
			database = NewDatabase(t)
			require.NoError(t, execute(database, "CREATE TABLE only_once (n int)"))
		}
	})
	require.ErrorContains(t, execute(database, "SELECT 1"), "does not exist")
}

func TestWithDatabase(t *testing.T) {
	for _, server := range []string{
		"postgres://u@127.0.0.1/old?sslmode=disable",
		"postgres://u@127.0.0.1?dbname=old",
		"host=127.0.0.1 dbname=old",
	} {
		config, err := pgx.ParseConfig(withDatabase(server, "new"))
		require.NoError(t, err)
		require.Equal(t, "new", config.Database, server)
	}
}
