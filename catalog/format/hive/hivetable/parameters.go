package hivetable

import (
	"maps"
	"slices"
	"strings"
)

// DDLTime is the parameter that says when a table or partition was last altered.
const DDLTime = "transient_lastDdlTime"

// Engines rewrite some parameters with every job. They describe the data or the last writer, and are no
// part of what a table or partition is.
var (
	statisticsParameters = []string{
		"numRows", "numFiles", "numFilesErasureCoded", "numPartitions", "rawDataSize", "totalSize", "COLUMN_STATS_ACCURATE",
	}
	bookkeepingParameters = []string{
		DDLTime, "last_modified_by", "last_modified_time", "DO_NOT_UPDATE_STATS", "STATS_GENERATED", "STATS_GENERATED_VIA_STATS_TASK",
		"presto_query_id", "presto_version", "trino_query_id", "trino_version", "spark.sql.create.version",
	}
)

// IsStatistic reports whether a parameter counts rows, files or bytes.
func IsStatistic(name string) bool {
	return slices.Contains(statisticsParameters, name) || strings.HasPrefix(name, "spark.sql.statistics.")
}

// IsIncidental reports whether a parameter is a statistic or an engine's bookkeeping.
func IsIncidental(name string) bool {
	return IsStatistic(name) || slices.Contains(bookkeepingParameters, name)
}

// Without returns a copy of parameters, never nil, that lacks those that drop picks.
func Without(parameters map[string]string, drop func(name string) bool) map[string]string {
	kept := maps.Collect(maps.All(parameters))
	maps.DeleteFunc(kept, func(name, _ string) bool { return drop(name) })
	return kept
}
