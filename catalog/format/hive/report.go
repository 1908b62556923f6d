package hive

import (
	"cmp"
	"context"
	"maps"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

const (
	sizeParameter   = "totalSize"
	rowsParameter   = "numRows"
	sparkStatistics = "spark.sql.statistics."
)

func queryOf(parameters map[string]string) string {
	return cmp.Or(parameters["trino_query_id"], parameters["presto_query_id"])
}

// countOf returns a negative number for a count that is not stated.
func countOf(parameters map[string]string, name string) int64 {
	count, err := strconv.ParseInt(parameters[name], 10, 64)
	if err != nil {
		return -1
	}
	return count
}

// reportOf returns what a change of parameters tells of the job that made it.
func reportOf(before, after map[string]string) workdir.Report {
	report := workdir.Report{Query: queryOf(after)}
	from, to := countOf(before, sizeParameter), countOf(after, sizeParameter)
	if from >= 0 && to >= 0 {
		report.Bytes = to - from
	}
	return report
}

// isAnalysis reports whether a change of parameters cannot be that of a write. Trino's append raises the
// counts that were stated, while its ANALYZE counts rows alone.
func isAnalysis(before, after map[string]string) bool {
	if queryOf(after) != queryOf(before) {
		return false
	}
	for name, value := range after {
		if strings.HasPrefix(name, sparkStatistics) && value != before[name] {
			return true
		}
	}
	oldSize, newSize := countOf(before, sizeParameter), countOf(after, sizeParameter)
	oldRows, newRows := countOf(before, rowsParameter), countOf(after, rowsParameter)
	switch {
	case newSize >= 0:
		return newSize == oldSize
	case newRows < 0:
		return false
	case oldSize >= 0:
		return true
	case oldRows < 0:
		return countOf(before, sparkStatistics+rowsParameter) < 0 // which Trino would have added to
	}
	return newRows <= oldRows
}

// tableReports returns none for an analysis or a person's change, which end no job.
func tableReports(table *hivetable.Table, sent *metastore.Table) map[string]workdir.Report {
	if isAnalysis(table.Parameters, sent.Parameters) {
		return nil
	}
	next := table.Definition
	next.Table = *sent
	report := reportOf(table.Parameters, sent.Parameters)
	isOverwrite := report.Query != queryOf(table.Parameters)
	if describeAlteration(table.Entry, &table.Definition, &next) != "" && report.Bytes == 0 && !isOverwrite {
		return nil
	}
	return map[string]workdir.Report{"": report}
}

func additionReports(table *hivetable.Table, all []sentPartition) map[string]workdir.Report {
	reports := map[string]workdir.Report{}
	for _, p := range all {
		if p.old == nil && p.stored.Location == "" {
			reports[table.FolderOf(p.key, &p.stored)] = workdir.Report{Query: queryOf(p.stored.Parameters), IsNew: true}
		}
	}
	return reports
}

func alterationReports(
	ctx context.Context, table *hivetable.Table, all []sentPartition,
) (map[string]workdir.Report, error) {
	reports := map[string]workdir.Report{}
	for _, p := range all {
		if p.old == nil || p.old.Location != "" || isAnalysis(p.old.Parameters, p.stored.Parameters) {
			continue
		}
		before, err := table.Restore(ctx, p.key, p.old, "")
		if err != nil {
			return nil, err
		}
		report := reportOf(p.old.Parameters, p.stored.Parameters)
		report.Redefines = redefines(before, p)
		reports[table.FolderOf(p.key, p.old)] = report
	}
	return reports, nil
}

// redefines reports whether an alteration changes a partition's format, or a parameter that no job maintains.
func redefines(before metastore.Partition, after sentPartition) bool {
	from, to := hivetable.Unlocated(before.Storage), hivetable.Unlocated(after.storage)
	isSameFormat := from.InputFormat == to.InputFormat && from.OutputFormat == to.OutputFormat
	isSameSerDe := from.SerDe.Library == to.SerDe.Library && maps.Equal(from.SerDe.Parameters, to.SerDe.Parameters)
	return !isSameFormat || !isSameSerDe || !hivetable.SameParameters(before.Parameters, after.stored.Parameters)
}
