package rows

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/apache/iceberg-go/table/dv"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/rows/childprocess"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

var positionFields = []*datatype.Field{
	{ID: 2147483546, Name: "file_path", Required: true, Type: &datatype.Type{Primitive: "string"}},
	{ID: 2147483545, Name: "pos", Required: true, Type: &datatype.Type{Primitive: "long"}},
}

// deletions are the deletes of one data file.
type deletions struct {
	positions *dv.RoaringPositionBitmap
	sets      []*keySet
	// keyFields are what covers needs to read of a data file.
	keyFields []*datatype.Field
}

// keySet holds all equality deletes that compare the same columns.
type keySet struct {
	fields, leaves []*datatype.Field
	keys           map[string]struct{}
	key            []byte
}

func loadDeletions(host *childprocess.Host, data File) (*deletions, error) {
	d := &deletions{positions: dv.NewRoaringPositionBitmap()}
	for _, file := range data.Deletes {
		var err error
		switch {
		case file.IsVector:
			err = d.addVector(host, file)
		case file.Keys == nil:
			err = d.addPositions(host, file, data.Path)
		default:
			err = d.setFor(file.Keys).add(host, file, data.NameMapping)
		}
		if err != nil {
			return nil, fmt.Errorf("its delete file %s: %w", file.Path, err)
		}
	}
	return d, nil
}

func (d *deletions) addVector(host *childprocess.Host, file DeleteFile) error {
	remote, err := host.Open(file.Path)
	if err != nil {
		return err
	}
	blob, err := io.ReadAll(io.NewSectionReader(remote, file.Offset, file.Bytes))
	if err != nil {
		return err
	}
	vector, err := dv.DeserializeDV(blob, file.Rows)
	if err == nil {
		d.positions.Or(vector)
	}
	return err
}

func (d *deletions) addPositions(host *childprocess.Host, file DeleteFile, dataPath string) error {
	s, err := openSource(host, file.Path, "")
	if err != nil {
		return err
	}
	columns, err := s.project(positionFields)
	if err != nil {
		return err
	}
	var applies, isValid bool
	onPath := func(c cell) { applies, isValid = string(c.bytes) == dataPath, c.hasValue }
	onPosition := func(c cell) {
		isValid = isValid && c.hasValue && c.number >= 0
		if isValid && applies {
			d.positions.Set(uint64(c.number))
		}
	}
	return s.scan(columns, file.Rows, func(_ int64, cursors []*cursor) error {
		err := errors.Join(cursors[0].nextRow(onPath), cursors[1].nextRow(onPosition))
		if err == nil && !isValid {
			err = errors.New("a row has no path or no position")
		}
		return err
	})
}

func (d *deletions) setFor(fields []*datatype.Field) *keySet {
	set := &keySet{fields: fields, keys: map[string]struct{}{}}
	for _, field := range fields {
		for field.Type.Kind != datatype.Primitive {
			field = field.Type.Fields[0]
		}
		set.leaves = append(set.leaves, field)
	}
	for _, known := range d.sets {
		if slices.EqualFunc(known.leaves, set.leaves, func(a, b *datatype.Field) bool { return a.ID == b.ID }) {
			return known
		}
	}
	d.sets, d.keyFields = append(d.sets, set), append(d.keyFields, fields...)
	return set
}

func (k *keySet) add(host *childprocess.Host, file DeleteFile, nameMapping string) error {
	s, err := openSource(host, file.Path, nameMapping)
	if err != nil {
		return err
	}
	columns, err := s.project(k.fields)
	if err != nil {
		return err
	}
	for _, c := range columns {
		if c.convert == nil {
			return catalog.Invalidf("it lacks the column %s, which it is to compare", c.path)
		}
	}
	return s.scan(columns, file.Rows, func(_ int64, cursors []*cursor) error {
		err := k.readKey(cursors)
		k.keys[string(k.key)] = struct{}{}
		return err
	})
}

// readKey sets k.key to bytes that are equal for equal rows. As in Iceberg, null equals null and NaN equals NaN.
func (k *keySet) readKey(cursors []*cursor) error {
	k.key = k.key[:0]
	return readRow(cursors[:len(k.leaves)], func(i int, c cell) {
		switch primitive := k.leaves[i].Type.Primitive; {
		case !c.hasValue:
			k.key = append(k.key, 0)
		case isFloat(primitive) && math.IsNaN(floatOf(c.value, primitive)):
			k.key = append(k.key, 1)
		default:
			k.key = binary.AppendVarint(append(k.key, 2), c.number)
			k.key = append(binary.AppendUvarint(k.key, uint64(len(c.bytes))), c.bytes...)
		}
	})
}

// covers reports whether a row is deleted. It takes the row from the cursors of the keyFields.
func (d *deletions) covers(position int64, cursors []*cursor) (bool, error) {
	isDeleted := d.positions.Contains(uint64(position))
	for _, set := range d.sets {
		if err := set.readKey(cursors); err != nil {
			return false, err
		}
		_, matches := set.keys[string(set.key)]
		isDeleted, cursors = isDeleted || matches, cursors[len(set.fields):]
	}
	return isDeleted, nil
}
