package registry

import (
	"maps"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// Table is an exported table.
type Table struct {
	// Database and Name are in lower case.
	Database string
	Name     string
	// Definition is an external table, with a format.ExportParameter. It is a symlink table, or has the
	// parameters table_type=ICEBERG and metadata_location.
	Definition metastore.Table
	// Partitions have the table's storage, but for their locations.
	Partitions []Partition
}

func (t *Table) String() string { return catalog.Name{t.Database, t.Name}.String() }

// Partition is a folder that holds one manifest.
type Partition struct {
	Values   []string
	Location string
}

func (p Partition) key() string { return format.PartitionKey(p.Values) }

// with returns a copy that has one more parameter.
func (t *Table) with(name, value string) *Table {
	changed := *t
	changed.Definition.Parameters = maps.Clone(t.Definition.Parameters)
	changed.Definition.Parameters[name] = value
	return &changed
}
