//go:build faults

package faults

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// Few backends, taken in turn, so that whatever a session leaves behind is soon missed.
const poolerConfig = `
[databases]
postgres = host=127.0.0.1 port=%s user=tarn
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 8
server_round_robin = 1
log_connections = 0
log_disconnections = 0
`

func startPgBouncer(t *testing.T, d *database) (address string) {
	port := func(address string) string {
		_, port, err := net.SplitHostPort(address)
		require.NoError(t, err)
		return port
	}
	address = freeAddress(t)
	config := fmt.Sprintf(poolerConfig, port(d.door.address), port(address))
	if os.Geteuid() == 0 {
		config += "user = nobody\n"
	}
	path := filepath.Join(t.TempDir(), "pgbouncer.ini")
	require.NoError(t, os.WriteFile(path, []byte(config), 0o644))
	launch(t, nil, "pgbouncer", path).awaitOutput("process up")
	return address
}

func TestAPlainURLWorksBehindPgBouncer(t *testing.T) {
	t.Parallel()
	d := startDatabase(t)
	address := startPgBouncer(t, d)
	w := newWorld(t, d, address)
	w.startLoad()
	for range 3 {
		w.awaitProgress()
	}
	for _, op := range w.history.since(0) {
		require.Contains(t, []outcome{acknowledged, conflicted}, op.outcome, op.problem)
	}
	w.suffer(lostStatements)
	w.stopLoad()
	requireLocksExclude(t, w.servers)
	w.judge()

	// A collection runs under a lease. It comes last, because it expires the snapshots that are the ledgers.
	t.Log(w.servers[1].tarn("gc", "--keep", "0s", "--grace", "0s", "--yes"))
	require.Positive(t, stack.Collect(t, w.servers[0].API.Collections(t.Context()))[0].Deleted.Files)
	t.Log(w.servers[0].tarn("verify"))

	// This shows both that the URL has the last word, and that the pooler does break prepared statements.
	_, err := postgres.Open(t.Context(), databaseURL(address)+"&default_query_exec_mode=cache_statement")
	require.ErrorContains(t, err, "prepared statement")
}

func requireLocksExclude(t *testing.T, servers [2]*server) {
	const exclusive, onTable, granted, waiting = int32(3), int32(2), 1, 2
	type lock struct {
		ID    int64 `thrift:"1"`
		State int32 `thrift:"2"`
	}
	first, second := stack.DialThrift(t, servers[0].thrift.address), stack.DialThrift(t, servers[1].thrift.address)
	request := ms.Fields{[]ms.Fields{{exclusive, onTable, namespace, "locked"}}, nil, "user", "host"}
	held, wanted := stack.Ask[lock](first, "lock", request), stack.Ask[lock](second, "lock", request)
	require.EqualValues(t, granted, held.State)
	require.EqualValues(t, waiting, wanted.State)
	first.Do("unlock", ms.Fields{held.ID})
	require.EqualValues(t, granted, stack.Ask[lock](second, "check_lock", ms.Fields{wanted.ID}).State)
	second.Do("unlock", ms.Fields{wanted.ID})
}
