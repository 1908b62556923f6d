package importer

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

const (
	// partitionBatch is what Hive's own clients ask for at once.
	partitionBatch = 300
	noLimit        = int16(-1)
)

// HMS reads one Hive metastore.
type HMS struct {
	pool *metastore.Pool
	// patience is how long the first call may take, with connecting.
	patience time.Duration
}

// NewHMS checks the URI. It sends nothing.
func NewHMS(uri string) (*HMS, error) {
	pool, err := metastore.NewPool(uri)
	if err != nil {
		return nil, err
	}
	return &HMS{pool: pool, patience: 8 * time.Second}, nil
}

// Name implements Source.
func (h *HMS) Name() string { return h.pool.URI }

// Walk implements Source.
func (h *HMS) Walk(ctx context.Context, filter client.NamespaceFilter, progress Progress) ([]Entry, error) {
	defer h.pool.Close()
	if err := h.greet(ctx); err != nil {
		return nil, err
	}
	var names []string
	if err := h.call(ctx, "get_all_databases", &names); err != nil {
		return nil, fmt.Errorf("the list of databases: %w", err)
	}
	databases, contents, err := listDatabases(ctx, h, named(catalog.Namespace, nil, names), filter, progress)
	if err == nil {
		_, err = forEach(ctx, contents, "Loading tables, views and functions", progress, h.describe)
	}
	if err == nil {
		err = loadPartitions(ctx, h, contents, progress)
	}
	return append(databases, contents...), err
}

func named(kind catalog.Kind, parent, names []string) (entries []Entry) {
	for _, name := range names {
		entries = append(entries, Entry{Kind: string(kind), Path: slices.Concat(parent, []string{name})})
	}
	return entries
}

// greet makes a call that needs no work, so that silence is not waited out as if it were a slow query.
func (h *HMS) greet(ctx context.Context) error {
	brief, cancel := context.WithTimeout(ctx, h.patience)
	defer cancel()
	err := h.pool.Call(brief, "getVersion", nil)
	switch {
	case err == nil || metastore.Thrown(err) != "":
		return nil
	case brief.Err() != nil && ctx.Err() == nil:
		return fmt.Errorf("no answer within %s: the metastore must be reachable and take plain Thrift, "+
			"without Kerberos or TLS", h.patience)
	}
	return outage(err)
}

func (h *HMS) call(ctx context.Context, method string, result any, arguments ...any) error {
	return classify(h.pool.Call(ctx, method, result, arguments...))
}

// classify takes an exception for the problem of one entry, and any other error for an outage.
func classify(err error) error {
	if metastore.Thrown(err) != "" {
		return unreadable(err)
	}
	if err != nil {
		return outage(err)
	}
	return nil
}

func (h *HMS) contents(ctx context.Context, entry *Entry) ([]Entry, error) {
	var database metastore.Database
	var tables, functions []string
	name := entry.Path[0]
	err := h.call(ctx, "get_database", &database, name)
	if err == nil {
		describeDatabase(entry, database)
		err = h.call(ctx, "get_all_tables", &tables, name)
	}
	if err == nil {
		err = h.call(ctx, "get_functions", &functions, name, "*")
	}
	return append(named(catalog.Table, entry.Path, tables), named(catalog.Function, entry.Path, functions)...), err
}

func (h *HMS) describe(ctx context.Context, entry *Entry) (_ []Entry, err error) {
	database, name := entry.Path[0], entry.Path[1]
	if entry.Kind == string(catalog.Function) {
		var function metastore.Function
		err = h.call(ctx, "get_function", &function, database, name)
		if err == nil {
			entry.Format = hivetable.FormatName
			entry.Definition, err = json.Marshal(function)
		}
		return nil, err
	}
	table, err := h.pool.Table(ctx, database, name)
	if err != nil {
		return nil, classify(err)
	}
	return nil, describeTable(entry, table)
}

func (h *HMS) partitions(ctx context.Context, database, table string, add func([]metastore.Partition) error) error {
	var names []string
	if err := h.call(ctx, "get_partition_names", &names, database, table, noLimit); err != nil {
		return err
	}
	for batch := range slices.Chunk(names, partitionBatch) {
		var page []metastore.Partition
		if err := h.call(ctx, "get_partitions_by_names", &page, database, table, batch); err != nil {
			return err
		}
		if len(page) != len(batch) {
			return problem(
				"the source lists partitions of it that it does not return: if they were just dropped, import again")
		}
		if err := add(page); err != nil {
			return err
		}
	}
	return nil
}
