package driver

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/tarn-catalog/tarn/storage/metastore"
)

const partitionsPerBatch = 1000

// getTable has every client get Hive tables at random.
func getTable(ctx context.Context, target Target, o Options) ([]Result, error) {
	var names []string
	var calls []thriftCall
	for i := range o.HiveTables {
		name := fmt.Sprint("hive_", i)
		firstField := slices.Concat([]byte{thrift.STRING, 0, 1}, text(name))
		names, calls = append(names, name), append(calls, newThriftCall("get_table", thrift.STRUCT, firstField, o.Namespace, name))
	}
	err := prepareHive(ctx, target, o, func(admin *metastore.Client) error {
		for _, name := range names {
			if err := admin.Call(ctx, "create_table", nil, hiveTable(o.Namespace, name)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return measureThrift(ctx, target, o, o.Clients, calls)
}

// partitions has one client fetch all the partitions of a table.
func partitions(ctx context.Context, target Target, o Options) ([]Result, error) {
	table := hiveTable(o.Namespace, "partitioned")
	err := prepareHive(ctx, target, o, func(admin *metastore.Client) error {
		if err := admin.Call(ctx, "create_table", nil, table); err != nil {
			return err
		}
		var all []metastore.Partition
		for i := range o.Partitions {
			all = append(all, metastore.Partition{
				Database: table.Database, Table: table.Name, Values: []string{strconv.Itoa(i / 24), strconv.Itoa(i % 24)},
				Storage: table.Storage, Parameters: map[string]string{"numFiles": "1", "totalSize": strconv.Itoa(100_000 + i)},
			})
		}
		for batch := range slices.Chunk(all, partitionsPerBatch) {
			if err := admin.Call(ctx, "add_partitions", nil, batch); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	list := append([]byte{thrift.STRUCT}, number(uint32(o.Partitions))...)
	call := newThriftCall("get_partitions", thrift.LIST, list, table.Database, table.Name, int16(-1))
	return measureThrift(ctx, target, o, 1, []thriftCall{call})
}

func measureThrift(ctx context.Context, target Target, o Options, n int, calls []thriftCall) ([]Result, error) {
	clients := make([]thriftClient, n)
	for i := range clients {
		clients[i].address = strings.TrimPrefix(target.Thrift, "thrift://")
		defer clients[i].close()
	}
	if err := share(ctx, n, len(calls), func(client, i int) error { return clients[client].call(calls[i]) }); err != nil {
		return nil, err
	}
	return measureCalls(ctx, o, n, func(client int) error { return clients[client].call(calls[rand.IntN(len(calls))]) })
}

// prepareHive makes the database exist and calls create, unless tables are reused.
func prepareHive(ctx context.Context, target Target, o Options, create func(*metastore.Client) error) error {
	if target.Thrift == "" {
		return errors.New("it needs the address of a metastore")
	}
	if o.Reuse {
		return nil
	}
	admin, err := metastore.Dial(ctx, target.Thrift)
	if err != nil {
		return err
	}
	defer admin.Close()
	if admin.Call(ctx, "get_database", nil, o.Namespace) != nil {
		if err := admin.Call(ctx, "create_database", nil, metastore.Database{Name: o.Namespace}); err != nil {
			return err
		}
	}
	return create(admin)
}

// hiveTable is an external Parquet table, in the place that the metastore picks.
func hiveTable(database, name string) metastore.Table {
	const parquet = "org.apache.hadoop.hive.ql.io.parquet."
	return metastore.Table{
		Database: database, Name: name, Owner: "bench", Type: metastore.ExternalTable, Parameters: map[string]string{"EXTERNAL": "TRUE"},
		PartitionKeys: []metastore.Column{{Name: "day", Type: "int"}, {Name: "hour", Type: "int"}},
		Storage: metastore.Storage{
			Columns: []metastore.Column{
				{Name: "id", Type: "bigint"}, {Name: "customer", Type: "bigint"}, {Name: "placed", Type: "timestamp"},
				{Name: "status", Type: "string"}, {Name: "total", Type: "decimal(12,2)"}, {Name: "currency", Type: "string"},
				{Name: "shipped", Type: "date"}, {Name: "note", Type: "string"},
			},
			InputFormat: parquet + "MapredParquetInputFormat", OutputFormat: parquet + "MapredParquetOutputFormat",
			SerDe: metastore.SerDe{Library: parquet + "serde.ParquetHiveSerDe", Parameters: map[string]string{"serialization.format": "1"}},
		},
	}
}
