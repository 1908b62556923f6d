package rows

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// Rewrite gives emit the live rows of a file, under its fields, as whole Parquet files of about 32 MiB at most, one at
// a time; none if no row is left. With rules, it takes the rows whose first broken rule has the number firstBroken,
// from 1, or with 0 the rest. It returns the rows written. After an error, what was emitted is to be thrown away.
func (r *Reader) Rewrite(
	ctx context.Context, file File, rules []Rule, firstBroken int, emit func(parquet []byte) error,
) (int64, error) {
	return run[int64](ctx, r, job{File: file, Task: rewriteTask, Rules: rules, FirstBroken: firstBroken}, emit)
}

func (s *source) rewrite(j job) (rows int64, err error) {
	fields := withoutUnknown(structOf(j.Fields...)).Fields
	nodes, err := parquetFields(fields, "")
	if err != nil {
		return 0, err
	}
	out, err := newOutput(s.host, nodes)
	if err != nil {
		return 0, err
	}
	isChosen, err := j.Chosen.test()
	if err != nil {
		return 0, err
	}
	err = s.scanLive(j, fields, func(position int64, cursors []*cursor) error {
		if !isChosen(position) || 1+slices.IndexFunc(j.Rules, Rule.isBroken) != j.FirstBroken {
			return skipRow(cursors)
		}
		if err := readRow(cursors, out.add); err != nil {
			return err
		}
		rows++
		return out.endRow()
	})
	if err != nil {
		return 0, err
	}
	return rows, out.endFile()
}

// CountRows returns how many rows one of Rewrite's files has.
func CountRows(rewritten []byte) (int64, error) {
	reader, err := file.NewParquetReader(bytes.NewReader(rewritten))
	if err != nil {
		return 0, err
	}
	return reader.NumRows(), nil
}

// withoutUnknown leaves out the fields of unknown type, except where a group would have none left.
func withoutUnknown(t *datatype.Type) *datatype.Type {
	var kept []*datatype.Field
	for _, field := range t.Fields {
		if t.Kind != datatype.Struct || field.Type.Primitive != unknown {
			pruned := *field
			pruned.Type = withoutUnknown(field.Type)
			kept = append(kept, &pruned)
		}
	}
	if len(kept) == 0 {
		return t
	}
	return &datatype.Type{Kind: t.Kind, Fields: kept}
}

func parquetFields(fields []*datatype.Field, prefix string) (nodes schema.FieldList, err error) {
	if len(fields) == 0 {
		return nil, catalog.Invalidf("Parquet cannot store the empty struct %s", strings.TrimSuffix(prefix, "."))
	}
	names := map[string]string{}
	for _, field := range fields {
		lower, path := strings.ToLower(field.Name), prefix+field.Name
		if other, taken := names[lower]; taken {
			return nil, catalog.Invalidf("a Hive reader cannot tell the columns %s and %s apart", prefix+other, path)
		}
		n, err := parquetField(field, parquet.Repetitions.Optional, path)
		if err != nil {
			return nil, err
		}
		nodes, names[lower] = append(nodes, n), field.Name
	}
	return nodes, nil
}

func parquetField(field *datatype.Field, repetition parquet.Repetition, path string) (schema.Node, error) {
	id := int32(field.ID)
	if field.Type.Kind == datatype.Primitive {
		t, ok := parquetTypeOf(field.Type.Primitive)
		if !ok {
			return nil, catalog.Invalidf("Hive tables have no type for the column %s, a %s", path, field.Type)
		}
		return schema.NewPrimitiveNodeLogical(field.Name, repetition, t.logical, t.physical, t.length, id)
	}
	children, err := parquetFields(field.Type.Fields, path+".")
	if err != nil {
		return nil, err
	}
	if field.Type.Kind == datatype.Map {
		children[0], err = parquetField(field.Type.Fields[0], parquet.Repetitions.Required, path+".key")
		if err != nil {
			return nil, err
		}
	}
	return parquetGroup(field.Name, repetition, field.Type.Kind, children, id)
}

func parquetGroup(
	name string, repetition parquet.Repetition, kind datatype.Kind, children schema.FieldList, id int32,
) (schema.Node, error) {
	if kind == datatype.Struct {
		return schema.NewGroupNode(name, repetition, children, id)
	}
	entryName, logical := "list", schema.NewListLogicalType()
	if kind == datatype.Map {
		entryName, logical = "key_value", schema.MapLogicalType{}
	}
	entry, err := schema.NewGroupNode(entryName, parquet.Repetitions.Repeated, children, noID)
	if err != nil {
		return nil, err
	}
	return schema.NewGroupNodeLogical(name, repetition, schema.FieldList{entry}, logical, id)
}
