//go:build faults

package faults

import (
	"net"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestSIGTERMFinishesWritesOnBothProtocols(t *testing.T) {
	t.Parallel()
	d := startDatabase(t)
	s := newServer(t, d.door.address, nil)
	s.awaitReady()
	s.REST("main").CreateNamespace(namespace)
	s.REST("main").CreateTable("db.t")
	s.Branch("dev", "main")
	rest, thrift := s.REST("dev"), stack.DialThrift(t, s.thrift.address)

	// The writes go to different branches, so that each can be seen to wait in Postgres.
	blocker, err := d.connect().Begin(t.Context())
	require.NoError(t, err)
	_, err = blocker.Exec(t.Context(), `SELECT FROM tarn_refs FOR UPDATE`)
	require.NoError(t, err)
	var writes errgroup.Group
	var snapshot int64
	writes.Go(func() (err error) { snapshot, err = rest.TryAppend("db.t"); return err })
	writes.Go(func() error { return thrift.Call(t.Context(), "create_database", nil, ms.Database{Name: "late"}) })
	await(t, "both writes to wait", func() bool {
		var waiting int
		require.NoError(t, blocker.QueryRow(t.Context(), `SELECT count(*) FROM pg_locks WHERE NOT granted`).Scan(&waiting))
		return waiting == 2
	})

	require.NoError(t, s.Signal(syscall.SIGTERM))
	for _, address := range s.addresses {
		await(t, "a port to close", func() bool {
			conn, err := net.Dial("tcp", address)
			if err == nil {
				require.NoError(t, conn.Close())
			}
			return err != nil
		})
	}
	require.False(t, s.hasExited())
	require.NoError(t, blocker.Rollback(t.Context()))
	require.NoError(t, writes.Wait())
	require.NoError(t, s.awaitExit())

	s.launch()
	s.awaitReady()
	require.Equal(t, []int64{snapshot}, s.REST("dev").Load("db.t").Lineage())
	require.Contains(t, stack.Ask[[]string](stack.DialThrift(t, s.thrift.address), "get_all_databases"), "late")
}
