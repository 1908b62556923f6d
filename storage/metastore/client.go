package metastore

import (
	"context"
	"errors"
	"fmt"
	"net"
	"reflect"
	"strings"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
)

const (
	connectTimeout = 10 * time.Second
	callTimeout    = 10 * time.Minute
	maxReplyBytes  = 2 << 30
)

// Client calls a metastore. It is not safe for concurrent use.
type Client struct {
	socket   net.Conn
	conn     *Conn
	sequence int32
	received int64
}

// Dial connects to thrift://HOST:PORT.
func Dial(ctx context.Context, uri string) (*Client, error) {
	address := strings.TrimSuffix(strings.TrimPrefix(uri, "thrift://"), "/")
	if _, _, err := net.SplitHostPort(address); err != nil || strings.ContainsAny(address, "/,@") {
		return nil, errors.New("invalid metastore address: expected thrift://HOST:PORT")
	}
	socket, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the metastore: %w", err)
	}
	return NewClient(socket), nil
}

// NewClient calls a metastore on a connection, which it takes over.
func NewClient(socket net.Conn) *Client {
	c := &Client{socket: socket}
	c.conn = NewConn(socket, func(bytes int) error {
		c.received += int64(bytes)
		if c.received > maxReplyBytes {
			return fmt.Errorf("the reply takes over %d bytes", int64(maxReplyBytes))
		}
		return nil
	})
	return c
}

// Close ends the connection.
func (c *Client) Close() error { return c.socket.Close() }

// Call calls a method with its arguments in order, of which a nil one is left out. result is a
// pointer, Fields, or nil to ignore it. What the metastore throws is an *Exception; after any other error the
// client is of no more use.
func (c *Client) Call(ctx context.Context, method string, result any, arguments ...any) error {
	c.sequence, c.received = c.sequence+1, 0
	_ = c.socket.SetDeadline(time.Now().Add(callTimeout)) // a closed socket fails below
	defer context.AfterFunc(ctx, func() { _ = c.socket.Close() })()
	call := Header{Method: method, Sequence: c.sequence}
	err := c.conn.send(call, thrift.CALL, func() { c.conn.e.value(reflect.ValueOf(Fields(arguments)), thrift.STRUCT) })
	if err == nil {
		err = c.readReply(call, result)
	}
	switch _, thrown := errors.AsType[*Exception](err); {
	case err == nil || thrown:
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return fmt.Errorf("%s got no proper reply from the metastore, which must take plain Thrift, "+
		"without Kerberos or TLS: %w", method, err)
}

func (c *Client) readReply(call Header, result any) error {
	d := &c.conn.d
	header, err := c.conn.ReadHeader()
	if err != nil {
		return err
	}
	if header.Type == thrift.EXCEPTION {
		failure := thrift.NewTApplicationException(thrift.UNKNOWN_APPLICATION_EXCEPTION, "")
		if err := failure.Read(d.ctx, d.in); err != nil {
			return err
		}
		return &Exception{Type: applicationType(failure.TypeId()), Message: failure.Error()}
	}
	if header.Method != call.Method || header.Sequence != call.Sequence {
		return errors.New("it answers another call")
	}
	var thrown *Exception
	answered := result == nil
	err = d.fields(func(id int16, wire thrift.TType) (bool, error) {
		switch {
		case id == 0 && result != nil && wire == wireType(reflect.TypeOf(result)):
			answered = true
			return true, d.value(reflect.ValueOf(result), wire)
		case id > 0 && wire == thrift.STRUCT:
			thrown = &Exception{Type: exceptionType(call.Method, id)}
			return true, d.value(reflect.ValueOf(thrown), wire)
		}
		return false, nil
	})
	switch {
	case err != nil:
		return err
	case thrown != nil:
		return thrown
	case !answered:
		return errors.New("it has no result")
	}
	return nil
}
