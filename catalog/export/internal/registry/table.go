package registry

import (
	"maps"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// OwnerParameter holds the destination of the exports that registered a table. A table that has
// another value, or none, is somebody else's, and is never changed or dropped.
const OwnerParameter = "tarn.export.destination"

// Table is an exported table.
type Table struct {
	// Database and Name are in lower case.
	Database string
	Name     string
	// Definition is an external table, with an OwnerParameter. It is a symlink table, or has the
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

func (p Partition) key() string { return strings.Join(p.Values, "\x00") }

// has returns a test for the table's partitions.
func (t *Table) has() func(Partition) bool {
	keys := make(map[string]bool, len(t.Partitions))
	for _, partition := range t.Partitions {
		keys[partition.key()] = true
	}
	return func(p Partition) bool { return keys[p.key()] }
}

// with returns a copy that has one more parameter.
func (t *Table) with(name, value string) *Table {
	changed := *t
	changed.Definition.Parameters = maps.Clone(t.Definition.Parameters)
	changed.Definition.Parameters[name] = value
	return &changed
}
