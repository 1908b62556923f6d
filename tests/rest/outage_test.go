package rest

import (
	"io"
	"net"
	"net/url"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestUnreachableDatabase(t *testing.T) {
	direct, _ := shop(t)
	link := startProxy(t, direct.Config.DatabaseURL)
	s := stack.Start(t, stack.Config{DatabaseURL: link.url, Files: direct.Config.Files})
	main, key := s.REST("main"), newKey()
	commit := main.Load("sales.orders").NextAppend()
	check := unchanged(t, direct)

	link.setCut(true)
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
	link.setCut(false)
	require.Equal(t, []int64{commit.Snapshot.ID}, table(main.Do(post, ordersPath, commit, key...)).Lineage())
}

// proxy passes loopback connections on to the test's database, unless it is cut.
type proxy struct {
	url string

	mu    sync.Mutex
	cut   bool
	conns []net.Conn
}

func startProxy(t *testing.T, databaseURL string) *proxy {
	config, err := pgconn.ParseConfig(databaseURL)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	through := url.URL{Scheme: "postgres", User: url.UserPassword(config.User, config.Password), Host: listener.Addr().String(), Path: config.Database}
	p := &proxy{url: through.String()}
	t.Cleanup(func() {
		listener.Close()
		p.setCut(true)
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.forward(client, config)
		}
	}()
	return p
}

func (p *proxy) forward(client net.Conn, config *pgconn.Config) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cut {
		client.Close()
		return
	}
	network, address := pgconn.NetworkAddress(config.Host, config.Port)
	database, err := net.Dial(network, address)
	if err != nil {
		client.Close()
		return
	}
	p.conns = append(p.conns, client, database)
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // either end's error ends the connection
		to.Close()
	}
	go pipe(client, database)
	go pipe(database, client)
}

func (p *proxy) setCut(cut bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut = cut
	for _, conn := range p.conns {
		conn.Close()
	}
	p.conns = nil
}
