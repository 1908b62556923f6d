package rows

import (
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// MaxSamples is how many offenders of a rule are shown, and MaxSampleText how many characters of a value.
const (
	MaxSamples       = 5
	MaxSampleText    = 100
	maxSampleColumns = 12
)

// Examined is what the live rows of a file are like.
type Examined struct {
	Rows int64
	// Findings has one for each rule.
	Findings []Finding
}

// Finding is what came of one rule.
type Finding struct {
	Offenders int64
	Samples   []catalog.Sample
	// Greatest is of the rule's first column, if that is stored as an integer. It is nil for only nulls.
	Greatest *int64
}

// Examine holds the rows of a data file that its deletes leave to some rules.
func (r *Reader) Examine(ctx context.Context, file File, rules []Rule) (Examined, error) {
	return run[Examined](ctx, r, job{File: file, Task: examineTask, Rules: rules}, nil)
}

func (s *source) examine(j job) (Examined, error) {
	out := Examined{Findings: make([]Finding, len(j.Rules))}
	samples := map[int64]catalog.Sample{} // by position, and empty until the file is read again
	err := s.scanLive(j, nil, func(position int64, _ []*cursor) error {
		out.Rows++
		for i, rule := range j.Rules {
			found := &out.Findings[i]
			found.noteValue(rule[0].last)
			if !rule.isBroken() {
				continue
			}
			found.Offenders++
			if found.Offenders <= MaxSamples {
				if samples[position] == nil {
					samples[position] = catalog.Sample{}
				}
				found.Samples = append(found.Samples, samples[position])
			}
		}
		return nil
	})
	if err != nil || len(samples) == 0 {
		return out, err
	}
	var tested []int
	for _, t := range slices.Concat(j.Rules...) {
		tested = append(tested, t.FieldID)
	}
	return out, s.fillSamples(j.File, tested, samples)
}

func (f *Finding) noteValue(c cell) {
	switch {
	case !c.hasValue:
	case f.Greatest == nil:
		f.Greatest = new(c.number)
	default:
		*f.Greatest = max(*f.Greatest, c.number)
	}
}

// fillSamples reads the first offenders again, with their first columns and some that were tested.
func (s *source) fillSamples(file File, tested []int, samples map[int64]catalog.Sample) error {
	fields, primitives := sampledFields(file.Fields, tested)
	columns, err := s.project(fields)
	if err != nil {
		return err
	}
	last := slices.Max(slices.Collect(maps.Keys(samples)))
	return s.scan(columns, file.Rows, func(position int64, cursors []*cursor) error {
		sample := samples[position]
		if position > last {
			return errEnough
		}
		if sample == nil {
			return skipRow(cursors)
		}
		return readRow(cursors, func(i int, c cell) {
			sample[columns[i].path] = nil
			if c.hasValue {
				sample[columns[i].path] = new(describe(c.value, primitives[i]))
			}
		})
	})
}

func sampledFields(all []*datatype.Field, tested []int) (fields []*datatype.Field, primitives []string) {
	var ids []int
	for _, field := range all {
		if _, isReadable := parquetTypeOf(field.Type.Primitive); isReadable && len(ids) < maxSampleColumns {
			ids = append(ids, field.ID)
		}
	}
	for _, id := range tested {
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	for _, id := range ids {
		field, primitive := PathTo(all, id)
		fields, primitives = append(fields, field), append(primitives, primitive)
	}
	return fields, primitives
}

func describe(v value, primitive string) string {
	var text string
	switch {
	case primitive == "string":
		text = strings.ToValidUTF8(string(v.bytes[:min(len(v.bytes), 4*MaxSampleText)]), "\uFFFD")
	case primitive == "boolean":
		text = strconv.FormatBool(v.number != 0)
	case primitive == "float":
		text = strconv.FormatFloat(floatOf(v, primitive), 'g', -1, 32)
	case primitive == "double":
		text = strconv.FormatFloat(floatOf(v, primitive), 'g', -1, 64)
	case primitive == "uuid" && len(v.bytes) == len(uuid.UUID{}):
		text = uuid.UUID(v.bytes).String()
	case strings.HasPrefix(primitive, "decimal") && len(v.bytes) > 0:
		unscaled := new(big.Int).SetBytes(v.bytes[1:])
		unscaled.Add(unscaled, new(big.Int).Lsh(big.NewInt(int64(int8(v.bytes[0]))), uint(8*len(v.bytes)-8)))
		text = datatype.Format(unscaled.String(), primitive)
	case layoutOf(primitive) == "binary" || strings.HasPrefix(primitive, "fixed"):
		text = hex.EncodeToString(v.bytes[:min(len(v.bytes), MaxSampleText)])
	default:
		text = datatype.Format(strconv.FormatInt(v.number, 10), primitive)
	}
	return fmt.Sprintf("%.*s", MaxSampleText, text)
}
