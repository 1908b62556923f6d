package hms

import (
	"cmp"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

func init() {
	one, many := func(r *request) any { return only(&r.partitions) }, func(r *request) any { return &r.partitions }
	sharedColumns := func(r *request) any { return &r.partitionColumns }
	serve("add_partition add_partition_with_environment_context", args(one), owned(addPartition))
	serve("add_partitions", args(many), owned(addPartitions))
	serve("add_partitions_req",
		req(db, name, many, lenient, needResult, catalogName, nil, nil, sharedColumns), owned(addPartitionsReq))
	serve("append_partition append_partition_with_environment_context",
		args(db, name, values), located(appendPartition))
	serve("append_partition_by_name append_partition_by_name_with_environment_context",
		args(db, name, partitionName), located(appendPartition))
	serve("append_partition_req", req(catalogName, db, name, partitionName, values), located(appendPartition))

	serve("alter_partition alter_partition_with_environment_context", args(db, name, one), owned(alterPartitions))
	serve("alter_partitions alter_partitions_with_environment_context", args(db, name, many), owned(alterPartitions))
	serve("alter_partitions_req",
		req(catalogName, db, name, many, nil, nil, nil, nil, sharedColumns), emptyStruct(owned(alterPartitions)))
	serve("rename_partition", args(db, name, values, one), owned(renamePartition))
	serve("rename_partition_req", req(catalogName, db, name, values, one), emptyStruct(owned(renamePartition)))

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

// owned is for a call that sends partitions of one table. Some name it only in the partitions. It also gives
// them the columns that Hive 4 sends once for all.
func owned(handle addressed) handler {
	return func(r *request) (any, error) {
		var first metastore.Partition
		if len(r.partitions) > 0 {
			first = r.partitions[0]
		}
		database, table := cmp.Or(r.database, first.Database), cmp.Or(r.name, first.Table)
		at, err := r.address(cmp.Or(r.catalog, first.Catalog), database, table)
		if err != nil {
			return nil, err
		}
		for i := range r.partitions {
			p := &r.partitions[i]
			own := within(at, p.Database, p.Table)
			if !strings.EqualFold(own.Database, at.Database) || !strings.EqualFold(own.Name, at.Name) {
				return nil, catalog.Invalidf("the call is for %s.%s, and has a partition of %s.%s",
					at.Database, at.Name, own.Database, own.Name)
			}
			if len(p.Storage.Columns) == 0 && r.partitionColumns != nil {
				p.Storage.Columns = r.partitionColumns
			}
		}
		return handle(r, at)
	}
}

func (r *request) add(at hive.Address) ([]metastore.Partition, error) {
	if len(r.partitions) == 0 {
		return nil, nil
	}
	return r.Hive.Partitions.Add(r.ctx, r.caller, at, r.partitions, r.lenient)
}

func addPartition(r *request, at hive.Address) (any, error) {
	added, err := r.add(at)
	if err != nil {
		return nil, err
	}
	return added[0], nil
}

func addPartitions(r *request, at hive.Address) (any, error) {
	added, err := r.add(at)
	return int32(len(added)), err
}

func addPartitionsReq(r *request, at hive.Address) (any, error) {
	added, err := r.add(at)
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

func appendPartition(r *request, at hive.Address) (any, error) {
	return r.Hive.Partitions.Append(r.ctx, r.caller, at, r.partitionName, r.values)
}

func alterPartitions(r *request, at hive.Address) (any, error) {
	if len(r.partitions) == 0 {
		return nil, nil
	}
	return nil, r.Hive.Partitions.Alter(r.ctx, r.caller, at, r.partitions)
}

func renamePartition(r *request, at hive.Address) (any, error) {
	if len(r.values) == 0 {
		return alterPartitions(r, at)
	}
	return nil, r.Hive.Partitions.Rename(r.ctx, r.caller, at, r.values, r.partitions[0])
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
