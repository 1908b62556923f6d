package hive

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/hms"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// The types of Thrift's binary protocol.
const stop, text, structure, list = 0, 11, 12, 15

func number(n uint32) []byte { return binary.BigEndian.AppendUint32(nil, n) }

func call(method string, body ...[]byte) []byte {
	return bytes.Join(append([][]byte{{0x80, 1, 0, 1}, number(uint32(len(method))), []byte(method), number(1)}, body...), nil)
}

func field(kind, id byte) []byte { return []byte{kind, 0, id} }

// hangsUp sends bytes, and returns what comes back before the server closes the connection.
func hangsUp(t *testing.T, address string, message []byte) string {
	socket, err := net.Dial("tcp", address)
	require.NoError(t, err)
	defer socket.Close()
	require.NoError(t, socket.SetDeadline(time.Now().Add(time.Minute)))
	go func() { _, _ = socket.Write(message) }() // the server need not read it all
	reply, err := io.ReadAll(socket)
	require.False(t, errors.Is(err, os.ErrDeadlineExceeded), "the server kept the connection")
	return string(reply)
}

func TestBrokenMessagesAreRefusedWithoutWaitingForMore(t *testing.T) {
	l := startWith(t, stack.Config{Limits: hms.Limits{FirstCall: time.Hour, Transfer: time.Hour, CallBytes: 1 << 20}})
	address := l.ListenThrift("main")
	for name, test := range map[string]struct {
		message []byte
		reply   string
	}{
		"HTTP":            {[]byte("POST / HTTP/1.1\r\n\r\n"), ""},
		"SASL":            {append([]byte{1, 0, 0, 0, 6}, "GSSAPI"...), ""},
		"framed":          {append(number(30), call("get_all_databases", []byte{stop})...), ""},
		"noise":           {bytes.Repeat([]byte{0xff}, 64), ""},
		"huge name":       {append([]byte{0x80, 1, 0, 1}, number(1<<31-1)...), ""},
		"huge string":     {call("get_database", field(text, 1), number(1<<31-1)), "cannot be read"},
		"negative length": {call("get_database", field(text, 1), number(1<<32-1)), "cannot be read"},
		"huge list":       {call("add_partitions", field(list, 1), []byte{structure}, number(1<<31-1)), "cannot be read"},
		"unknown type":    {call("get_database", field(99, 7)), "cannot be read"},
		"not UTF-8":       {call("get_database", field(text, 1), number(1), []byte{0xff, stop}), "UTF-8"},
		"deep structs":    {call("get_database", bytes.Repeat(field(structure, 9), 100)), "epth"},
		"deep lists":      {call("nothing", field(list, 1), bytes.Repeat(append([]byte{list}, number(1)...), 100)), "epth"},
		// Each byte here would become a partition of several hundred.
		"small but costly": {call("add_partitions", field(list, 1), []byte{structure}, number(1<<20), make([]byte, 4000)), "send fewer"},
	} {
		require.Contains(t, hangsUp(t, address, test.message), test.reply, name)
	}
	l.main.Do("get_database", "sales")
}

func TestAnUnservedCallLeavesTheConnectionAlive(t *testing.T) {
	l := start(t)
	require.Contains(t, l.main.Throws(ms.UnknownMethod, "create_resource_plan", definition("t"), "more"), "create_resource_plan")
	l.main.Do("get_database", "sales")
}

func TestSilentConnectionsAreClosed(t *testing.T) {
	const moment = 50 * time.Millisecond
	t.Parallel()
	address := stack.Start(t, stack.Config{Limits: hms.Limits{FirstCall: moment, Idle: moment, Transfer: moment}}).ListenThrift("main")
	for _, message := range [][]byte{nil, {0x80}, call("get_database", field(text, 1), number(100)), call("getName", []byte{stop})} {
		hangsUp(t, address, message)
	}
}

func TestIdleConnectionsCannotShutOthersOut(t *testing.T) {
	t.Parallel()
	address := stack.Start(t, stack.Config{Limits: hms.Limits{Connections: 3, FirstCall: time.Hour}}).ListenThrift("main")
	var clients []*stack.Thrift
	for range 10 {
		clients = append(clients, stack.DialThrift(t, address))
		clients[len(clients)-1].Do("get_all_databases")
	}
	// Which ones are left depends on when the server saw each fall idle.
	left := 0
	for _, client := range clients {
		if client.Call(t.Context(), "get_all_databases", nil) == nil {
			left++
		}
	}
	require.Equal(t, 3, left)
}

func TestLargeCallsShareOneBudget(t *testing.T) {
	l := startWith(t, stack.Config{Limits: hms.Limits{TotalBytes: 1 << 20}})
	large := string(make([]byte, 600<<10))
	for range 3 { // each gives back what it took
		l.main.Throws(ms.UnknownMethod, "nothing", large)
	}
	require.Error(t, l.main.Call(t.Context(), "get_all_databases", nil, nil, large, large))
	l.Thrift("main").Throws(ms.UnknownMethod, "nothing", large)
}
