package hive

import (
	"cmp"
	"context"
	"strconv"

	"github.com/tarn-catalog/tarn/catalog/hive/metastore"
	"github.com/tarn-catalog/tarn/catalog/internal/hivetable"
	"github.com/tarn-catalog/tarn/catalog/internal/workdir"
)

const sizeParameter = "totalSize"

func queryOf(parameters map[string]string) string {
	return cmp.Or(parameters["trino_query_id"], parameters["presto_query_id"])
}

// reportOf returns what a change of parameters tells of the job that made it.
func reportOf(before, after map[string]string) workdir.Report {
	report := workdir.Report{Query: queryOf(after)}
	from, noFrom := strconv.ParseInt(before[sizeParameter], 10, 64)
	to, noTo := strconv.ParseInt(after[sizeParameter], 10, 64)
	if noFrom == nil && noTo == nil {
		report.Bytes = to - from
	}
	return report
}

// tableReports returns none for a new definition that is a person's change, which ends no job.
func tableReports(table *hivetable.Table, sent *metastore.Table) map[string]workdir.Report {
	next := table.Definition
	next.Table = *sent
	report := reportOf(table.Parameters, sent.Parameters)
	isOverwrite := report.Query != queryOf(table.Parameters)
	if describeAlteration(table.Entry, &table.Definition, &next) != "" && report.Bytes == 0 && !isOverwrite {
		return nil
	}
	return map[string]workdir.Report{"": report}
}

// partitionReports returns the reports for partitions that a call adds or, without adds, alters.
func partitionReports(
	ctx context.Context, table *hivetable.Table, all []placed, adds bool,
) (map[string]workdir.Report, error) {
	reports := map[string]workdir.Report{}
	for _, p := range all {
		old, err := table.Partition(ctx, p.key)
		switch {
		case err != nil:
			return nil, err
		case adds && old == nil && p.stored.Location == "":
			reports[table.FolderOf(p.key, &p.stored)] = workdir.Report{Query: queryOf(p.stored.Parameters), IsNew: true}
		case !adds && old != nil && old.Location == "":
			reports[table.FolderOf(p.key, old)] = reportOf(old.Parameters, p.stored.Parameters)
		}
	}
	return reports, nil
}
