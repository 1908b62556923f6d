package datafile

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

const (
	maxSampleColumns = 12
	// MaxSampleText is how many characters of a value a sample shows.
	MaxSampleText = 100
)

type sampleCell struct {
	Column, Text string
	IsNull       bool
}

func sampleOf(cells []sampleCell) catalog.Sample {
	sample := catalog.Sample{}
	for _, c := range cells {
		if sample[c.Column] = nil; !c.IsNull {
			sample[c.Column] = &c.Text
		}
	}
	return sample
}

var errEnough = errors.New("enough rows")

// addSamples reads the first offenders again, with their first columns and those of the rules.
func (s *source) addSamples(j job, findings []finding) error {
	rows, last := map[int64][]sampleCell{}, int64(-1)
	for _, found := range findings {
		for _, position := range found.positions {
			rows[position], last = nil, max(last, position)
		}
	}
	if last < 0 {
		return nil
	}
	fields, primitives := sampledFields(j)
	columns, err := s.project(fields)
	if err != nil {
		return err
	}
	err = s.scan(columns, j.Rows, func(position int64, cursors []*cursor) error {
		if position > last {
			return errEnough
		}
		_, isWanted := rows[position]
		for i, cursor := range cursors {
			var use func(cell)
			if isWanted {
				use = func(c cell) { rows[position] = append(rows[position], describe(cursor.path, c, primitives[i])) }
			}
			if err := cursor.nextRow(use); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	for i, found := range findings {
		for _, position := range found.positions {
			findings[i].Samples = append(findings[i].Samples, rows[position])
		}
	}
	return nil
}

func sampledFields(j job) (fields []*metadata.Field, primitives []string) {
	var ids []int
	for _, field := range j.Fields {
		if _, isReadable := parquetTypeOf(field.Type.Primitive); isReadable && len(ids) < maxSampleColumns {
			ids = append(ids, field.ID)
		}
	}
	for _, c := range slices.Concat(j.Rules...) {
		if !slices.Contains(ids, c.FieldID) {
			ids = append(ids, c.FieldID)
		}
	}
	for _, id := range ids {
		field, primitive := pathTo(j.Fields, id)
		fields, primitives = append(fields, field), append(primitives, primitive)
	}
	return fields, primitives
}

func describe(column string, c cell, primitive string) sampleCell {
	if !c.hasValue {
		return sampleCell{Column: column, IsNull: true}
	}
	var text string
	switch isDecimal := strings.HasPrefix(primitive, "decimal"); {
	case primitive == "string":
		text = strings.ToValidUTF8(string(c.bytes[:min(len(c.bytes), 4*MaxSampleText)]), "\uFFFD")
	case primitive == "boolean":
		text = strconv.FormatBool(c.number != 0)
	case isFloat(primitive):
		text = strconv.FormatFloat(floatOf(c.value, primitive), 'g', -1, map[string]int{"float": 32, "double": 64}[primitive])
	case primitive == "uuid" && len(c.bytes) == len(uuid.UUID{}):
		text = uuid.UUID(c.bytes).String()
	case isDecimal && len(c.bytes) > 0:
		unscaled := new(big.Int).SetBytes(c.bytes[1:])
		unscaled.Add(unscaled, new(big.Int).Lsh(big.NewInt(int64(int8(c.bytes[0]))), uint(8*len(c.bytes)-8)))
		text = manifest.DescribeValue(unscaled.String(), "identity", primitive)
	case layoutOf(primitive) == "binary" || strings.HasPrefix(primitive, "fixed"):
		text = hex.EncodeToString(c.bytes[:min(len(c.bytes), MaxSampleText)])
	default:
		text = manifest.DescribeValue(strconv.FormatInt(c.number, 10), "identity", primitive)
	}
	return sampleCell{Column: column, Text: fmt.Sprintf("%.*s", MaxSampleText, text)}
}
