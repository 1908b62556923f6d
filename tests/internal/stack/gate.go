package stack

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
)

// Gate passes TCP connections on, and can hold back requests so that a test can act in mid-operation.
type Gate struct {
	// Address is the HOST:PORT to connect to.
	Address string

	mu      sync.Mutex
	trap    *trap
	isCut   bool
	clients []net.Conn
}

type trap struct {
	text     []byte
	pass     int
	sprung   func()
	released chan struct{}
	// passesOn means that what was held goes on to the server.
	passesOn bool
}

// NewGate listens in front of a server until the test ends.
func NewGate(tb testing.TB, server string) *Gate { return newGate(tb, "tcp", server) }

// NewDatabaseGate listens in front of Postgres, and returns the URL that leads through it.
func NewDatabaseGate(tb testing.TB, databaseURL string) (*Gate, string) {
	tb.Helper()
	config, err := pgconn.ParseConfig(databaseURL)
	require.NoError(tb, err)
	network, address := pgconn.NetworkAddress(config.Host, config.Port)
	g := newGate(tb, network, address)
	through := url.URL{
		Scheme: "postgres", User: url.UserPassword(config.User, config.Password), Host: g.Address,
		Path: config.Database, RawQuery: "sslmode=disable",
	}
	return g, through.String()
}

func newGate(tb testing.TB, network, server string) *Gate {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = listener.Close() })
	g := &Gate{Address: listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go g.serve(client, network, server)
		}
	}()
	return g
}

// Hold lets pass that many requests that contain text, and holds back later ones. reached is closed at
// the first of those. cut closes their connections, and opens the gate again.
func (g *Gate) Hold(text string, pass int) (reached <-chan struct{}, cut func()) {
	return g.arm(&trap{text: []byte(text), pass: pass})
}

// Pause is Hold for every request that contains text, but resume lets them go on.
func (g *Gate) Pause(text string) (reached <-chan struct{}, resume func()) {
	return g.arm(&trap{text: []byte(text), passesOn: true})
}

func (g *Gate) arm(t *trap) (reached <-chan struct{}, release func()) {
	sprung := make(chan struct{})
	t.sprung, t.released = sync.OnceFunc(func() { close(sprung) }), make(chan struct{})
	g.set(t)
	return sprung, sync.OnceFunc(func() { g.set(nil); close(t.released) })
}

// SetCut closes all connections. While it is cut, the gate closes new ones too.
func (g *Gate) SetCut(isCut bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, client := range g.clients {
		_ = client.Close()
	}
	g.isCut, g.clients = isCut, nil
}

func (g *Gate) track(client net.Conn) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.clients = append(g.clients, client)
	return !g.isCut
}

func (g *Gate) set(t *trap) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.trap = t
}

// catch returns the trap that holds a request back, or nil.
func (g *Gate) catch(request []byte) *trap {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.trap == nil || !bytes.Contains(request, g.trap.text) {
		return nil
	}
	g.trap.pass--
	if g.trap.pass >= 0 {
		return nil
	}
	return g.trap
}

func (g *Gate) serve(client net.Conn, network, address string) {
	defer client.Close()
	if !g.track(client) {
		return
	}
	server, err := net.Dial(network, address)
	if err != nil {
		return
	}
	defer server.Close()
	go func() { _, _ = io.Copy(client, server); _ = client.Close() }()
	for buffer := make([]byte, 64<<10); ; {
		n, err := client.Read(buffer)
		if t := g.catch(buffer[:n]); t != nil {
			t.sprung()
			<-t.released
			if !t.passesOn {
				return
			}
		}
		if _, failure := server.Write(buffer[:n]); err != nil || failure != nil {
			return
		}
	}
}
