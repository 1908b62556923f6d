package manifest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// NewFile is a Parquet file that Tarn has written.
type NewFile struct {
	Path        string
	Rows, Bytes int64
}

// Entry describes the file as far as totals need it.
func (f NewFile) Entry() *Entry {
	return &Entry{FileID: FileID{Path: f.Path}, Format: Parquet, Rows: f.Rows, Bytes: f.Bytes, FirstRowID: NoRowID}
}

// unpartitionedLayout has the fields of a manifest that the spec requires.
const unpartitionedLayout = `{"type":"record","name":"manifest_entry","fields":[
	{"name":"status","field-id":0,"type":"int"},
	{"name":"snapshot_id","field-id":1,"type":["null","long"],"default":null},
	{"name":"data_file","field-id":2,"type":{"type":"record","name":"r2","fields":[
		{"name":"file_path","field-id":100,"type":"string"},
		{"name":"file_format","field-id":101,"type":"string"},
		{"name":"partition","field-id":102,"type":{"type":"record","name":"r102","fields":[]}},
		{"name":"record_count","field-id":103,"type":"long"},
		{"name":"file_size_in_bytes","field-id":104,"type":"long"}]}}]}`

// Add lists a manifest of new files, for a table of format 2 or later whose spec has no fields.
func (b *Builder) Add(table *metadata.Table, files []NewFile) error {
	l, err := parseLayout([]byte(unpartitionedLayout))
	if err != nil {
		return err
	}
	schemaText, err := json.Marshal(table.CurrentSchema())
	if err != nil {
		return err
	}
	l.upgrade(b.version, false)
	header := map[string][]byte{
		"schema": schemaText, "schema-id": number(table.CurrentSchemaID), "partition-spec": []byte("[]"),
	}
	out := b.newManifest(&Manifest{SpecID: int32(table.DefaultSpecID)}, dataManifest)
	return b.addFiles(out, l, header, func(add addFile) error {
		for _, file := range files {
			if err := add(file, record{}); err != nil {
				return err
			}
		}
		return nil
	})
}

// AddInPlaceOf lists a manifest of new files, each in the partition of the entry of m that it stands for.
// They get no statistics: engines take bounds for the least and greatest value.
func (b *Builder) AddInPlaceOf(ctx context.Context, m *Manifest, substitutes map[*Entry][]NewFile) error {
	byPosition := map[int][]NewFile{}
	for entry, files := range substitutes {
		if entry.Manifest.Key() == m.Key() && len(files) > 0 {
			byPosition[entry.position] = files
		}
	}
	if len(byPosition) == 0 {
		return nil
	}
	return b.addBeside(ctx, m, dataManifest, byPosition)
}

// addBeside lists a manifest of new files, each in the partition of the entry at some position of m.
func (b *Builder) addBeside(ctx context.Context, m *Manifest, content int32, byPosition map[int][]NewFile) error {
	out := b.newManifest(m, content)
	fields := []string{"file_path", "file_format", "partition", "record_count", "file_size_in_bytes"}
	if !out.HoldsDeletes() {
		fields = append(fields, blockSizeField)
	}
	edit := func(l layout) {
		keepFields(l.dataFile(), fields)
		l.upgrade(b.version, out.HoldsDeletes())
	}
	var failure error // which must not pass for damage to m
	err := b.workspace.open(ctx, m.Path, edit, func(in source) error {
		failure = b.addFiles(out, in.layout, in.Metadata(), func(add addFile) error {
			return in.each(func(position int, _, old record) error {
				for _, file := range byPosition[position] {
					if err := add(file, old["partition"]); err != nil {
						return err
					}
				}
				return nil
			})
		})
		return nil
	})
	return cmp.Or(err, failure)
}

// blockSizeField means nothing, and format 1 requires it.
const blockSizeField = "block_size_in_bytes"

// metrics are a data file's maps by column. New files have them empty, because PyIceberg fails on absent ones.
var metrics = []struct {
	name, value string
	id, keyID   int
}{
	{"column_sizes", "long", 108, 117}, {"value_counts", "long", 109, 119}, {"null_value_counts", "long", 110, 121},
	{"nan_value_counts", "long", 137, 138}, {"lower_bounds", "bytes", 125, 126}, {"upper_bounds", "bytes", 128, 129},
}

func (l layout) addMetrics() {
	fields, _ := l.dataFile()["fields"].([]any)
	for _, m := range metrics {
		pair := record{"type": "record", "name": fmt.Sprintf("k%d_v%d", m.keyID, m.keyID+1), "fields": []any{
			record{"name": "key", "field-id": m.keyID, "type": "int"},
			record{"name": "value", "field-id": m.keyID + 1, "type": m.value},
		}}
		kind := []any{"null", record{"type": "array", "logicalType": "map", "items": pair}}
		fields = append(fields, record{"name": m.name, "field-id": m.id, "type": kind, "default": nil})
	}
	l.dataFile()["fields"] = fields
}

type addFile func(file NewFile, partition any) error

func (b *Builder) addFiles(out Manifest, l layout, header map[string][]byte, each func(addFile) error) error {
	if out.HoldsDeletes() {
		header = maps.Clone(header)
		header["content"] = []byte("deletes")
	}
	l.addMetrics()
	err := b.write(&out, l, header, func(encode func(any) error) error {
		return each(func(f NewFile, partition any) error {
			added := edit{f.Entry(), Added}
			added.Sequence = b.snapshot.SequenceNumber
			file := record{
				"file_path": f.Path, "file_format": string(Parquet), "partition": partition, "content": out.Content,
				"record_count": f.Rows, "file_size_in_bytes": f.Bytes,
				"first_row_id": nil, blockSizeField: int64(64 << 20),
			}
			for _, metric := range metrics {
				file[metric.name] = []any{}
			}
			raw := record{"data_file": file, "sequence_number": nil, "file_sequence_number": nil}
			b.stamp(raw, file, added)
			out.count(added.Entry, Added)
			return encode(raw)
		})
	})
	if err == nil {
		b.append(out, out.AddedRows)
	}
	return err
}

const deletedPositionField = 2147483545

// AddEmptyDeletes lists a file of position deletes without rows for each partition of some data files, and
// returns those.
func (b *Builder) AddEmptyDeletes(ctx context.Context, data []*Entry) ([]*Entry, error) {
	content, err := emptyPositionDeletes()
	if err != nil {
		return nil, err
	}
	seen, byManifest := map[Partition]bool{}, map[*Manifest]map[int][]NewFile{}
	for _, entry := range data {
		if seen[entry.Partition] {
			continue
		}
		if byManifest[entry.Manifest] == nil {
			byManifest[entry.Manifest] = map[int][]NewFile{}
		}
		seen[entry.Partition] = true
		path := fmt.Sprintf("%s/%s-deletes.parquet", b.folder, uuid.NewString())
		b.workspace.unwritten[path] = content
		byManifest[entry.Manifest][entry.position] = []NewFile{{Path: path, Bytes: int64(len(content))}}
	}
	first := len(b.list)
	for m, byPosition := range byManifest {
		if err := b.addBeside(ctx, m, deletesManifest, byPosition); err != nil {
			return nil, err
		}
	}
	return b.workspace.Entries(ctx, b.list[first:])
}

func emptyPositionDeletes() ([]byte, error) {
	required := parquet.Repetitions.Required
	path, err := schema.NewPrimitiveNodeLogical(
		"file_path", required, schema.StringLogicalType{}, parquet.Types.ByteArray, -1, deletedPathField)
	if err != nil {
		return nil, err
	}
	position := schema.NewInt64Node("pos", required, deletedPositionField)
	root, err := schema.NewGroupNode("table", required, schema.FieldList{path, position}, -1)
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	err = file.NewParquetWriter(&content, root).Close()
	return content.Bytes(), err
}
