// Package deltarows describes the files of a Delta table as catalog/rows reads them. It may import deltalog, catalog
// and what is below.
package deltarows

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/delta/deltalog"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// primitives has Iceberg's name for each of Delta's types but decimal.
var primitives = map[string]string{
	"byte": "int", "short": "int", "integer": "int", "long": "long", "float": "float", "double": "double",
	"boolean": "boolean", "string": "string", "binary": "binary", "date": "date", "timestamp": "timestamptz",
	"timestamp_ntz": "timestamp",
}

// Schema is a table's columns.
type Schema struct {
	// Fields have the names that users know, and Stored are the same under the names that files have.
	Fields, Stored []*datatype.Field
	// partitionColumns are indexes into both.
	partitionColumns []int
	lastID           int
	isMapped         bool
}

// SchemaOf refuses a type that Tarn cannot read.
func SchemaOf(metadata *deltalog.Metadata) (*Schema, error) {
	columns, err := metadata.Columns()
	if err != nil {
		return nil, err
	}
	s := &Schema{isMapped: metadata.MappingMode() != ""}
	// The parts of lists and maps have no ids in Delta, and get some that no column will.
	if s.isMapped {
		s.lastID = 1 << 30
	}
	for _, column := range columns {
		// A table that was converted from Iceberg can have files with earlier names.
		if metadata.MappingMode() == "id" && !strings.HasPrefix(column.StoredName(), "col-") {
			return nil, catalog.Invalidf("its column %s is found by an id, and Tarn reads Delta's by name", column.Name)
		}
		field, stored, err := s.fieldOf(column)
		if err != nil {
			return nil, err
		}
		s.Fields, s.Stored = append(s.Fields, field), append(s.Stored, stored)
	}
	for _, name := range metadata.PartitionColumns {
		at := slices.IndexFunc(s.Fields, func(f *datatype.Field) bool { return strings.EqualFold(f.Name, name) })
		if at < 0 {
			return nil, catalog.Invalidf("it is partitioned by %s, and has no such column", name)
		}
		s.partitionColumns = append(s.partitionColumns, at)
	}
	return s, nil
}

func (s *Schema) fieldOf(column deltalog.Field) (field, stored *datatype.Field, err error) {
	s.lastID++
	id, storedName := s.lastID, column.Name
	if s.isMapped {
		id, storedName = cmp.Or(column.ID(), id), column.StoredName()
	}
	t := cmp.Or(column.Type, &deltalog.Type{})
	kind, parts := datatype.Primitive, t.Fields
	primitive := primitives[t.Name]
	switch {
	case t.Name == "struct":
		kind = datatype.Struct
	case t.Name == "array":
		kind, parts = datatype.List, []deltalog.Field{{Name: "element", Type: t.Element}}
	case t.Name == "map":
		kind, parts = datatype.Map, []deltalog.Field{{Name: "key", Type: t.Key}, {Name: "value", Type: t.Value}}
	case strings.HasPrefix(t.Name, "decimal("):
		primitive = strings.ReplaceAll(strings.ReplaceAll(t.Name, " ", ""), ",", ", ")
	case primitive == "":
		return nil, nil, catalog.Invalidf("Tarn cannot read the type %.40s of its column %s", t.Name, column.Name)
	}
	field = &datatype.Field{ID: id, Name: column.Name, Type: &datatype.Type{Kind: kind, Primitive: primitive}}
	stored = &datatype.Field{ID: id, Name: storedName, Type: &datatype.Type{Kind: kind, Primitive: primitive}}
	for i, part := range parts {
		own, asStored, err := s.fieldOf(part)
		if err != nil {
			return nil, nil, err
		}
		own.Required = kind == datatype.Map && i == 0
		asStored.Required = own.Required
		field.Type.Fields, stored.Type.Fields = append(field.Type.Fields, own), append(stored.Type.Fields, asStored)
	}
	return field, stored, nil
}

// Locate returns the location of a file by its name in a table's directory, or "".
type Locate func(name string) string

// Describe returns a data file, without the versions that have it, its deletes and its partition's index.
func (s *Schema) Describe(
	ctx context.Context, reader *rows.Reader, file *deltalog.File, locate Locate,
) (described rows.VersionedFile, err error) {
	name, isRelative := file.Name()
	described = rows.VersionedFile{Bytes: file.Size, FirstRowID: rows.NoRowID, Constants: map[int]rows.Constant{}}
	described.Path, err = locationOf(name, isRelative, locate)
	if err != nil {
		return described, err
	}
	partition, err := s.PartitionOf(file)
	if err != nil {
		return described, err
	}
	for _, value := range partition.Values {
		described.Constants[value.SourceID] = value.Constant
	}
	count, isKnown := file.Rows()
	if !isKnown {
		count, err = reader.StoredRows(ctx, described.Path)
	}
	described.Rows = count
	return described, err
}

// DeletesOf returns a file's deletion vector, if it has one.
func DeletesOf(file *deltalog.File, in rows.Versions, locate Locate) ([]rows.DeleteFile, error) {
	vector := file.Vector()
	if vector == nil {
		return nil, nil
	}
	deletes := rows.DeleteFile{
		IsVector: true, Rows: vector.Rows, Offset: vector.Offset, Bytes: vector.Bytes, Inline: vector.Inline, In: in,
		MayBePadded: true,
	}
	var err error
	if vector.Inline == nil {
		deletes.Path, err = locationOf(vector.Name, vector.IsRelative, locate)
	}
	return []rows.DeleteFile{deletes}, err
}

func locationOf(name string, isRelative bool, locate Locate) (string, error) {
	if !isRelative {
		return name, nil
	}
	if location := locate(name); location != "" {
		return location, nil
	}
	return "", catalog.Errorf(catalog.NoSuchFile, "its log names the file %s, which is missing", name)
}

// PartitionOf returns a file's. Its Name is equal for equal values, however a writer has spelled them.
func (s *Schema) PartitionOf(file *deltalog.File) (partition rows.Partition, _ error) {
	var names []string
	for _, at := range s.partitionColumns {
		field := s.Fields[at]
		text, isGiven := file.PartitionValues[s.Stored[at].Name]
		if !isGiven {
			return partition, catalog.Invalidf("the file %s has no value for the partition column %s",
				file.Path, field.Name)
		}
		value, shown, err := parsePartitionValue(*cmp.Or(text, new("")), field.Type.Primitive)
		if err != nil {
			return partition, catalog.Invalidf("Tarn cannot read the value of %s in the file %s: %v",
				field.Name, file.Path, err)
		}
		partition.Values = append(partition.Values, rows.PartitionValue{
			Field: fmt.Sprint(field.ID), SourceID: field.ID, Constant: value,
		})
		names = append(names, field.Name+"="+shown)
	}
	partition.Name = strings.Join(names, "/")
	return partition, nil
}
