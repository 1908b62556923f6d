// Package hms is the door for the Hive Metastore Thrift API, in the forms of Hive 2.3, 3.1 and 4. It turns
// calls into those of catalog/format/hive, and catalog errors into exceptions. It may import catalog and what is
// below it.
package hms

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarn-catalog/tarn/catalog/access"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/versioning"
)

// acceptPause follows a failure to accept, such as for want of file descriptors.
const acceptPause = 100 * time.Millisecond

// Limits bound what clients can make the server hold. A zero field has its default.
type Limits struct {
	// Connections is how many may be open. One more takes the place of the one that has been idle longest.
	Connections int
	// FirstCall is how long a new connection may stay silent, and Idle how long one may between calls.
	FirstCall, Idle time.Duration
	// Transfer bounds the arrival of a call that has begun, and the departure of a reply.
	Transfer time.Duration
	// CallBytes bounds the memory of one call's arguments, and TotalBytes that of all calls at once.
	CallBytes, TotalBytes int64
}

func (l Limits) orDefaults() Limits {
	return Limits{
		Connections: cmp.Or(l.Connections, 2000), FirstCall: cmp.Or(l.FirstCall, 10*time.Second),
		Idle: cmp.Or(l.Idle, time.Hour), Transfer: cmp.Or(l.Transfer, 2*time.Minute),
		CallBytes: cmp.Or(l.CallBytes, 128<<20), TotalBytes: cmp.Or(l.TotalBytes, 256<<20),
	}
}

// Config is what the door needs.
type Config struct {
	Hive   *hive.Service
	Access *access.Service
	Limits Limits
	// Logger gets failures that are not the client's fault. The default is slog's.
	Logger *slog.Logger
	// Observe, if set, is told of each call. outcome is "ok" or the type of its exception. The method is
	// "unknown" for one that is not served.
	Observe func(method, outcome string, took time.Duration)
}

// Server serves any number of listeners.
type Server struct {
	Config
	// held is the memory that the arguments of running calls take.
	held atomic.Int64
	// ctx ends when calls are cut off.
	ctx    context.Context
	cancel context.CancelFunc

	mu        sync.Mutex
	closed    bool
	listeners []net.Listener
	// idleSince has every connection, with a zero time while it is in a call.
	idleSince map[net.Conn]time.Time
	running   sync.WaitGroup
}

// NewServer returns a server that listens nowhere yet.
func NewServer(config Config) *Server {
	config.Logger, config.Limits = cmp.Or(config.Logger, slog.Default()), config.Limits.orDefaults()
	s := &Server{Config: config, idleSince: map[net.Conn]time.Time{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Binding is what a listener's connections are taken for.
type Binding struct {
	// Revision holds unless a client names another.
	Revision versioning.Revision
	// Principal is who they act as. Without one, that is the common name of a client's verified certificate.
	Principal string
}

// Serve accepts connections until Shutdown.
func (s *Server) Serve(listener net.Listener, binding Binding) {
	s.mu.Lock()
	s.listeners = append(s.listeners, listener)
	if s.closed {
		_ = listener.Close()
	}
	s.mu.Unlock()
	for {
		socket, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			s.Logger.Warn("cannot accept a Thrift connection", "error", err)
			time.Sleep(acceptPause)
		default:
			s.startSession(socket, binding)
		}
	}
}

func (s *Server) startSession(socket net.Conn, binding Binding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || len(s.idleSince) >= s.Limits.Connections && !s.closeLongestIdle() {
		_ = socket.Close()
		return
	}
	s.idleSince[socket] = time.Now()
	s.running.Go(func() {
		defer s.drop(socket)
		client := &session{Server: s, socket: socket, binding: binding}
		client.run()
	})
}

func (s *Server) closeLongestIdle() bool {
	var longest net.Conn
	for socket, since := range s.idleSince {
		if !since.IsZero() && (longest == nil || since.Before(s.idleSince[longest])) {
			longest = socket
		}
	}
	if longest != nil {
		delete(s.idleSince, longest)
		_ = longest.Close()
	}
	return longest != nil
}

func (s *Server) drop(socket net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.idleSince, socket)
	_ = socket.Close()
}

// mark notes that a connection starts a call, with a zero time, or ends one. It reports whether the
// connection may go on.
func (s *Server) mark(socket net.Conn, idleSince time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, open := s.idleSince[socket]; !open || s.closed {
		return false
	}
	s.idleSince[socket] = idleSince
	return true
}

// Shutdown stops listening and finishes the calls that are running. If ctx ends first, it cuts them off.
func (s *Server) Shutdown(ctx context.Context) error {
	s.closeWhere(func(idleSince time.Time) bool { return !idleSince.IsZero() })
	defer s.cancel()
	stop := context.AfterFunc(ctx, func() {
		s.cancel()
		s.closeWhere(func(time.Time) bool { return true })
	})
	s.running.Wait()
	if !stop() {
		return ctx.Err()
	}
	return nil
}

func (s *Server) closeWhere(pick func(idleSince time.Time) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for _, listener := range s.listeners {
		_ = listener.Close()
	}
	for socket, since := range s.idleSince {
		if pick(since) {
			_ = socket.Close()
		}
	}
}
