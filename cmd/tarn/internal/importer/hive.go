package importer

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// hiveCatalog is what a metastore and Glue have in common. Its methods may run side by side.
type hiveCatalog interface {
	// contents fills in a database, and returns what it holds.
	contents(ctx context.Context, database *Entry) ([]Entry, error)
	// partitions passes all of a table's to add, some at a time.
	partitions(ctx context.Context, database, table string, add func([]metastore.Partition) error) error
}

// listDatabases returns the selected databases, and what they hold.
func listDatabases(
	ctx context.Context, source hiveCatalog, all []Entry, filter client.NamespaceFilter, progress Progress,
) (databases, contents []Entry, err error) {
	databases = slices.DeleteFunc(all, func(database Entry) bool {
		selected, _ := filter.Match(database.Path)
		return !selected
	})
	if err := checkPatterns(filter, databases); err != nil {
		return nil, nil, err
	}
	contents, err = forEach(ctx, databases, "Listing databases", progress, source.contents)
	return databases, contents, err
}

// describeDatabase leaves out the location. Tarn would make new tables' directories there, and take
// whatever is in one for its own to remove.
func describeDatabase(entry *Entry, database metastore.Database) {
	entry.Properties = hive.DatabaseProperties(&database)
	delete(entry.Properties, catalog.LocationProperty)
}

// describeTable fills in all of a table or view but its partitions.
func describeTable(entry *Entry, table metastore.Table) (err error) {
	if table.Type == metastore.VirtualView || table.Type == metastore.MaterializedView {
		entry.Kind = string(catalog.View)
	}
	if kind := hive.IcebergKind(&table); kind != "" {
		entry.Kind, entry.Format = string(kind), metafile.FormatName
		entry.MetadataLocation = table.Parameters[hive.MetadataParameter]
		if entry.MetadataLocation == "" {
			return problem("it is marked as Iceberg, but has no " + hive.MetadataParameter)
		}
		return nil
	}
	// The server checks this too, but only after the partitions have been read for nothing.
	if err := hive.Normalize(&table); err != nil {
		return problem(err.Error())
	}
	entry.Format = hivetable.FormatName
	entry.Definition, err = json.Marshal(table)
	return err
}

func isPartitioned(entry *Entry) bool {
	var table metastore.Table
	return entry.Problem == "" && json.Unmarshal(entry.Definition, &table) == nil && len(table.PartitionKeys) > 0
}

// loadPartitions gives each partitioned table all of its partitions, or else a Problem and none.
func loadPartitions(ctx context.Context, source hiveCatalog, entries []Entry, progress Progress) error {
	const stage = "Reading partitions"
	var mutex sync.Mutex
	var read int
	count := func(more int) error {
		mutex.Lock()
		defer mutex.Unlock()
		read += more
		if read > client.MaxImportPartitions {
			return fmt.Errorf("there are over %d partitions: import some namespaces at a time",
				client.MaxImportPartitions)
		}
		progress(stage, read, -1)
		return nil
	}
	_, err := forEach(ctx, entries, stage, func(string, int, int) {},
		func(ctx context.Context, entry *Entry) ([]Entry, error) {
			if !isPartitioned(entry) {
				return nil, nil
			}
			list := partitionList{indexes: map[string]int{}}
			err := source.partitions(ctx, entry.Path[0], entry.Path[1], func(page []metastore.Partition) error {
				if err := count(len(page)); err != nil {
					return err
				}
				return list.add(page)
			})
			if err == nil {
				entry.Partitions, entry.Storages = list.partitions, list.storages
			}
			return nil, err
		})
	if err == nil && read > 0 {
		progress(stage, read, read)
	}
	return err
}

// partitionList keeps each distinct storage once.
type partitionList struct {
	partitions []client.ImportPartition
	storages   []json.RawMessage
	indexes    map[string]int
}

func (l *partitionList) add(page []metastore.Partition) error {
	for _, p := range page {
		storage, location := p.Storage, p.Storage.Location
		// Spark keeps a copy of the location, which the server fills in.
		storage.Location = ""
		if storage.SerDe.Parameters["path"] != "" {
			storage.SerDe.Parameters = maps.Clone(storage.SerDe.Parameters)
			storage.SerDe.Parameters["path"] = ""
		}
		data, err := json.Marshal(storage)
		if err != nil {
			return err
		}
		index, known := l.indexes[string(data)]
		if !known {
			index = len(l.storages)
			l.indexes[string(data)], l.storages = index, append(l.storages, data)
		}
		l.partitions = append(l.partitions, client.ImportPartition{
			Values: p.Values, Storage: index, Location: location, Created: p.CreateTime,
			Accessed: p.LastAccessTime, Parameters: p.Parameters,
		})
	}
	return nil
}
