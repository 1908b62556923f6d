package hms

import (
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

func init() {
	column, columns := func(r *request) any { return &r.columnName }, func(r *request) any { return &r.columnNames }
	serve("get_table_column_statistics", args(db, name, column), located(columnStatistics))
	serve("get_partition_column_statistics", args(db, name, partitionName, column), located(columnStatistics))
	serve("get_table_statistics_req", req(db, name, columns, catalogName), wrapped(located(tableStatistics)))
	serve("get_partitions_statistics_req",
		req(db, name, columns, partitionNames, catalogName), wrapped(located(partitionStatistics)))
	serve("get_aggr_stats_for", req(db, name, columns, partitionNames, catalogName), located(aggregateStatistics))

	one := func(r *request) any { return only(&r.statistics) }
	many := req(func(r *request) any { return &r.statistics }, func(r *request) any { return &r.merge })
	serve("update_table_column_statistics update_partition_column_statistics", args(one), updateStatistics)
	serve("update_table_column_statistics_req update_partition_column_statistics_req", many, wrapped(updateStatistics))
	serve("set_aggr_stats_for", many, updateStatistics)

	serve("delete_table_column_statistics", args(db, name, column), located(deleteColumnStatistics))
	serve("delete_partition_column_statistics", args(db, name, partitionName, column), located(deleteColumnStatistics))
	tableLevel := func(r *request) any { return &r.tableLevel }
	serve("delete_column_statistics_req", req(catalogName, db, name, partitionNames, columns, nil, tableLevel),
		located(deleteStatistics))
}

// listOf returns nil for a name that was left out.
func listOf(name string) []string {
	if name == "" {
		return nil
	}
	return []string{name}
}

func columnStatistics(r *request, at hive.Address) (any, error) {
	found, err := r.Hive.Statistics.Get(r.ctx, r.caller, at, listOf(r.partitionName), []string{r.columnName})
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, catalog.Errorf(catalog.NoSuchPart, "Column statistics do not exist for %.200s of %s.%s",
			r.columnName, at.Database, at.Name)
	}
	return found[0], nil
}

func tableStatistics(r *request, at hive.Address) (any, error) {
	found, err := r.Hive.Statistics.Get(r.ctx, r.caller, at, nil, given(r.columnNames))
	return hive.Aggregate(found), err
}

func partitionStatistics(r *request, at hive.Address) (any, error) {
	found, err := r.Hive.Statistics.Get(r.ctx, r.caller, at, given(r.partitionNames), given(r.columnNames))
	byPartition := map[string][]metastore.ColumnStatistics{}
	for _, statistics := range found {
		byPartition[statistics.Of.Partition] = statistics.Columns
	}
	return byPartition, err
}

func aggregateStatistics(r *request, at hive.Address) (any, error) {
	found, err := r.Hive.Statistics.Get(r.ctx, r.caller, at, given(r.partitionNames), given(r.columnNames))
	return metastore.Fields{hive.Aggregate(found), int64(len(found))}, err
}

func updateStatistics(r *request) (any, error) {
	if len(r.statistics) == 0 {
		return true, nil
	}
	first := r.statistics[0].Of
	for i := range r.statistics {
		switch of := &r.statistics[i].Of; {
		case !strings.EqualFold(of.Database, first.Database) || !strings.EqualFold(of.Table, first.Table):
			return nil, catalog.Invalidf("one call sets the statistics of one table, and this has %s and %s",
				first.Table, of.Table)
		case of.IsTable:
			of.Partition = ""
		case of.Partition == "":
			return nil, catalog.Invalidf("statistics that are not the table's need the name of a partition")
		}
	}
	at, err := r.address(first.Catalog, first.Database, first.Table)
	if err != nil {
		return nil, err
	}
	return true, r.Hive.Statistics.Update(r.ctx, r.caller, at, r.statistics, r.merge)
}

func deleteColumnStatistics(r *request, at hive.Address) (any, error) {
	return true, r.Hive.Statistics.Delete(r.ctx, r.caller, at, listOf(r.partitionName), listOf(r.columnName))
}

// deleteStatistics is Hive 4's form, in which no names mean all.
func deleteStatistics(r *request, at hive.Address) (any, error) {
	if len(r.columnNames) == 0 {
		r.columnNames = nil
	}
	partitions := given(r.partitionNames)
	if r.tableLevel {
		partitions = nil
	}
	return true, r.Hive.Statistics.Delete(r.ctx, r.caller, at, partitions, r.columnNames)
}
