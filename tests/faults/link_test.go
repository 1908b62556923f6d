//go:build faults

package faults

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// event is a request at which a link can fail.
type event string

// spotter reads what one client sends, piece by piece, and names the event in each piece, if any.
type spotter func(sent []byte) event

const writeRequest event = "a write"

// spotText finds a writeRequest by its text.
func spotText(text string) func() spotter {
	return func() spotter {
		return func(sent []byte) event {
			if bytes.Contains(sent, []byte(text)) {
				return writeRequest
			}
			return ""
		}
	}
}

// fate is what becomes of a trapped request.
type fate int

const (
	delivered fate = iota
	requestLost
	replyLost
	// deliveredLate cuts off the client, and lets the request arrive when the client has had time to react.
	deliveredLate
)

const lateness = 300 * time.Millisecond

type trap struct {
	at   event
	fate fate
	// first runs before the request goes on.
	first  func()
	sprung atomic.Bool
}

// link passes connections on to a target that may change, and breaks them on demand.
type link struct {
	address string
	t       *testing.T

	mu      sync.Mutex
	network string
	target  string
	isDown  bool
	trap    *trap
	open    map[net.Conn]bool
}

func newLink(t *testing.T, newSpotter func() spotter) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	l := &link{address: listener.Addr().String(), t: t, open: map[net.Conn]bool{}}
	t.Cleanup(func() { _ = listener.Close(); l.cut() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.serve(client, newSpotter())
		}
	}()
	return l
}

func (l *link) locked(fn func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	fn()
}

func (l *link) leadTo(network, target string) {
	l.locked(func() { l.network, l.target = network, target })
}

func (l *link) setDown(isDown bool) {
	l.locked(func() { l.isDown = isDown })
	if isDown {
		l.cut()
	}
}

// cut closes every connection, and returns how many there were.
func (l *link) cut() (count int) {
	l.locked(func() {
		for client := range l.open {
			_ = client.Close()
		}
		count = len(l.open)
	})
	return count
}

// spring returns once a request has met its fate.
func (l *link) spring(at event, fate fate, first func()) {
	trap := &trap{at: at, fate: fate, first: first}
	l.locked(func() { l.trap = trap })
	await(l.t, string(at), trap.sprung.Load)
}

func (l *link) catch(seen event) (caught *trap) {
	l.locked(func() {
		if l.trap != nil && l.trap.at == seen {
			caught, l.trap = l.trap, nil
		}
	})
	return caught
}

func (l *link) serve(client net.Conn, spot spotter) {
	defer client.Close()
	var network, target string
	var isDown bool
	l.locked(func() { network, target, isDown, l.open[client] = l.network, l.target, l.isDown, true })
	defer l.locked(func() { delete(l.open, client) })
	if isDown {
		return
	}
	server, err := net.Dial(network, target)
	if err != nil {
		return
	}
	defer server.Close()
	var isMuted atomic.Bool
	repliesEnded := make(chan struct{})
	go func() {
		defer close(repliesEnded)
		defer client.Close()
		pump(server, func(reply []byte) bool { return !isMuted.Load() && send(client, reply) })
	}()
	var caught *trap
	pump(client, func(request []byte) bool {
		trap := l.catch(spot(request))
		if trap == nil {
			return send(server, request)
		}
		if trap.first != nil {
			trap.first()
		}
		switch trap.fate {
		case delivered, requestLost:
			defer trap.sprung.Store(true)
			return trap.fate == delivered && send(server, request)
		case deliveredLate:
			_ = client.Close()
			time.Sleep(lateness)
		}
		caught = trap
		isMuted.Store(true)
		return send(server, request)
	})
	if caught != nil {
		<-repliesEnded
		caught.sprung.Store(true)
	}
}

func pump(from net.Conn, pass func([]byte) bool) {
	for buffer := make([]byte, 64<<10); ; {
		if n, err := from.Read(buffer); err != nil || !pass(buffer[:n]) {
			return
		}
	}
}

func send(to net.Conn, data []byte) bool {
	_, err := to.Write(data)
	return err == nil
}
