package rows

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

const withoutIDs = "the columns have no field ids and the table has no name mapping (" + datatype.NameMappingProperty +
	"), so that Iceberg's readers disagree"

// Misread says why a Hive reader, which finds columns by name, would get other rows from a file than this package does
// by id (deletes aside), or returns "". hivePartitions holds the ids of the top-level columns whose values that reader
// takes from the Hive partition, not from the file.
func (r *Reader) Misread(ctx context.Context, file File, hivePartitions []int) (reason string, err error) {
	return run[string](ctx, r, job{File: file, Task: misreadTask, HivePartitions: hivePartitions}, nil)
}

func (s *source) misread(j job) (reason string, err error) {
	if s.transcoded != nil {
		return "it is an Avro file", nil
	}
	if !s.hasIDs && !s.isMapped {
		return withoutIDs, nil
	}
	isPartition := func(field *datatype.Field) bool { return slices.Contains(j.HivePartitions, field.ID) }
	reason = s.misreadIn(s.root, slices.DeleteFunc(slices.Clone(j.Fields), isPartition), "")
	for _, id := range slices.Sorted(maps.Keys(s.constants)) {
		field, primitive := PathTo(j.Fields, id)
		if reason == "" && err == nil && field != nil && !slices.Contains(j.HivePartitions, id) {
			reason, err = s.misreadConstant(field, primitive, j.Rows)
		}
	}
	return reason, err
}

func (s *source) misreadIn(parent *node, fields []*datatype.Field, prefix string) string {
	byName := map[string][]*node{}
	for _, child := range parent.children {
		name := strings.ToLower(child.name)
		byName[name] = append(byName[name], child)
	}
	anyFound := false
	for i, field := range fields {
		path := prefix + field.Name
		found, reason := parent.find(i, field, path)
		if reason == "" && parent.kind == datatype.Struct {
			reason = misnamed(field, path, found, byName[strings.ToLower(field.Name)])
		}
		switch {
		case reason != "":
		case found == nil:
			reason = s.misreadAbsence(field, path)
		case found.kind == datatype.Primitive:
			reason = mistyped(path, found.stored, field.Type.Primitive)
		default:
			reason = s.misreadIn(found, field.Type.Fields, path+".")
		}
		if reason != "" {
			return reason
		}
		anyFound = anyFound || found != nil
	}
	if !anyFound && parent != s.root {
		return "the column " + strings.TrimSuffix(prefix, ".") + " has none of the fields that it was written with"
	}
	return ""
}

// misnamed is given what Iceberg reads for a field, and all that has its name.
func misnamed(field *datatype.Field, path string, found *node, namesakes []*node) string {
	if found != nil && !slices.Contains(namesakes, found) {
		if found.name == sanitized(field.Name) {
			return fmt.Sprintf("the column %s is stored under the name %s", path, found.name)
		}
		return fmt.Sprintf("the column %s was renamed from %s", path, found.name)
	}
	for _, other := range namesakes {
		switch {
		case other == found:
		case other.name != field.Name:
			return fmt.Sprintf("the column %s differs only in case from another, %s", path, other.name)
		case other.id == noID:
			return fmt.Sprintf("the column %s has the name of a stored column that has no field id", path)
		default:
			return fmt.Sprintf("the column %s was added again after one of that name was dropped or renamed", path)
		}
	}
	return ""
}

func mistyped(path, stored, wanted string) string {
	switch _, readsAlike := conversion(stored, wanted); {
	case readsAlike:
		return ""
	case datatype.Widens(stored, wanted):
		return fmt.Sprintf("the column %s was widened from %s to %s", path, stored, wanted)
	}
	return fmt.Sprintf("the column %s is stored as %s", path, stored)
}

func (s *source) misreadAbsence(field *datatype.Field, path string) string {
	switch partition, isPartition := s.constants[field.ID]; {
	case isPartition && partition.IsNull:
		return ""
	case isPartition:
		return fmt.Sprintf("the column %s is not stored, and has its value from the Iceberg partition", path)
	case field.InitialDefault != nil:
		return fmt.Sprintf("the column %s was added with a default", path)
	case field.Required:
		return requiredButAbsent(path)
	}
	return ""
}

func requiredButAbsent(path string) string {
	return fmt.Sprintf("the column %s is required, and is not stored", path)
}

// sanitized returns a name as Iceberg's writers put it in a Parquet schema.
func sanitized(name string) string {
	var safe strings.Builder
	for i, r := range name {
		switch {
		case i == 0 && unicode.IsDigit(r):
			safe.WriteString("_" + string(r))
		case r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r):
			safe.WriteRune(r)
		default:
			fmt.Fprintf(&safe, "_x%X", r)
		}
	}
	return safe.String()
}

// misreadConstant says whether the file stores other values in a column than its constant.
func (s *source) misreadConstant(field *datatype.Field, primitive string, rows int64) (reason string, err error) {
	fields := []*datatype.Field{field}
	wanted, err := s.project(fields)
	if err != nil {
		return "", err
	}
	plain := *s
	plain.constants = nil
	stored, err := plain.project(fields)
	if err != nil || stored[0].convert == nil {
		return "", err
	}
	isUniform := !isFloat(primitive) && s.isUniform(stored[0].leaf) // bounds leave out NaN
	compare := comparison(primitive)
	var want cell
	keep := func(c cell) { want = c }
	check := func(got cell) {
		if got.hasValue != want.hasValue || got.hasValue && compare(got.value, want.value) != 0 {
			reason = "the column " + stored[0].path + " is stored with other values than its Iceberg partition has"
		}
	}
	err = s.scan(slices.Concat(wanted, stored), rows, func(_ int64, cursors []*cursor) error {
		err := errors.Join(cursors[0].nextRow(keep), cursors[1].nextRow(check))
		if err == nil && (reason != "" || isUniform) {
			return errEnough
		}
		return err
	})
	return reason, err
}

// isUniform reports whether the footer shows that a column has one value in all rows.
func (s *source) isUniform(leaf int) bool {
	var first []byte
	for i := range s.reader.NumRowGroups() {
		chunk, err := s.reader.MetaData().RowGroup(i).ColumnChunk(leaf)
		if err != nil {
			return false
		}
		stats, err := chunk.Statistics()
		if err != nil || stats == nil || !stats.HasMinMax() || !stats.HasNullCount() || stats.NullCount() > 0 {
			return false
		}
		if i == 0 {
			first = stats.EncodeMin()
		}
		if !bytes.Equal(first, stats.EncodeMin()) || !bytes.Equal(first, stats.EncodeMax()) {
			return false
		}
	}
	return true
}
