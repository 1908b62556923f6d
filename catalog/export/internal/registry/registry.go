// Package registry makes exported tables known to engines: in Glue, in a Hive metastore, or as
// Athena's DDL. It may import catalog, the metastore's protocol and the Glue client.
package registry

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog/hive/metastore"
)

// OwnerParameter holds the destination of the exports that registered a table. A table that has
// another value, or none, is somebody else's, and is never changed or dropped.
const OwnerParameter = "tarn.export.destination"

// Table is an exported table. Its JSON is the stored format.
type Table struct {
	// Database and Name are in lower case.
	Database string `json:"database"`
	Name     string `json:"name"`
	// Definition is an external table, with an OwnerParameter. It is a symlink table, or has the
	// parameters table_type=ICEBERG and metadata_location.
	Definition metastore.Table `json:"definition"`
	// Partitions have the table's storage, but for their locations.
	Partitions []Partition `json:"partitions,omitempty"`
}

// Partition is a folder that holds one manifest.
type Partition struct {
	Values   []string `json:"values"`
	Location string   `json:"location"`
}

// Registry is a catalog that engines read. It is safe for concurrent use on different tables.
type Registry interface {
	// Check refuses a table that Put would refuse. It changes nothing.
	Check(ctx context.Context, table *Table) error
	// Put makes the registry hold exactly the table and its partitions, whatever an earlier Put that was
	// cut short has left. It tells switched of each batch of partitions that it has changed.
	Put(ctx context.Context, table *Table, switched func(partitions int)) error
	// Drop removes a table, and none of its files, if it exists and is still its owner's.
	Drop(ctx context.Context, table *Table) error
	Close() error
}
