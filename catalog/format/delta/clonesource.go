package delta

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/catalog/format/delta/deltalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// Before Trino changes a linked file's rows, it asks the metastore for the table that the log says it was cloned from.
// So each store is served as a table. That is in no listing, cannot be dropped, and has a protocol that no engine may
// write or vacuum.

const cloneSources = "tarn_stored_files"

func cloneSourceName(table *hivetable.Table) string {
	return "tarn." + cloneSources + "." + strings.ReplaceAll(table.Entry.ID, "-", "_")
}

// LinkSource tells nothing of the table, so anyone may ask.
func (Log) LinkSource(m *workdir.Manager, database, name string) *metastore.Table {
	id := strings.ReplaceAll(name, "_", "-")
	if database != cloneSources || uuid.Validate(id) != nil {
		return nil
	}
	return &metastore.Table{
		Database: database, Name: name, Type: metastore.ExternalTable,
		// Spark has no use for it, and refuses a table that lacks a part of its schema.
		Parameters: map[string]string{"spark.sql.sources.provider": "DELTA", "spark.sql.sources.schema.numParts": "1"},
		Storage: metastore.Storage{
			Location: m.StoreOf(id), Columns: []metastore.Column{{Name: "col", Type: "array<string>"}},
			SerDe: metastore.SerDe{Parameters: map[string]string{"path": m.StoreOf(id)}},
		},
	}
}

func (u *update) writeCloneSource(ctx context.Context) error {
	location := u.Table.Store + "/" + deltalog.CommitName(0)
	err := u.Files.WriteAtomically(ctx, location, deltalog.CloneSource(u.Table.Entry.ID))
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
