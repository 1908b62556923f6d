package stack

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/hms"
	"github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/versioning"
)

// ListenThrift opens a listener that is bound to a revision, and returns its HOST:PORT.
func (s *Server) ListenThrift(revision string) string { return s.listenThrift(revision, "") }

// ThriftAs connects to a new listener that is bound to a revision and a principal.
func (s *Server) ThriftAs(principal, revision string) *Thrift {
	return DialThrift(s.tb, s.listenThrift(revision, principal))
}

func (s *Server) listenThrift(revision, principal string) string {
	s.tb.Helper()
	bound, err := versioning.ParseRevision(revision)
	require.NoError(s.tb, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(s.tb, err)
	go s.thrift.Serve(listener, hms.Binding{Revision: bound, Principal: principal})
	return listener.Addr().String()
}

// Thrift is a connection to a metastore.
type Thrift struct {
	*metastore.Client
	tb testing.TB
}

// Thrift connects to a new listener that is bound to a revision.
func (s *Server) Thrift(revision string) *Thrift { return DialThrift(s.tb, s.ListenThrift(revision)) }

// DialThrift connects to a metastore until the test ends.
func DialThrift(tb testing.TB, address string) *Thrift {
	tb.Helper()
	client, err := metastore.Dial(tb.Context(), address)
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = client.Close() })
	return &Thrift{client, tb}
}

// Do makes a call that must succeed, and ignores its result.
func (c *Thrift) Do(method string, arguments ...any) {
	c.tb.Helper()
	require.NoError(c.tb, c.Call(c.tb.Context(), method, nil, arguments...))
}

// Throws makes a call that must end in an exception of a type, and returns its message.
func (c *Thrift) Throws(want metastore.ExceptionType, method string, arguments ...any) string {
	c.tb.Helper()
	var thrown *metastore.Exception
	require.ErrorAs(c.tb, c.Call(c.tb.Context(), method, nil, arguments...), &thrown)
	require.Equal(c.tb, want, thrown.Type, thrown.Message)
	return thrown.Message
}

// Ask makes a call that must succeed, and returns its result.
func Ask[T any](c *Thrift, method string, arguments ...any) (result T) {
	c.tb.Helper()
	require.NoError(c.tb, c.Call(c.tb.Context(), method, &result, arguments...))
	return result
}
