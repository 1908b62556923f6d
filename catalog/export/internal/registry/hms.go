package registry

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/glue"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

const (
	// hmsPage is how many partitions Hive's own clients ask for at once.
	hmsPage   = 300
	hmsOwner  = "tarn"
	noLimit   = int16(-1)
	keepFiles = false
)

type hmsStore struct{ pool *metastore.Pool }

// OpenHMS opens the Hive metastore at thrift://HOST:PORT. It sends nothing.
func OpenHMS(uri string) (*Registry, error) {
	pool, err := metastore.NewPool(uri)
	if err != nil {
		return nil, catalog.Invalidf("%w", err)
	}
	return &Registry{store: hmsStore{pool}, name: "the metastore", backoff: glue.Backoff}, nil
}

func (h hmsStore) Close() { h.pool.Close() }

// hmsError gives the error of a call a kind.
func hmsError(err error) error {
	switch thrown := metastore.Thrown(err); {
	case err == nil:
		return nil
	case thrown == metastore.AlreadyExists || thrown == metastore.NoSuchObject:
		return catalog.Errorf(catalog.Unavailable, "%w: %w", errAgain, err)
	case thrown != "":
		return catalog.Invalidf("the metastore refuses it: %w", err)
	}
	return catalog.Errorf(catalog.Unavailable, "%w", err)
}

func (h hmsStore) call(ctx context.Context, method string, result any, arguments ...any) error {
	return hmsError(h.pool.Call(ctx, method, result, arguments...))
}

func (h hmsStore) read(ctx context.Context, t *Table) (*stored, error) {
	table, err := h.pool.Table(ctx, t.Database, t.Name)
	if metastore.Thrown(err) == metastore.NoSuchObject {
		return nil, nil
	}
	if err != nil {
		return nil, hmsError(err)
	}
	return &stored{Table: table}, nil
}

func hmsStorage(t *Table, location string) metastore.Storage {
	storage := t.Definition.Storage
	storage.Location, storage.Columns, storage.Buckets = location, withShortComments(storage.Columns), -1
	return storage
}

func hmsTable(t *Table) metastore.Table {
	table := t.Definition
	table.Database, table.Name = t.Database, t.Name
	table.Owner, table.CreateTime = hmsOwner, int32(time.Now().Unix())
	table.Storage, table.PartitionKeys = hmsStorage(t, table.Storage.Location), withShortComments(table.PartitionKeys)
	return table
}

func hmsPartitions(t *Table, batch []Partition) []metastore.Partition {
	partitions := make([]metastore.Partition, len(batch))
	for i, partition := range batch {
		partitions[i] = metastore.Partition{Database: t.Database, Table: t.Name, Values: partition.Values}
		partitions[i].Storage = hmsStorage(t, partition.Location)
	}
	return partitions
}

func (h hmsStore) create(ctx context.Context, t *Table) error {
	err := h.pool.Call(ctx, "get_database", nil, t.Database)
	if metastore.Thrown(err) == metastore.NoSuchObject {
		err = h.pool.Call(ctx, "create_database", nil, metastore.Database{Name: t.Database})
	}
	if err != nil && metastore.Thrown(err) != metastore.AlreadyExists {
		return hmsError(err)
	}
	return h.call(ctx, "create_table", nil, hmsTable(t))
}

func (h hmsStore) update(ctx context.Context, t *Table, old *stored) error {
	table := hmsTable(t)
	if len(old.PartitionKeys) > 0 {
		table.PartitionKeys = old.PartitionKeys // Hive refuses even another comment
	}
	err := h.pool.Call(ctx, "alter_table", nil, t.Database, t.Name, table)
	if metastore.Thrown(err) == metastore.InvalidOperation && strings.Contains(err.Error(), "types incompatible") {
		return errors.Join(errIncompatible, hmsError(err))
	}
	return hmsError(err)
}

func (h hmsStore) drop(ctx context.Context, t *Table) error {
	err := h.pool.Call(ctx, "drop_table", nil, t.Database, t.Name, keepFiles)
	if metastore.Thrown(err) != metastore.NoSuchObject {
		return hmsError(err)
	}
	return nil
}

func (h hmsStore) eachPartition(ctx context.Context, t *Table, visit func(Partition, []metastore.Column)) error {
	var names []string
	if err := h.call(ctx, "get_partition_names", &names, t.Database, t.Name, noLimit); err != nil {
		return err
	}
	for batch := range slices.Chunk(names, hmsPage) {
		var page []metastore.Partition
		if err := h.call(ctx, "get_partitions_by_names", &page, t.Database, t.Name, batch); err != nil {
			return err
		}
		for _, partition := range page {
			visit(Partition{partition.Values, partition.Storage.Location}, partition.Storage.Columns)
		}
	}
	return nil
}

// wholeBatch is the outcome of a call that changes all of a batch or none.
func wholeBatch(batch []Partition, err error) (int, error) {
	if err != nil {
		return 0, err
	}
	return len(batch), nil
}

func (h hmsStore) addPartitions(ctx context.Context, t *Table, batch []Partition) (int, error) {
	return wholeBatch(batch, h.call(ctx, "add_partitions", nil, hmsPartitions(t, batch)))
}

func (h hmsStore) updatePartitions(ctx context.Context, t *Table, batch []Partition) (int, error) {
	return wholeBatch(batch, h.call(ctx, "alter_partitions", nil, t.Database, t.Name, hmsPartitions(t, batch)))
}

func (h hmsStore) dropPartitions(ctx context.Context, t *Table, batch []Partition) (int, error) {
	for i, partition := range batch {
		if err := h.call(ctx, "drop_partition", nil, t.Database, t.Name, partition.Values, keepFiles); err != nil {
			return i, err
		}
	}
	return len(batch), nil
}
