package datafile

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

const withoutIDs = "the columns have no field ids and the table has no name mapping (" + metadata.NameMappingProperty +
	"), so that Iceberg's readers disagree"

// misread compares what a reader finds by name with what Iceberg finds by id.
func (s *source) misread(fields []*metadata.Field, hivePartitions []int) string {
	if !s.hasIDs && !s.isMapped {
		return withoutIDs
	}
	fromFile := slices.DeleteFunc(slices.Clone(fields), func(field *metadata.Field) bool { return slices.Contains(hivePartitions, field.ID) })
	return s.misreadIn(s.root, fromFile, "")
}

func (s *source) misreadIn(parent *node, fields []*metadata.Field, prefix string) string {
	byName := map[string][]*node{}
	for _, child := range parent.children {
		name := strings.ToLower(child.name)
		byName[name] = append(byName[name], child)
	}
	anyFound := false
	for i, field := range fields {
		path := prefix + field.Name
		found, reason := parent.find(i, field, path)
		if reason == "" && parent.kind == metadata.Struct {
			reason = misnamed(field, path, found, byName[strings.ToLower(field.Name)])
		}
		switch {
		case reason != "":
		case found == nil:
			reason = s.misreadAbsence(field, path)
		case found.kind == metadata.Primitive:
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
		return fmt.Sprintf("the column %s has none of the fields that it was written with", strings.TrimSuffix(prefix, "."))
	}
	return ""
}

// misnamed is given what Iceberg reads for a field, and all that has its name.
func misnamed(field *metadata.Field, path string, found *node, namesakes []*node) string {
	if found != nil && !slices.Contains(namesakes, found) {
		if found.name == sanitised(field.Name) {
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
	case metadata.Widens(stored, wanted):
		return fmt.Sprintf("the column %s was widened from %s to %s", path, stored, wanted)
	}
	return fmt.Sprintf("the column %s is stored as %s", path, stored)
}

func (s *source) misreadAbsence(field *metadata.Field, path string) string {
	switch partition, isPartition := s.identities[field.ID]; {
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

// sanitised returns a name as Iceberg's writers put it in a Parquet schema.
func sanitised(name string) string {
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
