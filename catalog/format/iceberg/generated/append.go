package generated

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/iceberg-go"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// iceberg-go's package table could do this, but importing it adds over 100 ms to every start of the program. It also
// percent-encodes paths, which no other reader finds if the warehouse is under, say, "Application Support".

// Append adds one data file to a table of format 2, perhaps in place of others.
type Append struct {
	Table *metadata.Table
	// Schema and Spec are the table's, and Manifests those of its current snapshot.
	Schema    *iceberg.Schema
	Spec      iceberg.PartitionSpec
	Manifests []iceberg.ManifestFile
	// Replaced are data files that leave the table. Manifests must not list them.
	Replaced []iceberg.ManifestEntry
	// Records is a JSON array with an object for each row. Partition has their values by the field's id.
	Records   []byte
	Partition map[int]any

	DataPath, ManifestPath, ListPath string
}

// Build returns the new snapshot, and its files by their paths.
func (a Append) Build(now time.Time) (*metadata.Snapshot, map[string][]byte, error) {
	data, count, err := a.parquet()
	if err != nil {
		return nil, nil, err
	}
	file, err := iceberg.NewDataFileBuilder(a.Spec, iceberg.EntryContentData, a.DataPath, iceberg.ParquetFile,
		a.Partition, nil, nil, count, int64(len(data)))
	if err != nil {
		return nil, nil, err
	}
	s := a.snapshot(now, count, int64(len(data)))
	var manifest, list bytes.Buffer
	entry := iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &s.ID, nil, nil, file.Build())
	entries := []iceberg.ManifestEntry{entry}
	for _, old := range a.Replaced {
		entries = append(entries, iceberg.NewManifestEntry(
			iceberg.EntryStatusDELETED, &s.ID, new(old.SequenceNum()), old.FileSequenceNum(), old.DataFile()))
	}
	added, err := iceberg.WriteManifest(a.ManifestPath, &manifest, formatVersion, a.Spec, a.Schema, s.ID, entries)
	if err != nil {
		return nil, nil, err
	}
	manifests := append([]iceberg.ManifestFile{added}, a.Manifests...)
	err = iceberg.WriteManifestList(formatVersion, &list, s.ID, s.ParentID, &s.SequenceNumber, 0, manifests)
	return s, map[string][]byte{a.DataPath: data, a.ManifestPath: manifest.Bytes(), a.ListPath: list.Bytes()}, err
}

func (a Append) snapshot(now time.Time, count, size int64) *metadata.Snapshot {
	s := &metadata.Snapshot{
		ID: rand.Int64(), SequenceNumber: a.Table.LastSequenceNumber + 1, TimestampMS: now.UnixMilli(),
		SchemaID: new(a.Table.CurrentSchemaID), ManifestList: a.ListPath,
		Summary: map[string]string{
			"operation": "append", "total-delete-files": "0",
			"total-position-deletes": "0", "total-equality-deletes": "0",
		},
	}
	var before map[string]string
	if parent := a.Table.CurrentSnapshot(); parent != nil {
		s.ParentID, before = &parent.ID, parent.Summary
	}
	removed := map[string]int64{}
	for _, old := range a.Replaced {
		removed["data-files"]++
		removed["records"] += old.DataFile().Count()
		removed["files-size"] += old.DataFile().FileSizeBytes()
	}
	if len(a.Replaced) > 0 {
		s.Summary["operation"] = "overwrite"
		s.Summary["deleted-data-files"] = strconv.FormatInt(removed["data-files"], 10)
		s.Summary["deleted-records"] = strconv.FormatInt(removed["records"], 10)
		s.Summary["removed-files-size"] = strconv.FormatInt(removed["files-size"], 10)
	}
	for name, added := range map[string]int64{"data-files": 1, "records": count, "files-size": size} {
		total, _ := strconv.ParseInt(before["total-"+name], 10, 64) // else zero
		s.Summary["added-"+name] = strconv.FormatInt(added, 10)
		s.Summary["total-"+name] = strconv.FormatInt(total+added-removed[name], 10)
	}
	return s
}

func (a Append) parquet() (data []byte, count int64, err error) {
	var fields []arrow.Field
	for _, column := range a.Schema.Fields() {
		field := arrowField(column)
		if field.Type == nil {
			return nil, 0, fmt.Errorf("cannot write a column of type %s", column.Type)
		}
		fields = append(fields, field)
	}
	rows, err := array.TableFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), []string{string(a.Records)})
	if err != nil {
		return nil, 0, err
	}
	defer rows.Release()
	var file bytes.Buffer
	settings := parquet.NewWriterProperties(parquet.WithStoreDecimalAsInteger(true))
	err = pqarrow.WriteTable(rows, &file, rows.NumRows(), settings, pqarrow.DefaultWriterProps())
	return file.Bytes(), rows.NumRows(), err
}

var arrowTypes = map[string]arrow.DataType{
	"long": arrow.PrimitiveTypes.Int64, "string": arrow.BinaryTypes.String,
	"date": arrow.FixedWidthTypes.Date32, "timestamptz": arrow.FixedWidthTypes.Timestamp_us,
}

func arrowField(column iceberg.NestedField) arrow.Field {
	id := arrow.MetadataFrom(map[string]string{"PARQUET:field_id": strconv.Itoa(column.ID)})
	field := arrow.Field{Name: column.Name, Nullable: !column.Required, Metadata: id}
	switch kind := column.Type.(type) {
	case *iceberg.ListType:
		field.Type = arrow.ListOfField(arrowField(kind.ElementField()))
	case *iceberg.MapType:
		field.Type = arrow.MapOfFields(arrowField(kind.KeyField()), arrowField(kind.ValueField()))
	case iceberg.DecimalType:
		field.Type = &arrow.Decimal128Type{Precision: int32(kind.Precision()), Scale: int32(kind.Scale())}
	default:
		field.Type = arrowTypes[kind.Type()]
	}
	return field
}
