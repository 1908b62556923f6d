package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// NewFile is a Parquet file or a deletion vector that Tarn has written.
type NewFile struct {
	Path string
	// Rows counts rows in a data file, and deletes in a delete file. Bytes is the size of the whole file.
	Rows, Bytes int64
	// Content is Data or PositionDeletes.
	Content Content
	// Partition may be left zero if the table's default spec is unpartitioned.
	Partition Partition
	// Columns are statistics by field id. Values defaults to Rows for a column outside lists and maps.
	Columns map[int]datatype.Statistics
	// Referenced is the one data file that position deletes are for.
	Referenced string
	IsVector   bool
	// Offset and VectorBytes place a vector in its Puffin file.
	Offset, VectorBytes int64
	// SplitOffsets are where a data file's row groups start. SortOrderID is zero unless its rows are sorted.
	SplitOffsets []int64
	SortOrderID  int
	// Sequence, unless nil, is the data sequence number, which is otherwise the snapshot's. Equality deletes that are
	// later still apply to the file.
	Sequence *int64
}

// Entry describes the file as a manifest will, but for what it gets from the snapshot.
func (f NewFile) Entry() *Entry {
	e := &Entry{
		FileID: FileID{Path: f.Path}, Content: f.Content, Format: Parquet, Partition: f.Partition,
		Rows: f.Rows, Bytes: f.Bytes, FirstRowID: NoRowID, Referenced: f.Referenced, IsVector: f.IsVector,
	}
	if f.IsVector {
		e.Format, e.Offset, e.Bytes = Puffin, f.Offset, f.VectorBytes
	} else {
		e.lowPath, e.highPath = f.Referenced, f.Referenced
	}
	return e
}

func (f NewFile) check(version int) error {
	switch {
	case f.Content == Data && (f.IsVector || f.Referenced != ""):
		return errors.New("a data file cannot delete rows")
	case f.Content == Data:
		return nil
	case f.Content != PositionDeletes:
		return errors.New("only data and position deletes can be added")
	case version < 2:
		return errors.New("format 1 has no delete files")
	case f.IsVector && version < 3:
		return errors.New("deletion vectors need format 3")
	case f.IsVector && (f.Referenced == "" || f.VectorBytes <= 0):
		return errors.New("a deletion vector needs its data file and its size")
	case !f.IsVector && version >= 3 && f.Rows > 0:
		return errors.New("format 3 takes new position deletes only as deletion vectors")
	}
	return nil
}

// Add lists manifests of new files: for each of their specs, one of data files and one of delete files.
func (b *Builder) Add(table *metadata.Table, files []NewFile) error {
	type group struct{ specID, content int32 }
	var order []group
	groups := map[group][]NewFile{}
	for _, f := range files {
		if err := f.check(b.version); err != nil {
			return fmt.Errorf("cannot list %s: %w", f.Path, err)
		}
		if f.Partition == (Partition{}) {
			if !table.DefaultSpec().IsUnpartitioned() {
				return fmt.Errorf("cannot list %s: it has no partition, and the table is partitioned", f.Path)
			}
			f.Partition = partitionWith(int32(table.DefaultSpecID), map[int]string{})
		}
		key := group{f.Partition.SpecID, dataManifest}
		if f.Content != Data {
			key.content = deletesManifest
		}
		if groups[key] == nil {
			order = append(order, key)
		}
		groups[key] = append(groups[key], f)
	}
	for _, key := range order {
		if err := b.addManifest(table, b.newManifest(key.specID, key.content), groups[key]); err != nil {
			return err
		}
	}
	return nil
}

func (b *Builder) addManifest(table *metadata.Table, out Manifest, files []NewFile) error {
	spec := table.Spec(int(out.SpecID))
	if spec == nil {
		return fmt.Errorf("cannot list %s: the table has no partition spec %d", files[0].Path, out.SpecID)
	}
	fields, err := tupleTypeOf(table, spec)
	if err != nil {
		return fmt.Errorf("cannot list %s: %w", files[0].Path, err)
	}
	tuples := make([]record, len(files))
	for i, f := range files {
		if tuples[i], err = fields.tuple(table, f.Partition); err != nil {
			return fmt.Errorf("cannot list %s: %w", f.Path, err)
		}
	}
	out.Partitions = fields.summaries(tuples)
	header, err := newHeader(table, spec, out.HoldsDeletes())
	if err != nil {
		return err
	}
	oncePerRow := map[int]bool{deletedPathField: true, deletedPositionField: true}
	markOncePerRow(oncePerRow, table.CurrentSchema().Fields)
	err = b.write(&out, newLayout(b.version, out.HoldsDeletes(), fields), header, func(encode func(any) error) error {
		for i, f := range files {
			added := edit{f.Entry(), Added}
			added.Sequence = *cmp.Or(f.Sequence, &b.snapshot.SequenceNumber)
			file := f.record(tuples[i], oncePerRow)
			raw := record{"data_file": file}
			b.stamp(raw, file, added)
			out.count(added.Entry, Added)
			if err := encode(raw); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		b.append(out, out.AddedRows)
	}
	return err
}

func markOncePerRow(ids map[int]bool, fields []*metadata.Field) {
	for _, field := range fields {
		ids[field.ID] = true
		if field.Type.Kind == metadata.Struct {
			markOncePerRow(ids, field.Type.Fields)
		}
	}
}

// newHeader returns the keys of a manifest's header that Builder.write does not set.
func newHeader(table *metadata.Table, spec *metadata.Spec, deletes bool) (map[string][]byte, error) {
	schema := schemaFor(table, spec)
	schemaText, err := json.Marshal(schema)
	if err != nil {
		return nil, err
	}
	fields := []record{}
	for _, f := range spec.Fields {
		fields = append(fields, record{
			"name": f.Name, "transform": f.Transform, "source-id": f.SourceID, "field-id": f.FieldID,
		})
	}
	specText, err := json.Marshal(fields)
	header := map[string][]byte{"schema": schemaText, "schema-id": number(schema.ID), "partition-spec": specText}
	if deletes {
		header["content"] = []byte("deletes")
	}
	return header, err
}

// schemaFor returns the current schema, or the last one with all of a spec's columns. Some readers bind a manifest's
// spec to the schema in its header.
func schemaFor(table *metadata.Table, spec *metadata.Spec) *metadata.Schema {
	for _, schema := range slices.Backward(slices.Concat(table.Schemas, []*metadata.Schema{table.CurrentSchema()})) {
		isMissing := func(f metadata.PartitionField) bool { return typeIn(schema, f.SourceID) == nil }
		if !slices.ContainsFunc(spec.Fields, isMissing) {
			return schema
		}
	}
	return table.CurrentSchema()
}

// record returns the file as data_file. The encoder skips the fields that a format version lacks.
func (f NewFile) record(tuple record, oncePerRow map[int]bool) record {
	file := record{
		"content": int32(f.Content), "file_path": f.Path, "file_format": string(f.Entry().Format), "partition": tuple,
		"record_count": f.Rows, "file_size_in_bytes": f.Bytes, "block_size_in_bytes": int64(64 << 20),
	}
	if f.SplitOffsets != nil {
		file["split_offsets"] = f.SplitOffsets
	}
	if f.SortOrderID != 0 {
		file["sort_order_id"] = int32(f.SortOrderID)
	}
	columns := map[int]Statistics{}
	maps.Copy(columns, f.Columns)
	if f.Referenced != "" {
		file["referenced_data_file"] = f.Referenced
	}
	if f.IsVector {
		file["content_offset"], file["content_size_in_bytes"] = f.Offset, f.VectorBytes
	} else if f.Referenced != "" {
		// Readers from before referenced_data_file tell the data file from equal bounds.
		path := []byte(f.Referenced)
		columns[deletedPathField] = Statistics{Values: f.Rows, NaNs: -1, Bytes: -1, Lower: path, Upper: path}
	}
	for id, s := range columns {
		// Engines skip a file that has as many nulls as values, so an unset count must not pass for zero.
		if s.Values <= 0 {
			s.Values = -1
			if oncePerRow[id] {
				s.Values = f.Rows
			}
			columns[id] = s
		}
	}
	setMetrics(file, columns)
	return file
}

// setMetrics writes a map even if it is empty, because PyIceberg fails on an absent one.
func setMetrics(file record, columns map[int]Statistics) {
	ids := slices.Sorted(maps.Keys(columns))
	set := func(name string, get func(Statistics) (value any, isKnown bool)) {
		pairs := []any{}
		for _, id := range ids {
			if value, isKnown := get(columns[id]); isKnown {
				pairs = append(pairs, record{"key": int32(id), "value": value})
			}
		}
		file[name] = pairs
	}
	set("column_sizes", func(s Statistics) (any, bool) { return s.Bytes, s.Bytes >= 0 })
	set("value_counts", func(s Statistics) (any, bool) { return s.Values, s.Values >= 0 })
	set("null_value_counts", func(s Statistics) (any, bool) { return s.Nulls, s.Nulls >= 0 })
	set("nan_value_counts", func(s Statistics) (any, bool) { return s.NaNs, s.NaNs >= 0 })
	set("lower_bounds", func(s Statistics) (any, bool) { return s.Lower, s.Lower != nil })
	set("upper_bounds", func(s Statistics) (any, bool) { return s.Upper, s.Upper != nil })
}
