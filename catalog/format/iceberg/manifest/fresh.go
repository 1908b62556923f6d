package manifest

import (
	"context"
	"encoding/json"
	"fmt"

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
	header := map[string][]byte{"schema": schemaText, "schema-id": number(table.CurrentSchemaID), "partition-spec": []byte("[]")}
	return b.addFiles(Manifest{SpecID: int32(table.DefaultSpecID)}, l, header, func(add func(NewFile, any) error) error {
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
	original, err := b.workspace.read(ctx, m.Path)
	if err != nil {
		return err
	}
	in, err := openManifest(original, func(l layout) {
		l.keepFields([]string{"file_path", "file_format", "partition", "record_count", "file_size_in_bytes", blockSizeField})
		l.upgrade(b.version, false)
	})
	if err != nil {
		return damaged(m.Path, err)
	}
	defer in.Close()
	return b.addFiles(Manifest{SpecID: m.SpecID, Partitions: m.Partitions}, in.layout, in.Metadata(), func(add func(NewFile, any) error) error {
		return in.each(func(position int, _, old record) error {
			for _, file := range byPosition[position] {
				if err := add(file, old["partition"]); err != nil {
					return err
				}
			}
			return nil
		})
	})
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
			record{"name": "key", "field-id": m.keyID, "type": "int"}, record{"name": "value", "field-id": m.keyID + 1, "type": m.value},
		}}
		kind := []any{"null", record{"type": "array", "logicalType": "map", "items": pair}}
		fields = append(fields, record{"name": m.name, "field-id": m.id, "type": kind, "default": nil})
	}
	l.dataFile()["fields"] = fields
}

func (b *Builder) addFiles(out Manifest, l layout, header map[string][]byte, each func(add func(file NewFile, partition any) error) error) error {
	out.Path = fmt.Sprintf("%s/%s-m0.avro", b.folder, uuid.NewString())
	out.Sequence, out.MinSequence, out.SnapshotID = b.snapshot.SequenceNumber, b.snapshot.SequenceNumber, b.snapshot.ID
	l.addMetrics()
	data, err := b.encode(&out, l, header, func(encode func(any) error) error {
		return each(func(f NewFile, partition any) error {
			added := edit{f.Entry(), Added}
			added.Sequence = b.snapshot.SequenceNumber
			file := record{"file_path": f.Path, "file_format": string(Parquet), "partition": partition, "record_count": f.Rows, "file_size_in_bytes": f.Bytes,
				"content": out.Content, "first_row_id": nil, blockSizeField: int64(64 << 20)}
			for _, metric := range metrics {
				file[metric.name] = []any{}
			}
			raw := record{"data_file": file, "sequence_number": nil, "file_sequence_number": nil}
			b.stamp(raw, file, added)
			out.count(added.Entry, Added)
			return encode(raw)
		})
	})
	if err != nil {
		return err
	}
	out.Length, b.workspace.unwritten[out.Path] = int64(len(data)), data
	b.append(out, out.AddedRows)
	return nil
}
