package datafile

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows/childprocess"
)

// rewrite sends the host the live rows of a data file, and counts them.
func rewrite(host *childprocess.Host, j job, data *source) (rows int64, err error) {
	fields := withoutUnknown(j.Fields)
	nodes, err := parquetFields(fields, "")
	if err != nil {
		return 0, err
	}
	deleted, err := loadDeletions(host, j)
	if err != nil {
		return 0, err
	}
	judge, err := newJudge(j.Fields, j.Rules)
	if err != nil {
		return 0, err
	}
	columns, err := data.project(slices.Concat(fields, judge.fields(), deleted.keyFields()))
	if err != nil {
		return 0, err
	}
	out, err := newOutput(host, nodes)
	if err != nil {
		return 0, err
	}
	err = data.scan(columns, j.Rows, func(position int64, cursors []*cursor) error {
		keys, err := judge.read(cursors[len(out.buffers):])
		if err != nil {
			return err
		}
		isDeleted, err := deleted.covers(position, keys)
		if err != nil {
			return err
		}
		isLeftOut := isDeleted || judge.firstBroken() != j.FirstBroken
		for i, buffer := range out.buffers {
			use := buffer.add
			if isLeftOut {
				use = nil
			}
			if err := cursors[i].nextRow(use); err != nil {
				return err
			}
		}
		if isLeftOut {
			return nil
		}
		rows++
		return out.endRow()
	})
	if err != nil {
		return 0, err
	}
	return rows, out.endFile()
}

// withoutUnknown leaves out the fields of unknown type, except where a group would have none left.
func withoutUnknown(fields []*metadata.Field) (kept []*metadata.Field) {
	for _, field := range fields {
		if field.Type.Primitive != unknown {
			kept = append(kept, withoutUnknownInside(field))
		}
	}
	if len(kept) == 0 {
		return fields
	}
	return kept
}

func withoutUnknownInside(field *metadata.Field) *metadata.Field {
	pruned := *field
	pruned.Type = &metadata.Type{Kind: field.Type.Kind, Primitive: field.Type.Primitive}
	if field.Type.Kind == metadata.Struct {
		pruned.Type.Fields = withoutUnknown(field.Type.Fields)
		return &pruned
	}
	for _, part := range field.Type.Fields {
		pruned.Type.Fields = append(pruned.Type.Fields, withoutUnknownInside(part))
	}
	return &pruned
}

func parquetFields(fields []*metadata.Field, prefix string) (nodes schema.FieldList, err error) {
	if len(fields) == 0 {
		return nil, invalid("Parquet cannot store the empty struct %s", strings.TrimSuffix(prefix, "."))
	}
	names := map[string]string{}
	for _, field := range fields {
		lower := strings.ToLower(field.Name)
		if other, taken := names[lower]; taken {
			return nil, invalid("a Hive reader cannot tell the columns %s and %s apart", prefix+other, prefix+field.Name)
		}
		n, err := parquetField(field, parquet.Repetitions.Optional, prefix+field.Name)
		if err != nil {
			return nil, err
		}
		nodes, names[lower] = append(nodes, n), field.Name
	}
	return nodes, nil
}

func parquetField(field *metadata.Field, repetition parquet.Repetition, path string) (schema.Node, error) {
	id := int32(field.ID)
	if field.Type.Kind == metadata.Primitive {
		t, ok := parquetTypeOf(field.Type.Primitive)
		if !ok {
			return nil, invalid("Hive tables have no type for the column %s, a %s", path, field.Type)
		}
		return schema.NewPrimitiveNodeLogical(field.Name, repetition, t.logical, t.physical, t.length, id)
	}
	children, err := parquetFields(field.Type.Fields, path+".")
	if err != nil {
		return nil, err
	}
	if field.Type.Kind == metadata.Struct {
		return schema.NewGroupNode(field.Name, repetition, children, id)
	}
	entryName, logical := "list", schema.NewListLogicalType()
	if field.Type.Kind == metadata.Map {
		entryName, logical = "key_value", schema.MapLogicalType{}
		if children[0], err = parquetField(field.Type.Fields[0], parquet.Repetitions.Required, path+".key"); err != nil {
			return nil, err
		}
	}
	entry, err := schema.NewGroupNode(entryName, parquet.Repetitions.Repeated, children, noID)
	if err != nil {
		return nil, err
	}
	return schema.NewGroupNodeLogical(field.Name, repetition, schema.FieldList{entry}, logical, id)
}
