package hms

import (
	"cmp"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

func init() {
	one, many := func(r *request) any { return &r.partition }, func(r *request) any { return &r.partitions }
	sharedColumns := func(r *request) any { return &r.partitionColumns }
	serve("add_partition add_partition_with_environment_context", args(one), addPartition)
	serve("add_partitions", args(many), addPartitions)
	serve("add_partitions_req",
		req(db, name, many, lenient, needResult, catalogName, nil, nil, sharedColumns), addPartitionsReq)
	serve("append_partition append_partition_with_environment_context", args(db, name, values), appendPartition)
	serve("append_partition_by_name append_partition_by_name_with_environment_context",
		args(db, name, partitionName), appendPartition)
	serve("append_partition_req", req(catalogName, db, name, partitionName, values), appendPartition)

	serve("alter_partition alter_partition_with_environment_context", args(db, name, one), alterPartition)
	serve("alter_partitions alter_partitions_with_environment_context", args(db, name, many), alterPartitions)
	serve("alter_partitions_req",
		req(catalogName, db, name, many, nil, nil, nil, nil, sharedColumns), emptyStruct(alterPartitions))
	serve("rename_partition", args(db, name, values, one), renamePartition)
	serve("rename_partition_req", req(catalogName, db, name, values, one), emptyStruct(renamePartition))

	expressions := func(r *request) any { return &r.expressions }
	ifExists := func(r *request) any { return &r.ifExists }
	serve("drop_partition drop_partition_with_environment_context",
		args(db, name, values, deleteData), located(dropPartition))
	serve("drop_partition_by_name drop_partition_by_name_with_environment_context",
		args(db, name, partitionName, deleteData), located(dropPartition))
	serve("drop_partition_req", req(catalogName, db, name, partitionName, values, deleteData), located(dropPartition))
	serve("drop_partitions_req",
		req(db, name, nested(partitionNames, expressions), deleteData, ifExists, nil, nil, needResult, catalogName),
		located(dropPartitions))
}

// ownerOf returns the address of the table that the call's partitions are for. Some calls name it only
// in the partitions. It also gives them the columns that Hive 4 sends once for all.
func (r *request) ownerOf(partitions []metastore.Partition) (hive.Address, error) {
	var first metastore.Partition
	if len(partitions) > 0 {
		first = partitions[0]
	}
	database, table := cmp.Or(r.database, first.Database), cmp.Or(r.name, first.Table)
	at, err := r.address(cmp.Or(r.catalog, first.Catalog), database, table)
	for i := 0; i < len(partitions) && err == nil; i++ {
		p := &partitions[i]
		own := within(at, p.Database, p.Table)
		if !strings.EqualFold(own.Database, at.Database) || !strings.EqualFold(own.Name, at.Name) {
			err = catalog.Invalidf("the call is for %s.%s, and has a partition of %s.%s",
				at.Database, at.Name, own.Database, own.Name)
		}
		if len(p.Storage.Columns) == 0 && r.partitionColumns != nil {
			p.Storage.Columns = r.partitionColumns
		}
	}
	return at, err
}

func (r *request) add(partitions ...metastore.Partition) ([]metastore.Partition, error) {
	at, err := r.ownerOf(partitions)
	if err != nil || len(partitions) == 0 {
		return nil, err
	}
	return r.Hive.Partitions.Add(r.ctx, r.caller, at, partitions, r.lenient)
}

func addPartition(r *request) (any, error) {
	added, err := r.add(r.partition)
	if err != nil {
		return nil, err
	}
	return added[0], nil
}

func addPartitions(r *request) (any, error) {
	added, err := r.add(r.partitions...)
	return int32(len(added)), err
}

func addPartitionsReq(r *request) (any, error) {
	added, err := r.add(r.partitions...)
	result := r.resultOf(added)
	if r.partitionColumns != nil {
		result = append(result, nil, r.partitionColumns)
	}
	return result, err
}

func (r *request) resultOf(partitions []metastore.Partition) metastore.Fields {
	if r.needResult != nil && !*r.needResult {
		return metastore.Fields{nil}
	}
	return metastore.Fields{partitions}
}

func appendPartition(r *request) (_ any, err error) {
	r.partition.Values = r.values
	if r.partitionName != "" {
		at, err := r.ownerOf(nil)
		if err == nil {
			r.partition.Values, err = r.Hive.Partitions.Values(r.ctx, r.caller, at, r.partitionName)
		}
		if err != nil {
			return nil, err
		}
	}
	return addPartition(r)
}

func alterPartition(r *request) (any, error) {
	r.partitions = []metastore.Partition{r.partition}
	return alterPartitions(r)
}

func alterPartitions(r *request) (any, error) {
	at, err := r.ownerOf(r.partitions)
	if err != nil || len(r.partitions) == 0 {
		return nil, err
	}
	return nil, r.Hive.Partitions.Alter(r.ctx, r.caller, at, r.partitions)
}

func renamePartition(r *request) (any, error) {
	if len(r.values) == 0 {
		return alterPartition(r)
	}
	at, err := r.ownerOf([]metastore.Partition{r.partition})
	if err != nil {
		return nil, err
	}
	return nil, r.Hive.Partitions.Rename(r.ctx, r.caller, at, r.values, r.partition)
}

func dropPartition(r *request, at hive.Address) (any, error) {
	pick := byValues
	if r.partitionName != "" {
		pick = byName
	}
	_, err := r.Hive.Partitions.Drop(r.ctx, r.caller, at, pick(r), false, r.deleteData)
	return true, err
}

func dropPartitions(r *request, at hive.Address) (any, error) {
	if r.expressions != nil {
		return nil, catalog.Invalidf("partitions cannot be dropped by Hive's serialized expressions: drop them by name")
	}
	ifExists := r.ifExists == nil || *r.ifExists
	dropped, err := r.Hive.Partitions.Drop(r.ctx, r.caller, at, byNames(r), ifExists, r.deleteData)
	return r.resultOf(dropped), err
}
