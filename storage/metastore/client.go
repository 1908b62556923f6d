package metastore

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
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
	err := c.conn.send(call, thrift.CALL, 1, arguments...)
	if err == nil {
		err = c.readReply(call, result)
	}
	switch {
	case err == nil || Thrown(err) != "":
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

const (
	idleConnections = 8
	// insertOnlyTables is the capability without which Hive 3 does not describe such a table.
	insertOnlyTables = int32(2)
)

// Pool calls one metastore, on as many connections as there are calls at a time.
type Pool struct {
	// URI is thrift://HOST:PORT.
	URI  string
	idle chan *Client
}

// NewPool checks the URI. It sends nothing.
func NewPool(uri string) (*Pool, error) {
	uri = strings.TrimRight(uri, "/")
	parsed, err := url.Parse(uri)
	if err != nil || uri != "thrift://"+parsed.Host || parsed.Hostname() == "" || parsed.Port() == "" ||
		strings.Contains(uri, ",") {
		return nil, errors.New("invalid metastore address: expected one such as thrift://metastore.example.com:9083")
	}
	return &Pool{URI: uri, idle: make(chan *Client, idleConnections)}, nil
}

// Close ends the idle connections, once no call is running.
func (p *Pool) Close() {
	for len(p.idle) > 0 {
		_ = (<-p.idle).Close()
	}
}

// Call is Client.Call on an idle connection, or on a new one.
func (p *Pool) Call(ctx context.Context, method string, result any, arguments ...any) (err error) {
	var connection *Client
	select {
	case connection = <-p.idle:
	default:
		connection, err = Dial(ctx, p.URI)
		if err != nil {
			return err
		}
	}
	err = connection.Call(ctx, method, result, arguments...)
	if ctx.Err() == nil && (err == nil || Thrown(err) != "") {
		select {
		case p.idle <- connection:
			return err
		default:
		}
	}
	_ = connection.Close()
	return err
}

// Table asks for a table. Hive 4 has only the first call that it tries, and Hive before 2.3 only the second.
func (p *Pool) Table(ctx context.Context, database, name string) (table Table, err error) {
	err = p.Call(ctx, "get_table_req", Fields{&table}, Fields{database, name, Fields{[]int32{insertOnlyTables}}})
	if Thrown(err) == UnknownMethod {
		err = p.Call(ctx, "get_table", &table, database, name)
	}
	return table, err
}
