package rows

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// Parquet stores each primitive on its own, with two levels per cell: a definition level, which counts
// the optional and repeated fields above it that are there, and a repetition level, which tells in which
// list it starts an element. Schema evolution moves no field into or out of a list. So a column is read
// under a new schema by translating its definition levels, and no row has to be assembled.

const never = math.MaxInt16

// column says how to make one column of the output, in which all but the keys of maps is optional.
type column struct {
	path string
	// leaf is the file's column that gives the levels, or -1 for one cell per row. For a field that the
	// file lacks it is any column of the struct around it, whose cells deeper than maxRep are skipped.
	leaf   int
	maxRep int16
	// steps holds, for each definition level of the output, the file's level from which it is reached.
	steps []int16
	// nullKeys holds the file's definition levels that stand for a null key, which no map may have.
	nullKeys []int16
	// convert is nil for a field that the file lacks, whose value is the constant.
	convert  converter
	constant value
	// isAsStored means that convert changes no value.
	isAsStored bool
}

// project returns a column for each primitive in fields, in order.
func (s *source) project(fields []*datatype.Field) ([]column, error) {
	if !s.hasIDs && !s.isMapped {
		return nil, catalog.Invalidf("in %s %s", s.path, withoutIDs)
	}
	return s.projectIn(s.root, fields, column{leaf: -1})
}

func (s *source) projectIn(parent *node, fields []*datatype.Field, outer column) (columns []column, err error) {
	present := parent.def
	if parent.kind != datatype.Struct {
		present++
		outer.steps = append(slices.Clip(outer.steps), present)
	}
	for i, field := range fields {
		c := outer
		c.path += field.Name
		found, problem := parent.find(i, field, c.path)
		if _, isPartition := s.constants[field.ID]; isPartition {
			found, problem = nil, "" // as in Java's reader, the manifest overrules the file
		}
		if problem != "" {
			return nil, catalog.Invalidf("%s", problem)
		}
		isKey := parent.kind == datatype.Map && i == 0
		if found == nil || found.stored == unknown {
			if isKey {
				return nil, catalog.Invalidf("the column %s holds only nulls", c.path)
			}
			if found != nil && parent.kind != datatype.Struct {
				c.leaf, c.maxRep = found.leaf, found.rep
			}
			absent, err := s.projectAbsent(field, c, present)
			if err != nil {
				return nil, err
			}
			columns = append(columns, absent...)
			continue
		}
		c.leaf, c.maxRep = found.leaf, found.rep
		if !isKey {
			c.steps = append(slices.Clip(c.steps), found.def)
		} else if found.def > present {
			c.nullKeys = append(slices.Clip(c.nullKeys), present)
		}
		if found.kind == datatype.Primitive {
			c.convert, _ = conversion(found.stored, field.Type.Primitive)
			c.isAsStored = found.stored == layoutOf(field.Type.Primitive) && !strings.HasPrefix(found.stored, "decimal")
			columns = append(columns, c)
			continue
		}
		c.path += "."
		inner, err := s.projectIn(found, field.Type.Fields, c)
		if err != nil {
			return nil, err
		}
		columns = append(columns, inner...)
	}
	return columns, nil
}

func (s *source) projectAbsent(field *datatype.Field, c column, present int16) ([]column, error) {
	constant, err := s.constantOf(field, c.path)
	if constant == nil {
		c.steps = append(slices.Clip(c.steps), never)
	} else {
		c.steps, c.constant = append(slices.Clip(c.steps), present), *constant
	}
	return slices.Repeat([]column{c}, countLeaves(field.Type)), err
}

func countLeaves(t *datatype.Type) (count int) {
	if t.Kind == datatype.Primitive {
		return 1
	}
	for _, field := range t.Fields {
		count += countLeaves(field.Type)
	}
	return count
}

// translate turns a cell of the file into one of the output.
func (c *column) translate(in cell) (out cell, err error) {
	if slices.Contains(c.nullKeys, in.def) {
		return out, catalog.Invalidf("the column %s has a null for the key of a map", c.path)
	}
	out.rep = in.rep
	for int(out.def) < len(c.steps) && c.steps[out.def] <= in.def {
		out.def++
	}
	out.hasValue = int(out.def) == len(c.steps)
	switch {
	case !out.hasValue:
	case c.convert == nil:
		out.value = c.constant
	default:
		out.value, err = c.convert(in.value)
	}
	if err != nil {
		return out, catalog.Invalidf("in the column %s %w", c.path, err)
	}
	return out, nil
}

func (c *column) damaged(cause error) error {
	return fmt.Errorf("the column %s is damaged: %w", c.path, cause)
}
