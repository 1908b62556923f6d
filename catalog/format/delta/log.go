package delta

import (
	"context"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/format/delta/deltalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
)

// Log is Delta Lake's workdir.Log.
type Log struct{}

// Name is what messages call the format.
func (Log) Name() string { return "Delta" }

// Holds goes by the provider that Spark and Trino give the table.
func (Log) Holds(table *hivetable.Definition) bool {
	return strings.Contains(hivetable.Provider(&table.Table), "delta")
}

// Classify takes the log's optional files for litter. Engines rewrite only the hint at the last checkpoint.
func (Log) Classify(name string) workdir.LogFile {
	if !deltalog.InLog(name) {
		return workdir.NotInLog
	}
	switch kind, _ := deltalog.Classify(name); {
	case kind == deltalog.Optional:
		return workdir.OptionalInLog
	case name == deltalog.LastCheckpoint:
		return workdir.RewrittenInLog
	}
	return workdir.FixedInLog
}

// Version returns the newest recorded one.
func (Log) Version(ctx context.Context, table *hivetable.Table) (string, error) {
	log, err := recordedLog(ctx, table)
	return strconv.FormatInt(log.Newest(deltalog.Commit), 10), err
}

// recordedLog returns the recorded log of a Delta table, in its store.
func recordedLog(ctx context.Context, t *hivetable.Table) (deltalog.Log, error) {
	log := deltalog.Log{}
	for file, err := range t.Files(ctx, deltalog.LogFolder) {
		if err != nil {
			return nil, err
		}
		log[file.Name] = t.Store + "/" + file.Stored
	}
	return log, nil
}
