package process

import (
	"net"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOneServerOwnsADirectoryUntilSIGTERM(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := serve(t, dir)
	require.Contains(t, failToServe(t, dir), dir+" is in use by another Tarn server")
	first.REST("main").CreateNamespace("db")
	head, postgres := first.Head("main"), first.postgres(t)

	require.NoError(t, first.signal(syscall.SIGTERM))
	live := liveProcesses(t)
	for _, pid := range postgres {
		require.NotContains(t, live, pid, "a Postgres process is left")
	}
	require.Equal(t, head, serve(t, dir).Head("main"))
}

func TestUnreachableDatabaseIsAClearError(t *testing.T) {
	t.Parallel()
	// The client's end of a connection keeps a port from other tests, and does not listen on it.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	conn, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	defer conn.Close()
	closed := conn.LocalAddr().String()

	said := failToServe(t, t.TempDir(), "--database-url", "postgres://tarn:made-up-secret@"+closed+"/tarn")
	require.Contains(t, said, "database is unavailable")
	require.Contains(t, said, closed)
	require.Contains(t, said, "connection refused")
	require.NotContains(t, said, "made-up-secret")
}
