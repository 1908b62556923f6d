// Package hivetable is the stored form of Hive tables and views: a definition in the entry, and
// partitions, column statistics and recorded files in its parts. It may import catalog, the metastore's
// objects, and the partition and metadata packages.
package hivetable

import (
	"context"
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strings"

	gojson "github.com/goccy/go-json"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/partition"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// The keys of a table's parts, by their first byte. KEY is partition.Scheme.Key.
//
//	p KEY    a Partition
//	d HASH   the metastore.Storage, without a location, that partitions share
//	s KEY    a partition's metastore.Statistics, in Thrift's encoding; with no KEY, the table's
//	f NAME   a File, by its path in the table's directory
const (
	PartitionSpace  = "p"
	StorageSpace    = "d"
	StatisticsSpace = "s"
	FileSpace       = "f"
)

// FormatName is the Format of an entry that holds a metastore's definition.
const FormatName = "hive"

// Definition is what an entry holds. Its JSON is the stored format.
type Definition struct {
	metastore.Table
	// Store is the folder that keeps the recorded files of an isolated table, which has no location of
	// its own but a working directory on each branch. It is empty for a shared table and for a view.
	Store string `json:"store,omitempty"`
	// Home is the branch on which a shared table was made, unless that was main.
	Home string `json:"home,omitempty"`
}

// Table is a Hive table or view at one commit.
type Table struct {
	Definition
	Entry  *catalog.Entry
	Reader *catalog.Reader
	// storages caches what Restore has decoded.
	storages map[string]metastore.Storage
}

// Of decodes an entry that reader has. One of another format comes out with no columns and no parts.
func Of(reader *catalog.Reader, entry *catalog.Entry) (*Table, error) {
	t := &Table{Entry: entry, Reader: reader}
	if entry.Format != FormatName {
		return t, nil
	}
	return t, decode(string(entry.Definition), &t.Definition)
}

// All yields the Hive tables and views in a namespace or, for none, all of them.
func All(ctx context.Context, reader *catalog.Reader, namespace catalog.Name) iter.Seq2[*Table, error] {
	return func(yield func(*Table, error) bool) {
		hasDefinition := func(l *catalog.Listed) bool { return l.HasDefinition }
		for entry, err := range reader.Entries(ctx, catalog.Scope{Namespace: namespace, Deep: true}, hasDefinition) {
			var table *Table
			if err == nil {
				table, err = Of(reader, entry)
			}
			if !yield(table, err) || err != nil {
				return
			}
		}
	}
}

// AllIsolated returns the isolated ones among All.
func AllIsolated(ctx context.Context, reader *catalog.Reader, namespace catalog.Name) (tables []*Table, err error) {
	for table, err := range All(ctx, reader, namespace) {
		if err != nil {
			return nil, err
		}
		if table.IsIsolated() {
			tables = append(tables, table)
		}
	}
	return tables, nil
}

// Isolated returns the isolated table with an id, or nil. So does a nil reader.
func Isolated(ctx context.Context, reader *catalog.Reader, id string) (*Table, error) {
	if reader == nil {
		return nil, nil
	}
	entry, err := reader.ByID(ctx, id)
	if entry == nil {
		return nil, err
	}
	table, err := Of(reader, entry)
	if err != nil || !table.IsIsolated() {
		return nil, err
	}
	return table, nil
}

// Encode returns the definition as an entry holds it.
func (d *Definition) Encode() json.RawMessage { return json.RawMessage(encode(d)) }

// IsIsolated reports whether the table's files are versioned.
func (d *Definition) IsIsolated() bool { return d.Store != "" }

// IsView reports whether it has no files at all.
func (d *Definition) IsView() bool { return d.Type == metastore.VirtualView }

// Scheme returns the partition keys.
func (d *Definition) Scheme() partition.Scheme {
	scheme := make(partition.Scheme, len(d.PartitionKeys))
	for i, key := range d.PartitionKeys {
		scheme[i] = partition.Column{Name: key.Name, Type: key.Type}
	}
	return scheme
}

// Spark keeps a second copy of a location in a parameter of the SerDe, and reads from that. It is
// stored as a marker, so that it follows the location to each branch.
const (
	pathParameter = "path"
	ownPath       = "."
)

// DataLocation returns where engines look for a table's files.
func DataLocation(table *metastore.Table) string {
	if path := table.Storage.SerDe.Parameters[pathParameter]; path != "" && path != ownPath && Provider(table) != "" {
		return path
	}
	return table.Storage.Location
}

// Location is the DataLocation of a stored table.
func (d *Definition) Location() string { return DataLocation(&d.Table) }

// Provider returns the format of a table that Spark reads by its own means, in lower case, or "".
func Provider(table *metastore.Table) string {
	return strings.ToLower(table.Parameters["spark.sql.sources.provider"])
}

// HasOwnLog reports whether a table lists its files itself, and so never asks for its partitions.
func HasOwnLog(table *metastore.Table) bool {
	provider := Provider(table)
	return strings.Contains(provider, "delta") || strings.Contains(provider, "hudi") ||
		strings.Contains(table.Storage.InputFormat, "hudi")
}

// AsksForPartitions reports whether engines take a table's partitions from the metastore. Spark finds
// those of its own tables by listing the directory, until it is told to ask.
func AsksForPartitions(table *metastore.Table) bool {
	asks := Provider(table) == "" || table.Parameters["spark.sql.partitionProvider"] == "catalog"
	return len(table.PartitionKeys) > 0 && !HasOwnLog(table) && asks
}

// Unlocated returns storage without its location. Spark's copy of that becomes a marker.
func Unlocated(storage metastore.Storage) metastore.Storage {
	storage.Location = ""
	return withPath(storage, ownPath)
}

// Located is the inverse of Unlocated.
func Located(storage metastore.Storage, location string) metastore.Storage {
	storage.Location = location
	return withPath(storage, location)
}

func withPath(storage metastore.Storage, path string) metastore.Storage {
	if _, has := storage.SerDe.Parameters[pathParameter]; has {
		storage.SerDe.Parameters = maps.Clone(storage.SerDe.Parameters)
		storage.SerDe.Parameters[pathParameter] = path
	}
	return storage
}

// SameLocation reports whether two spellings name one folder.
func SameLocation(a, b string) bool {
	name, within := files.Relative(a, b)
	return a == b || within && name == ""
}

func encode(value any) string {
	data, _ := json.Marshal(value) // strings, integers, and maps and slices of them, cannot fail
	return string(data)
}

// decode takes 1.5 µs of CPU for a partition, of which a reply may have thousands. encoding/json takes 4.3 µs.
func decode(text string, into any) error {
	if err := gojson.Unmarshal([]byte(text), into); err != nil {
		return catalog.Errorf(catalog.Internal, "a Hive table cannot be decoded: %w", err)
	}
	return nil
}

// DDLTime is the parameter that says when a table or partition was last altered.
const DDLTime = "transient_lastDdlTime"

// Engines rewrite some parameters with every job. They describe the data or the last writer, and are no
// part of what a table or partition is.
var (
	statisticsParameters = []string{
		"numRows", "numFiles", "numFilesErasureCoded", "numPartitions", "rawDataSize", "totalSize",
		"COLUMN_STATS_ACCURATE",
	}
	bookkeepingParameters = []string{
		DDLTime, "last_modified_by", "last_modified_time", "DO_NOT_UPDATE_STATS", "STATS_GENERATED",
		"STATS_GENERATED_VIA_STATS_TASK",
		"presto_query_id", "presto_version", "trino_query_id", "trino_version", "spark.sql.create.version",
	}
)

// IsStatistic reports whether a parameter counts rows, files or bytes.
func IsStatistic(name string) bool {
	return slices.Contains(statisticsParameters, name) || strings.HasPrefix(name, "spark.sql.statistics.")
}

// IsIncidental reports whether a parameter is a statistic or an engine's bookkeeping.
func IsIncidental(name string) bool {
	return IsStatistic(name) || slices.Contains(bookkeepingParameters, name)
}

// SameParameters passes over statistics and bookkeeping.
func SameParameters(a, b map[string]string) bool {
	return maps.Equal(Without(a, IsIncidental), Without(b, IsIncidental))
}

// Without returns a copy of parameters, never nil, that lacks those that drop picks.
func Without(parameters map[string]string, drop func(name string) bool) map[string]string {
	kept := maps.Collect(maps.All(parameters))
	maps.DeleteFunc(kept, func(name, _ string) bool { return drop(name) })
	return kept
}
