package datafile

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/storage/files"
)

const noID, maxFileBytes = -1, 32 << 20

// fieldsOf reads columns such as `1:a:int=7 2:s:struct( 3:x!:int )`, where ! means required, = gives a
// default and ~ stands for a space.
func fieldsOf(words *[]string) (fields []*metadata.Field) {
	kinds := map[string]metadata.Kind{"struct(": metadata.Struct, "list(": metadata.List, "map(": metadata.Map}
	for len(*words) > 0 {
		parts := strings.SplitN(strings.ReplaceAll((*words)[0], "~", " "), ":", 3)
		if *words = (*words)[1:]; parts[0] == ")" {
			break
		}
		primitive, initial, hasDefault := strings.Cut(parts[2], "=")
		field := &metadata.Field{Type: &metadata.Type{Primitive: strings.ReplaceAll(primitive, ",", ", ")}}
		field.ID, _ = strconv.Atoi(parts[0])
		if field.Name, field.Required = strings.CutSuffix(parts[1], "!"); hasDefault {
			field.InitialDefault = json.RawMessage(initial)
		}
		if kind, nested := kinds[primitive]; nested {
			field.Type = &metadata.Type{Kind: kind, Fields: fieldsOf(words)}
		}
		fields = append(fields, field)
	}
	return fields
}

func schemaOf(text string) *metadata.Schema {
	return &metadata.Schema{Fields: fieldsOf(new(strings.Fields(text)))}
}

// tableWith returns an unpartitioned table that has had these schemas.
func tableWith(schemas ...string) *metadata.Table {
	t := &metadata.Table{Specs: []*metadata.Spec{{}}, Properties: map[string]string{}}
	for id, text := range schemas {
		schema := schemaOf(text)
		schema.ID, t.CurrentSchemaID = id, id
		t.Schemas, t.LastColumnID = append(t.Schemas, schema), max(t.LastColumnID, schema.HighestFieldID())
	}
	return t
}

// lake has a warehouse, and one child for all its tables.
type lake struct {
	require.TestingT
	ctx     context.Context
	storage *files.Store
	reader  *rows.Reader
}

func newLake(tb testing.TB) *lake {
	storage, err := files.Open(tb.Context(), files.Config{Warehouse: tb.TempDir()})
	require.NoError(tb, err)
	l := &lake{tb, tb.Context(), storage, rows.NewReader(tb.Context(), storage)}
	tb.Cleanup(l.reader.Close)
	return l
}

// in returns the lake for a subtest.
func (l lake) in(t require.TestingT) *lake {
	l.TestingT = t
	return &l
}

func (l *lake) open(meta *metadata.Table) *Table {
	t := Open(l.ctx, l.storage, &metafile.File{Table: meta})
	t.Close()
	t.reader = l.reader
	return t
}

func (l *lake) store(data []byte, rows int64) *manifest.Entry {
	path := l.storage.Warehouse() + "/" + rand.Text()
	require.NoError(l, l.storage.Write(l.ctx, path, data))
	return &manifest.Entry{FileID: manifest.FileID{Path: path}, Format: manifest.Parquet, Rows: rows, Bytes: int64(len(data))}
}

func (l *lake) icebergSchema(schema *metadata.Schema) *iceberg.Schema {
	text, err := json.Marshal(schema)
	require.NoError(l, err)
	var parsed iceberg.Schema
	require.NoError(l, json.Unmarshal(text, &parsed))
	return &parsed
}

func (l *lake) arrowSchema(schema *metadata.Schema, withIDs bool) *arrow.Schema {
	converted, err := table.SchemaToArrowSchema(l.icebergSchema(schema), nil, withIDs, false)
	require.NoError(l, err)
	return converted
}

func (l *lake) batch(schema *arrow.Schema, rows string) arrow.RecordBatch {
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	require.NoError(l, err)
	return batch
}

// write stores JSON rows in a file with field ids.
func (l *lake) write(schema, rows string) *manifest.Entry {
	return l.writeArrow(l.arrowSchema(schemaOf(schema), true), rows)
}

// writeArrow makes tiny pages and row groups, so that even a few rows cross their bounds.
func (l *lake) writeArrow(schema *arrow.Schema, rows string, options ...pqarrow.WriterOption) *manifest.Entry {
	var buf bytes.Buffer
	properties := parquet.NewWriterProperties(parquet.WithMaxRowGroupLength(4), parquet.WithBatchSize(2), parquet.WithDataPageSize(1), parquet.WithDictionaryDefault(false))
	w, err := pqarrow.NewFileWriter(schema, &buf, properties, pqarrow.NewArrowWriterProperties(options...))
	require.NoError(l, err)
	batch := l.batch(schema, rows)
	require.NoError(l, w.Write(batch))
	require.NoError(l, w.Close())
	return l.store(buf.Bytes(), batch.NumRows())
}

func (l *lake) misread(meta *metadata.Table, data *manifest.Entry, hivePartitions ...int) string {
	reason, err := l.open(meta).Misread(l.ctx, data, hivePartitions)
	require.NoError(l, err)
	return reason
}

func (l *lake) rewriteToFiles(meta *metadata.Table, data *manifest.Entry, deletes ...*manifest.Entry) (written [][]byte, rows int64, err error) {
	rows, err = l.open(meta).Rewrite(l.ctx, data, deletes, func(parquet []byte) error {
		written = append(written, parquet)
		return nil
	})
	return written, rows, err
}

func (l *lake) read(written []byte) arrow.Table {
	read, err := pqarrow.ReadTable(l.ctx, bytes.NewReader(written), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	require.NoError(l, err)
	return read
}

// rewrite returns the rewritten rows as Arrow reads them, in JSON.
func (l *lake) rewrite(meta *metadata.Table, data *manifest.Entry, deletes ...*manifest.Entry) string {
	written, count, err := l.rewriteToFiles(meta, data, deletes...)
	require.NoError(l, err)
	rows := []json.RawMessage{}
	for _, file := range written {
		for batches := array.NewTableReader(l.read(file), 0); batches.Next(); {
			text, err := json.Marshal(batches.RecordBatch())
			require.NoError(l, err)
			var more []json.RawMessage
			require.NoError(l, json.Unmarshal(text, &more))
			rows = append(rows, more...)
		}
	}
	require.Len(l, rows, int(count))
	require.Equal(l, count == 0, len(written) == 0)
	text, err := json.Marshal(rows)
	require.NoError(l, err)
	return string(text)
}
