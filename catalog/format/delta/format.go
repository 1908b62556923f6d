// Package delta is the format of Delta Lake tables. One is stored as a Hive table, whose log says which of its files
// count. It may import the Hive format, catalog and what is below.
package delta

import (
	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/files"
)

// Format is Delta Lake's format.Format. It is Hive's, but for what the log decides.
type Format struct {
	*hive.Format
	storage *files.Store
}

// NewFormat returns the format of a metastore's Delta tables.
func NewFormat(base *hive.Format, storage *files.Store) *Format {
	return &Format{Format: base, storage: storage}
}

// Holds leaves a definition that cannot be decoded to Hive's format, which says so.
func (f *Format) Holds(entry *catalog.Entry) bool {
	if entry.Kind != catalog.Table || !f.Format.Holds(entry) {
		return false
	}
	table, err := hivetable.Of(nil, entry)
	return err == nil && Log{}.Holds(&table.Definition)
}
