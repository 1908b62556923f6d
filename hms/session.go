package hms

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"runtime/debug"
	"time"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

const (
	// freeBytes of each call do not count against the total, so that large calls cannot shut small ones out.
	freeBytes     = 64 << 10
	maxMethodName = 100
)

// session is one connection.
type session struct {
	*Server
	socket  net.Conn
	conn    *metastore.Conn
	binding Binding
	// user is what set_ugi said. It may name another revision than the binding, and is otherwise only a label.
	user string
	// lastCatalog is the one that a call last named.
	lastCatalog string
	// used is the memory that the running call's arguments take.
	used int64
}

func (s *session) charge(bytes int) error {
	counted := max(s.used-freeBytes, 0)
	s.used += int64(bytes)
	more := max(s.used-freeBytes, 0) - counted
	switch total := s.held.Add(more); {
	case s.used > s.Limits.CallBytes:
		return fmt.Errorf("its arguments take over %d bytes: send fewer at a time", s.Limits.CallBytes)
	case more > 0 && total > s.Limits.TotalBytes:
		return errors.New("the server is busy with other large calls: try again")
	}
	return nil
}

func (s *session) release() {
	s.held.Add(-max(s.used-freeBytes, 0))
	s.used = 0
}

func (s *session) allow(limit time.Duration) {
	_ = s.socket.SetDeadline(time.Now().Add(limit)) // a closed socket fails at its next use
}

func (s *session) run() {
	s.conn = metastore.NewConn(s.socket, s.charge)
	defer s.release()
	for wait := s.Limits.FirstCall; ; wait = s.Limits.Idle {
		s.allow(wait)
		if s.conn.Await() != nil || !s.serveCall() || !s.mark(s.socket, time.Now()) {
			return
		}
		s.release()
	}
}

// serveCall reports whether the connection can go on. Until its call has arrived it counts as idle.
func (s *session) serveCall() bool {
	s.allow(s.Limits.FirstCall)
	header, err := s.conn.ReadHeader()
	isCall := header.Type == thrift.CALL || header.Type == thrift.ONEWAY
	if err != nil || len(header.Method) > maxMethodName || !isCall || header.Method == "shutdown" {
		return false // a client says shutdown before it hangs up
	}
	served, isServed := methods[header.Method]
	r := &request{session: s}
	s.allow(s.Limits.Transfer)
	if err := s.conn.ReadArguments(served.arguments.of(r)); err != nil {
		s.release() // before the client hears of it, and tries again
		// Nothing tells where the next call starts.
		s.allow(time.Second)
		message := fmt.Sprintf("the call %q cannot be read: %v", header.Method, err)
		_ = s.conn.Throw(header, &metastore.Exception{Type: metastore.ProtocolError, Message: message})
		return false
	}
	if !s.mark(s.socket, time.Time{}) {
		return false
	}

	began, label, outcome := time.Now(), "unknown", "ok"
	var result any
	var thrown *metastore.Exception
	if isServed {
		label = header.Method
		result, err = r.run(served)
		if err != nil {
			thrown = s.exceptionFor(header.Method, err)
		}
	} else {
		thrown = unserved(header.Method)
	}
	if thrown != nil {
		outcome = string(thrown.Type)
	}
	if s.Observe != nil {
		s.Observe(label, outcome, time.Since(began))
	}
	s.allow(s.Limits.Transfer)
	switch {
	case header.Type == thrift.ONEWAY:
		return true
	case thrown != nil:
		return s.conn.Throw(header, thrown) == nil
	}
	return s.conn.Reply(header, result) == nil
}

// run does not end when the client hangs up: a write is finished, whoever hears of it.
func (r *request) run(served method) (result any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			r.Logger.Error("a Thrift call panicked", "cause", cause, "stack", string(debug.Stack()))
			err = catalog.Errorf(catalog.Internal, "the server failed, and its log has the cause")
		}
	}()
	r.caller, err = r.Access.ActAs(r.ctx, r.principalName())
	if err != nil {
		return nil, err
	}
	r.caller.Label, _, _ = splitUser(r.user)
	return served.handle(r)
}

func (s *session) principalName() string {
	if secured, ok := s.socket.(*tls.Conn); ok && s.binding.Principal == "" {
		if chains := secured.ConnectionState().VerifiedChains; len(chains) > 0 {
			return chains[0][0].Subject.CommonName
		}
	}
	return s.binding.Principal
}
