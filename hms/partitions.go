package hms

import (
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/catalog/format/hive/partition"
)

type query = hive.PartitionQuery

// selector says which partitions a call is about.
type selector func(*request) query

func all(*request) query        { return query{} }
func byValues(r *request) query { return query{Values: given(r.values)} }
func byName(r *request) query   { return query{Names: []string{r.partitionName}} }
func byNames(r *request) query  { return query{Names: given(r.partitionNames)} }
func byFilter(r *request) query { return query{Filter: r.filter} }

// bySpec serves Hive 4's request too, which can give names in place of values.
func bySpec(r *request) query { return query{Spec: r.values, Names: r.partitionNames} }

func beforeWrite(pick selector) selector {
	return func(r *request) query {
		selection := pick(r)
		selection.BeforeWrite = true
		return selection
	}
}

func (pick selector) of(r *request) query {
	selection := pick(r)
	selection.WithStatistics = r.withStatistics
	if r.limit != nil && *r.limit >= 0 {
		selection.Limit = new(int(*r.limit))
	}
	return selection
}

func init() {
	serve("get_partition get_partition_with_auth", args(db, name, values), getPartition(beforeWrite(byValues)))
	serve("get_partition_req", req(catalogName, db, name, values), wrapped(getPartition(beforeWrite(byValues))))
	serve("get_partition_by_name", args(db, name, partitionName), getPartition(byName))

	serve("get_partitions get_partitions_with_auth", args(db, name, limit), getPartitions(all))
	serve("get_partitions_req", req(catalogName, db, name, limit), wrapped(getPartitions(all)))
	serve("get_partitions_ps", args(db, name, values, limit), getPartitions(bySpec))
	serve("get_partitions_ps_with_auth", args(db, name, values, limit), getPartitions(beforeWrite(bySpec)))
	serve("get_partitions_ps_with_auth_req",
		req(catalogName, db, name, values, limit, nil, nil, nil, nil, nil, nil, nil, partitionNames),
		wrapped(getPartitions(beforeWrite(bySpec))))
	serve("get_partitions_by_filter", args(db, name, filter, limit), getPartitions(byFilter))
	serve("get_partitions_by_filter_req", req(catalogName, db, name, filter, limit), getPartitions(byFilter))
	serve("get_partitions_by_names", args(db, name, partitionNames), getPartitions(byNames))
	serve("get_partitions_by_names_req", req(db, name, partitionNames, withStatistics), wrapped(getPartitions(byNames)))

	serve("get_partition_names", args(db, name, limit), getPartitionNames(all))
	serve("fetch_partition_names_req", req(catalogName, db, name, limit), getPartitionNames(all))
	serve("get_partition_names_ps", args(db, name, values, limit), getPartitionNames(bySpec))
	serve("get_partition_names_ps_req", req(catalogName, db, name, values, limit), wrapped(getPartitionNames(bySpec)))
	serve("get_num_partitions_by_filter", args(db, name, filter), located(countPartitions))

	serve("partition_name_to_vals", args(partitionName), nameToValues)
	serve("partition_name_to_spec", args(partitionName), nameToSpec)
	serve("partition_name_has_valid_characters", nil, constant(true)) // there is no list of allowed characters
}

func getPartition(pick selector) handler {
	return located(func(r *request, at hive.Address) (any, error) {
		return r.Hive.Partitions.Get(r.ctx, r.caller, at, pick.of(r))
	})
}

func getPartitions(pick selector) handler {
	return located(func(r *request, at hive.Address) (any, error) {
		return r.Hive.Partitions.List(r.ctx, r.caller, at, pick.of(r))
	})
}

func getPartitionNames(pick selector) handler {
	return located(func(r *request, at hive.Address) (any, error) {
		return r.Hive.Partitions.Names(r.ctx, r.caller, at, pick.of(r))
	})
}

func countPartitions(r *request, at hive.Address) (any, error) {
	count, err := r.Hive.Partitions.Count(r.ctx, r.caller, at, byFilter(r))
	return int32(count), err
}

func nameToValues(r *request) (any, error) {
	_, values, err := partition.SplitName(r.partitionName)
	return values, err
}

func nameToSpec(r *request) (any, error) {
	columns, values, err := partition.SplitName(r.partitionName)
	spec := map[string]string{}
	for i, column := range columns {
		spec[column] = values[i]
	}
	return spec, err
}
