package metastore

import (
	"context"
	"errors"
	"net/url"
	"strings"
)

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
