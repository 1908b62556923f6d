// Package registry makes exported tables known to engines: in Glue, in a Hive metastore, or as
// Athena's DDL. It may import catalog/format and what is below.
package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

const (
	// exportedParameter repeats metastore.MetadataParameter, so that a commit made through the registry shows.
	exportedParameter = "tarn.export.metadata_location"
	// offlineParameter makes Trino refuse a table, rather than read only some of its partitions.
	offlineParameter = "presto_offline"
	offlineReason    = "Tarn has not yet added all of its partitions"
	// fruitlessRounds bounds the attempts in a row that change no partition.
	fruitlessRounds = 6
	// Glue's limits on a batch, which suit a Hive metastore too.
	writeBatch = 100
	dropBatch  = 25
)

var (
	// errAgain marks a failure that may be gone once the table has been read again.
	errAgain = errors.New("the registry keeps failing")
	// errIncompatible means that a table has to be created anew to get its columns.
	errIncompatible = errors.New("the columns cannot be changed in place")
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

// store is what differs between registries. No method deletes a file.
type store interface {
	// read returns nil if there is no such table.
	read(ctx context.Context, t *Table) (*stored, error)
	// create makes the database too, if it is missing.
	create(ctx context.Context, t *Table) error
	update(ctx context.Context, t *Table, old *stored) error
	drop(ctx context.Context, t *Table) error
	eachPartition(ctx context.Context, t *Table, visit func(Partition, []metastore.Column)) error
	// These return how many of the batch they have changed.
	addPartitions(ctx context.Context, t *Table, batch []Partition) (int, error)
	updatePartitions(ctx context.Context, t *Table, batch []Partition) (int, error)
	dropPartitions(ctx context.Context, t *Table, batch []Partition) (int, error)
	// Close ends the connections.
	Close()
}

// stored is a table as a registry has it.
type stored struct {
	metastore.Table
	// version is Glue's, by which it refuses to update a table that has changed since.
	version *string
}

// Registry is a catalog that engines read. It is safe for concurrent use on different tables.
type Registry struct {
	store
	name    string
	backoff func(failures int) time.Duration
}

// Check refuses a table that Put would refuse. It changes nothing.
func (r *Registry) Check(ctx context.Context, t *Table) error {
	_, err := r.readOwn(ctx, t)
	return err
}

func (r *Registry) readOwn(ctx context.Context, t *Table) (*stored, error) {
	old, err := r.read(ctx, t)
	if old == nil {
		return nil, err
	}
	owner, location := old.Parameters[format.ExportParameter], old.Parameters[metastore.MetadataParameter]
	switch {
	case owner == "" && location != "": // some writers keep none of the parameters
		return nil, catalog.Errorf(catalog.AlreadyExists, "the Iceberg table %s has been written through %s, or no "+
			"export made it. Choose another database, or remove the entry alone, as with `aws glue delete-table`; "+
			"DROP TABLE would delete files that may be Tarn's", t, r.name)
	case owner == "":
		return nil, catalog.Errorf(catalog.AlreadyExists,
			"%s has a table %s that no export made: drop it there, or choose another database", r.name, t)
	case owner != t.Definition.Parameters[format.ExportParameter]:
		return nil, catalog.Errorf(catalog.AlreadyExists,
			"the table %s in %s belongs to the exports to %s: choose another database", t, r.name, owner)
	case location != old.Parameters[exportedParameter]:
		return nil, catalog.Errorf(catalog.Conflict, "the table %s has been written through %s, and is now at %s. To "+
			"give up those changes, remove it with `aws glue delete-table`; DROP TABLE would delete Tarn's files",
			t, r.name, location)
	}
	return old, nil
}

// Drop removes a table, and none of its files, if it exists and is still its owner's.
func (r *Registry) Drop(ctx context.Context, t *Table) error {
	old, err := r.read(ctx, t)
	if old == nil || old.Parameters[format.ExportParameter] != t.Definition.Parameters[format.ExportParameter] {
		return err
	}
	if _, err := r.readOwn(ctx, t); err != nil {
		return err
	}
	return r.drop(ctx, t)
}

// Put makes the registry hold exactly the table and its partitions, whatever an earlier Put that was
// cut short has left. It tells switched of each batch of partitions that it has changed.
func (r *Registry) Put(ctx context.Context, t *Table, switched func(partitions int)) error {
	if location := t.Definition.Parameters[metastore.MetadataParameter]; location != "" {
		t = t.with(exportedParameter, location)
	}
	for failures := 1; ; failures++ {
		err := r.putOnce(ctx, t, func(partitions int) {
			switched(partitions)
			if partitions > 0 {
				failures = 0
			}
		})
		if !errors.Is(err, errAgain) || failures == fruitlessRounds {
			return err
		}
		select {
		case <-time.After(r.backoff(failures)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (r *Registry) putOnce(ctx context.Context, t *Table, switched func(int)) (err error) {
	old, err := r.readOwn(ctx, t)
	if err != nil {
		return err
	}
	isPartitioned := len(t.Definition.PartitionKeys) > 0
	if old != nil && !isPartitioned && len(old.PartitionKeys) == 0 {
		if err := r.update(ctx, t, old); !errors.Is(err, errIncompatible) {
			return err
		}
	}
	if old != nil && (!isPartitioned || !extends(&t.Definition, &old.Table)) {
		if err := r.drop(ctx, t); err != nil {
			return err
		}
		old = nil
		defer func() {
			if err != nil {
				err = fmt.Errorf("it was dropped to get its new columns, and is now missing or offline: %w", err)
			}
		}()
	}
	if !isPartitioned {
		return r.create(ctx, t)
	}
	if old == nil {
		old = &stored{}
		if err := r.create(ctx, t.with(offlineParameter, offlineReason)); err != nil {
			return err
		}
	}
	if err := r.putPartitions(ctx, t, switched); err != nil {
		return err
	}
	return r.update(ctx, t, old)
}

// putPartitions goes on past a partition that may succeed later, so that a round does all that it can.
func (r *Registry) putPartitions(ctx context.Context, t *Table, switched func(int)) error {
	wanted := make(map[string]Partition, len(t.Partitions))
	for _, partition := range t.Partitions {
		wanted[partition.key()] = partition
	}
	missing := maps.Clone(wanted)
	var changed, stale []Partition
	err := r.eachPartition(ctx, t, func(old Partition, columns []metastore.Column) {
		partition, isWanted := wanted[old.key()]
		_, isFirst := missing[old.key()] // a listing may name a partition twice
		isMoved := files.Standard(old.Location) != files.Standard(partition.Location)
		if !isWanted {
			stale = append(stale, old)
		} else if isFirst && (isMoved || !sameColumns(columns, t.Definition.Storage.Columns)) {
			changed = append(changed, partition)
		}
		delete(missing, old.key())
	})
	byValues := func(a, b Partition) int { return slices.Compare(a.Values, b.Values) }
	var again error
	inBatches := func(apply func(context.Context, *Table, []Partition) (int, error), partitions []Partition, size int) {
		for batch := range slices.Chunk(partitions, size) {
			if err != nil {
				return
			}
			var done int
			done, err = apply(ctx, t, batch)
			switched(done)
			if errors.Is(err, errAgain) {
				again, err = err, nil
			}
		}
	}
	inBatches(r.updatePartitions, changed, writeBatch)
	inBatches(r.addPartitions, slices.SortedFunc(maps.Values(missing), byValues), writeBatch)
	inBatches(r.dropPartitions, stale, dropBatch)
	return cmp.Or(err, again)
}

// extends reports whether old partitions and new ones both read rightly while a table changes.
func extends(table, old *metastore.Table) bool {
	kept := table.Storage.Columns[:min(len(table.Storage.Columns), len(old.Storage.Columns))]
	return sameColumns(table.PartitionKeys, old.PartitionKeys) && sameColumns(kept, old.Storage.Columns) &&
		table.Storage.SerDe.Library == old.Storage.SerDe.Library
}

func sameColumns(a, b []metastore.Column) bool {
	return slices.EqualFunc(a, b, func(a, b metastore.Column) bool {
		return strings.EqualFold(a.Name, b.Name) && strings.EqualFold(a.Type, b.Type)
	})
}
