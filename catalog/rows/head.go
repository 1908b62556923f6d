package rows

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// Head is the first live rows of a file, as one JSON value per column.
type Head struct {
	Rows  [][]json.RawMessage
	Bytes int
	// IsTooLarge means that the next row did not fit.
	IsTooLarge bool
}

// Head reads up to maxRows rows that a data file's deletes leave, of up to maxBytes in all.
func (r *Reader) Head(ctx context.Context, file File, maxRows, maxBytes int) (Head, error) {
	return run[Head](ctx, r, job{File: file, Task: headTask, MaxRows: maxRows, MaxBytes: maxBytes}, nil)
}

func (s *source) head(j job) (head Head, err error) {
	fields := s.expandVariants(s.root, j.Fields)
	err = s.scanLive(j, fields, func(_ int64, cursors []*cursor) error {
		row, err := assembleRow(fields, cursors)
		if err != nil {
			return err
		}
		return head.add(row, j.MaxBytes)
	})
	return head, err
}

func (h *Head) add(values []any, maxBytes int) (err error) {
	row := make([]json.RawMessage, len(values))
	for i, value := range values {
		row[i], err = json.Marshal(value)
		if err != nil {
			return err
		}
		h.Bytes += len(row[i])
	}
	if h.Bytes > maxBytes {
		h.IsTooLarge = true
		return errEnough
	}
	h.Rows = append(h.Rows, row)
	return nil
}

var errMisaligned = errors.New("it is damaged: the columns of a nested value do not line up")

// assembleRow takes one row from the cursors of some fields. Its values are those that JSON holds without loss.
func assembleRow(fields []*datatype.Field, cursors []*cursor) ([]any, error) {
	columns := make([][]cell, len(cursors))
	err := readRow(cursors, func(i int, c cell) {
		c.bytes = append([]byte{}, c.bytes...)
		columns[i] = append(columns[i], c)
	})
	if err != nil {
		return nil, err
	}
	return assembleFields(fields, columns, 0, 0, false)
}

// assembleFields returns the value of each field. Columns has the cells of their leaves, for one value of their parent,
// which is there at the definition level def and lies in rep lists and maps.
func assembleFields(fields []*datatype.Field, columns [][]cell, def, rep int16, isMap bool) ([]any, error) {
	values := make([]any, len(fields))
	for i, field := range fields {
		own := def + 1
		if isMap && i == 0 {
			own = def // a key is never null
		}
		leaves := countLeaves(field.Type)
		value, err := assembleValue(field.Type, columns[:leaves], own, rep)
		if err != nil {
			return nil, err
		}
		values[i], columns = value, columns[leaves:]
	}
	return values, nil
}

func assembleValue(t *datatype.Type, columns [][]cell, def, rep int16) (any, error) {
	switch {
	case len(columns) == 0 || columns[0][0].def < def:
		return nil, nil
	case t.Kind == datatype.Primitive:
		return jsonValue(columns[0][0].value, t.Primitive), nil
	case t.Kind != datatype.Struct:
		return assembleElements(t, columns, def+1, rep+1)
	}
	values, err := assembleFields(t.Fields, columns, def, rep, false)
	if err != nil {
		return nil, err
	}
	object := objectOf(t.Fields, values)
	if t.Primitive == "variant" {
		return decodeVariant(object)
	}
	return object, nil
}

// assembleElements returns a list, or a map as a list of objects with a key and a value.
func assembleElements(t *datatype.Type, columns [][]cell, def, rep int16) ([]any, error) {
	elements := []any{}
	if columns[0][0].def < def {
		return elements, nil
	}
	for rest := slices.Clone(columns); len(rest[0]) > 0; {
		element, err := cutElement(rest, rep)
		if err != nil {
			return nil, err
		}
		values, err := assembleFields(t.Fields, element, def, rep, t.Kind == datatype.Map)
		if err != nil {
			return nil, err
		}
		if t.Kind == datatype.Map {
			elements = append(elements, objectOf(t.Fields, values))
		} else {
			elements = append(elements, values[0])
		}
	}
	return elements, nil
}

// cutElement removes the cells of the first element from each column, and returns them.
func cutElement(columns [][]cell, rep int16) ([][]cell, error) {
	element := make([][]cell, len(columns))
	for i, cells := range columns {
		if len(cells) == 0 {
			return nil, errMisaligned
		}
		end := 1
		for end < len(cells) && cells[end].rep > rep {
			end++
		}
		element[i], columns[i] = cells[:end], cells[end:]
	}
	return element, nil
}

func objectOf(fields []*datatype.Field, values []any) map[string]any {
	object := make(map[string]any, len(fields))
	for i, field := range fields {
		object[field.Name] = values[i]
	}
	return object
}

func jsonValue(v value, primitive string) any {
	switch {
	case primitive == "boolean":
		return v.number != 0
	case primitive == "int" || primitive == "long":
		return v.number
	case isFloat(primitive):
		return jsonFloat(floatOf(v, primitive), primitive)
	case primitive == "string":
		return string(v.bytes)
	case layoutOf(primitive) == "binary" || strings.HasPrefix(primitive, "fixed"):
		return v.bytes
	}
	text := describe(v, primitive)
	if strings.HasPrefix(primitive, "timestamptz") {
		return text + "Z"
	}
	return text
}

func jsonFloat(number float64, primitive string) any {
	switch {
	case math.IsNaN(number) || math.IsInf(number, 0):
		return strconv.FormatFloat(number, 'g', -1, 64)
	case primitive == "float":
		return float32(number)
	}
	return number
}
