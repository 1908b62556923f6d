// Package delta is the format of Delta Lake tables. One is stored as a Hive table, whose log says which of its files
// count. It may import the Hive format, catalog and what is below.
package delta

import (
	"bytes"
	"context"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/delta/deltalog"
	"github.com/tarn-catalog/tarn/catalog/format/delta/deltamerge"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/files"
)

// Format is Delta Lake's format.Format. It is Hive's, but for what the log decides.
type Format struct {
	*hive.Format
	storage *files.Store
	merger  deltamerge.Merger
}

// NewFormat returns the format of a metastore's Delta tables.
func NewFormat(base *hive.Format, storage *files.Store, maxRowBytes int64) *Format {
	merger := deltamerge.Merger{Storage: storage, MaxRowBytes: maxRowBytes}
	return &Format{Format: base, storage: storage, merger: merger}
}

// Holds leaves a definition that cannot be decoded to Hive's format, which says so.
func (f *Format) Holds(entry *catalog.Entry) bool {
	hasProvider := bytes.Contains(entry.Definition, []byte("spark.sql.sources.provider")) // spares most the decoding
	if entry.Kind != catalog.Table || !f.Format.Holds(entry) || !hasProvider {
		return false
	}
	table, err := hivetable.Of(nil, entry)
	return err == nil && Log{}.Holds(&table.Definition)
}

// CheckContents looks at the files that the log names outside the table's directory.
func (f *Format) CheckContents(
	ctx context.Context, version format.Version, _ *fileaccess.Guard, check fileaccess.Check,
) error {
	table, err := hivetable.Of(version.Reader, version.Entry)
	if err != nil {
		return err
	}
	log, err := f.logOf(ctx, table)
	if err != nil || len(log) == 0 {
		return err
	}
	state, err := deltalog.Read(ctx, f.storage, log)
	if err != nil {
		return err
	}
	root := table.Location()
	for _, file := range state.Files {
		name, isRelative := file.Name()
		if isRelative && !strings.HasPrefix(name, "../") || files.Contains(root, name) {
			continue
		}
		if err := check(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (f *Format) logOf(ctx context.Context, table *hivetable.Table) (deltalog.Log, error) {
	if table.IsIsolated() {
		return recordedLog(ctx, table)
	}
	folder := strings.TrimRight(table.Location(), "/") + "/" + deltalog.LogFolder
	return locationsIn(deltalog.LogFolder, hive.ListedFiles(ctx, f.storage, folder))
}

// Columns refuses, as they are in the log.
func (*Format) Columns(context.Context, *catalog.Entry, bool) (current, dropped []format.Column, err error) {
	return nil, nil, format.ErrHiddenColumns
}
