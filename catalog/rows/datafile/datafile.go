// Package datafile reads one data file of an Iceberg table as Iceberg's Java reader does. It shows the rows,
// tells whether a Hive reader would get the same, holds them to conditions, and rewrites the file.
//
// Files are read in a child process, column by column, through Arrow's Parquet package. The package may
// import catalog, its internal packages and storage.
package datafile

import (
	"context"
	"fmt"
	"sync"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/rows/childprocess"
	"github.com/tarn-catalog/tarn/storage/files"
)

const (
	childName = "datafile"
)

func init() { childprocess.Serve(childName, work) }

// Table is one version of an Iceberg table. It is safe for concurrent use.
type Table struct {
	table   *metadata.Table
	storage *files.Store
	reader  *childprocess.Reader[job, outcome]
	// orcReason is why any ORC file may be misread.
	orcReason string
	// reasons holds what Misread has said, by the Hive partitions and the decidingSchema.
	reasons sync.Map
}

// Open does no I/O. One child process is started when first needed, and serves all calls until Close.
func Open(ctx context.Context, storage *files.Store, file *metafile.File) *Table {
	return &Table{
		table: file.Table, storage: storage, reader: childprocess.New[job, outcome](ctx, childName, storage),
		orcReason: orcReason(file.Table),
	}
}

// Close ends the child process.
func (t *Table) Close() { t.reader.Close() }

// Misread says why a Hive reader that has the table's current schema would get other rows from a data
// file than Iceberg does (deletes aside), or returns "". hivePartitions holds the ids of the top-level
// columns whose values the reader takes from the Hive partition, not from the file.
func (t *Table) Misread(ctx context.Context, data *manifest.Entry, hivePartitions []int) (reason string, err error) {
	if data.Format == manifest.ORC && !data.IsEncrypted {
		return t.orcReason, nil
	}
	schema := t.decidingSchema(ctx, data, hivePartitions)
	key := [2]string{fmt.Sprint(hivePartitions), schema}
	if known, isKnown := t.reasons.Load(key); isKnown {
		return known.(string), nil
	}
	out, err := t.run(ctx, data, nil, nil, func(j *job) { j.HivePartitions = hivePartitions })
	if err != nil {
		return "", fmt.Errorf("cannot inspect %s: %w", data.Path, err)
	}
	if schema != "" {
		t.reasons.Store(key, out.Reason)
	}
	return out.Reason, nil
}

// Rewrite reads one Parquet data file as Iceberg does, under the current schema and with the given
// delete files, and gives emit whole Parquet files of about 32 MiB at most, one at a time; none if no
// row is left. It returns the rows written. After an error, what was emitted is to be thrown away.
func (t *Table) Rewrite(ctx context.Context, data *manifest.Entry, deletes []*manifest.Entry, emit func(parquet []byte) error) (rows int64, err error) {
	out, err := t.run(ctx, data, deletes, emit, func(j *job) { j.Task = rewriting })
	if err != nil {
		return 0, fmt.Errorf("cannot rewrite %s: %w", data.Path, err)
	}
	return out.Rows, nil
}

func (t *Table) run(ctx context.Context, data *manifest.Entry, deletes []*manifest.Entry, emit func([]byte) error, complete func(*job)) (out outcome, err error) {
	j, err := t.newJob(data)
	if err == nil {
		j.Deletes, err = t.deleteFiles(data, deletes)
	}
	if err != nil {
		return out, err
	}
	complete(&j)
	return t.reader.Run(ctx, j, emit)
}

func invalid(format string, args ...any) error {
	return catalog.Errorf(catalog.Invalid, format, args...)
}
