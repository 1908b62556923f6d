package versioning

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
)

// cutter relays connections to Postgres, and cuts the first on which the client sends a marker.
type cutter struct {
	armed     atomic.Bool
	marker    []byte
	delivered bool // whether Postgres gets the message before the cut
}

func (c *cutter) listen(t *testing.T, url string) string {
	config, err := pgconn.ParseConfig(url)
	require.NoError(t, err)
	network, address := pgconn.NetworkAddress(config.Host, config.Port)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if server, err := net.Dial(network, address); err == nil {
				go c.relay(client, server)
			}
		}
	}()
	return fmt.Sprintf("postgres://%s:%s@%s/%s?sslmode=disable", config.User, config.Password, listener.Addr(), config.Database)
}

func (c *cutter) relay(client, server net.Conn) {
	defer client.Close()
	defer server.Close()
	replied := make(chan struct{})
	go func() {
		_, _ = io.Copy(client, server)
		client.Close()
		close(replied)
	}()
	buf := make([]byte, 1<<16)
	for {
		n, err := client.Read(buf)
		if err != nil {
			return
		}
		if bytes.Contains(buf[:n], c.marker) && c.armed.CompareAndSwap(true, false) {
			client.Close()
			if c.delivered {
				_, _ = server.Write(buf[:n])
				<-replied
			}
			return
		}
		_, _ = server.Write(buf[:n])
	}
}

func TestAWriteWithoutAReplyHappensOnce(t *testing.T) {
	for _, locked := range []bool{false, true} {
		for _, delivered := range []bool{false, true} {
			t.Run(fmt.Sprintf("locked=%v,delivered=%v", locked, delivered), func(t *testing.T) {
				proxy := &cutter{marker: []byte("counter"), delivered: delivered}
				if locked {
					proxy.marker = []byte("Q\x00\x00\x00\x0bcommit\x00")
				}
				url := pgtest.NewDatabase(t)
				s := openStore(t, proxy.listen(t, url), Options{})
				start, err := s.Branch(ctx, Revision{})
				require.NoError(t, err)
				txn, err := s.prepare(ctx, start, false, increment("counter"))
				require.NoError(t, err)

				proxy.armed.Store(true)
				b, err := s.land(ctx, &queue{contended: locked}, []*Txn{txn})
				require.NoError(t, err)
				require.False(t, proxy.armed.Load(), "the connection was never cut")
				direct := openStore(t, url, Options{})
				require.Equal(t, b.verdicts[0].commit.ID, head(t, direct, "main").ID)
				require.Equal(t, start.Commit.ID, head(t, direct, "main~1").ID)
				require.Equal(t, map[string]string{"counter": "1"}, contents(t, direct, "main"))
			})
		}
	}
}

func TestASettledWriteCannotArriveLate(t *testing.T) {
	s := newStore(t)
	start, err := s.Branch(ctx, Revision{})
	require.NoError(t, err)
	txn, err := s.prepare(ctx, start, false, increment("x"))
	require.NoError(t, err)
	b, err := s.buildBatch(ctx, start.Ref.row, []*Txn{txn}, nil)
	require.NoError(t, err)

	require.ErrorIs(t, s.settle(ctx, b.move), errNotLanded)
	_, err = s.db.MoveRef(ctx, b.move)
	require.ErrorIs(t, err, postgres.ErrRefMoved)
	require.Empty(t, contents(t, s, "main"))
}
