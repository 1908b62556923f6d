package rest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestUnreachableDatabase(t *testing.T) {
	direct, _ := shop(t)
	link, databaseURL := stack.NewDatabaseGate(t, direct.Config.DatabaseURL)
	s := stack.Start(t, stack.Config{DatabaseURL: databaseURL, Files: direct.Config.Files})
	main, key := s.REST("main"), newKey()
	commit := main.Load("sales.orders").NextAppend()
	check := unchanged(t, direct)

	link.SetCut(true)
	for _, reply := range []stack.Reply{
		s.Do(get, "/iceberg/v1/config", nil),
		main.Do(get, ordersPath, nil),
		main.Do(get, tablesPath, nil),
		main.Do(post, tablesPath, newTable("t", nil)),
		main.Do(post, ordersPath, commit),
		main.Do(post, ordersPath, commit, key...),
		main.Do(del, ordersPath, nil),
	} {
		reply.Fails(503, "ServiceUnavailableException", "database is unavailable")
		require.Empty(t, reply.Header.Get("Retry-After"))
	}
	require.Equal(t, 503, main.Do(head, ordersPath, nil).Status, "an outage must not read as a missing table")
	s.Do(get, "/api/v1/branches", nil).Fails(503, "unavailable", "database is unavailable")
	check()

	// A failure is not an outcome that the key replays.
	link.SetCut(false)
	require.Equal(t, []int64{commit.Snapshot.ID}, table(main.Do(post, ordersPath, commit, key...)).Lineage())
}
