package importer

import (
	"io"
	"net"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// sourceAt returns an importer for a listener that gives each connection to serve.
func sourceAt(t *testing.T, serve func(net.Conn)) *HMS {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			go func() {
				defer socket.Close()
				serve(socket)
			}()
		}
	}()
	source, err := NewHMS("thrift://" + listener.Addr().String())
	require.NoError(t, err)
	return source
}

func walk(t *testing.T, source Source) ([]client.ImportEntry, error) {
	return source.Walk(t.Context(), nil, func(string, int, int) {})
}

func TestASourceThatIsNotPlainThriftIsNamedAsSuch(t *testing.T) {
	silent := sourceAt(t, func(socket net.Conn) { _, _ = io.Copy(io.Discard, socket) })
	silent.patience = 50 * time.Millisecond
	// SASL reads a status and a length, and answers a status that it does not know with an error.
	sasl := sourceAt(t, func(socket net.Conn) {
		_, _ = io.ReadFull(socket, make([]byte, 5))
		_, _ = io.WriteString(socket, "\x04\x00\x00\x00\x13Invalid status -128")
	})
	for _, source := range []*HMS{silent, sasl} {
		_, err := walk(t, source)
		require.ErrorContains(t, err, "without Kerberos or TLS")
	}
}

// oldMetastore has no _req calls, and some tables with 700 partitions. A table's name says what goes wrong.
func oldMetastore(tables ...string) func(net.Conn) {
	return func(socket net.Conn) {
		conn := metastore.NewConn(socket, func(int) error { return nil })
		for call, err := conn.ReadHeader(); err == nil; call, err = conn.ReadHeader() {
			var table string
			var names []string
			_ = conn.ReadArguments(metastore.Fields{nil, &table, &names})
			var partitions []metastore.Partition
			for _, name := range names {
				storage := metastore.Storage{Location: "/t/" + name, SerDe: metastore.SerDe{Parameters: map[string]string{"path": "/t/" + name}}}
				partitions = append(partitions, metastore.Partition{Values: []string{name}, Storage: storage})
			}
			all := make([]string, 700)
			for i := range all {
				all[i] = strconv.Itoa(i)
			}
			switch isLastBatch := len(names) == len(all)%partitionBatch; {
			case isLastBatch && table == "shrinking":
				partitions = partitions[1:]
			case isLastBatch && table == "denied":
				_ = conn.Throw(call, &metastore.Exception{Type: metastore.Meta, Message: "no grant"})
				continue
			case isLastBatch && table == "crashing":
				return
			}
			if result, ok := map[string]any{
				"get_all_databases": []string{"s"}, "get_database": metastore.Database{Location: "/s"}, "get_all_tables": tables, "get_functions": []string{},
				"get_table":           metastore.Table{PartitionKeys: []metastore.Column{{Name: "p", Type: "int"}}},
				"get_partition_names": all, "get_partitions_by_names": partitions,
			}[call.Method]; ok {
				_ = conn.Reply(call, result)
			} else {
				_ = conn.Throw(call, &metastore.Exception{Type: metastore.UnknownMethod, Message: call.Method})
			}
		}
	}
}

func TestATableHasAllOfItsPartitionsOrNone(t *testing.T) {
	entries, err := walk(t, sourceAt(t, oldMetastore("whole", "shrinking", "denied")))
	require.NoError(t, err)
	require.Empty(t, entries[0].Properties)
	require.Len(t, entries[1].Partitions, 700)
	require.Len(t, entries[1].Storages, 1)
	for i, reason := range []string{"does not return", "MetaException: no grant"} {
		require.Contains(t, entries[2+i].Problem, reason)
		require.Empty(t, entries[2+i].Partitions)
	}

	_, err = walk(t, sourceAt(t, oldMetastore("whole", "crashing")))
	require.ErrorContains(t, err, "crashing")
}
