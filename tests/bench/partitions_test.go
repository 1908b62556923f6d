package bench_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// hoursPerDay makes a filter on 10 days pick 100 partitions.
const hoursPerDay = 10

// partitioned is a catalog with one external table, whose partitions are by day and hour.
type partitioned struct {
	*sized
	thrift *stack.Thrift
	days   int
}

func tableOf(b *testing.B, partitions int) *partitioned {
	server := stack.New(b)
	p := &partitioned{sized: &sized{Server: server}, thrift: server.Thrift("main"), days: partitions / hoursPerDay}
	// They share one location, which spares the disk a million folders.
	storage := metastore.Storage{Columns: []metastore.Column{{Name: "id", Type: "bigint"}}, Location: server.Config.Files.Warehouse + "/events"}
	p.thrift.Do("create_table", metastore.Table{
		Database: "default", Name: "events", Type: metastore.ExternalTable, Storage: storage,
		PartitionKeys: []metastore.Column{{Name: "day", Type: "int"}, {Name: "hour", Type: "string"}},
	})
	var batch []metastore.Partition
	for i := range partitions {
		batch = append(batch, metastore.Partition{
			Database: "default", Table: "events", Values: []string{strconv.Itoa(i / hoursPerDay), strconv.Itoa(i % hoursPerDay)}, Storage: storage,
			Parameters: map[string]string{"numFiles": "1", "totalSize": strconv.Itoa(i)},
		})
		if len(batch) == 25_000 || i == partitions-1 {
			p.thrift.Do("add_partitions", batch)
			batch = nil
		}
	}
	return p
}

// BenchmarkPartitions shows that cost does not follow the number of a table's partitions.
func BenchmarkPartitions(b *testing.B) {
	tables := [2]*partitioned{tableOf(b, 1_000), tableOf(b, 1_000_000)}
	// Engines return to the same days, which are then cached. The cold runs pick any.
	for _, spread := range []struct {
		name string
		day  func(*partitioned) int
	}{
		{"warm", func(p *partitioned) int { return rand.IntN(9) * (p.days / 10) }},
		{"cold", func(p *partitioned) int { return rand.IntN(p.days - 10) }},
	} {
		b.Run("one/"+spread.name, func(b *testing.B) {
			compare(b, tables, func(_ *testing.B, p *partitioned) func() {
				return func() { p.thrift.Do("get_partition", "default", "events", []string{strconv.Itoa(spread.day(p)), "3"}) }
			})
		})
		b.Run("filter100/"+spread.name, func(b *testing.B) {
			compare(b, tables, func(b *testing.B, p *partitioned) func() {
				first := spread.day(p)
				filter := fmt.Sprintf("day >= %d and day < %d", first, first+10)
				return func() {
					require.Len(b, stack.Ask[[]metastore.Partition](p.thrift, "get_partitions_by_filter", "default", "events", filter, int16(-1)), 100)
				}
			})
		})
	}
	b.Run("branch", func(b *testing.B) {
		compare(b, tables, func(_ *testing.B, p *partitioned) func() { return func() { p.newBranch() } })
	})
}
