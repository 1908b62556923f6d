package datafile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/internal/metadata"
	"github.com/tarn-catalog/tarn/catalog/internal/tablemerge"
)

// avroSafe matches the names that no writer changes.
var avroSafe = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// doubtsParquet is false only if the metadata proves that every Parquet file reads right by name.
func doubtsParquet(table *metadata.Table) bool {
	// The newest schema can be removed without leaving a gap, but only once its snapshots have expired.
	if table.Properties[metadata.NameMappingProperty] != "" || tablemerge.MayLackSchemas(table) || tablemerge.HasExpired(table) {
		return true
	}
	current := table.CurrentSchema()
	for _, column := range current.Columns() {
		if field := column.Field; !avroSafe.MatchString(field.Name) || field.InitialDefault != nil || field.Type.Primitive == unknown {
			return true
		}
	}
	return slices.ContainsFunc(table.Schemas, func(old *metadata.Schema) bool { return !readsByName(old.Fields, current.Fields, true) })
}

// readsByName reports whether matching names finds the same columns, of the same types, as matching ids.
func readsByName(written, current []*metadata.Field, isTop bool) bool {
	byID, byName := map[int]*metadata.Field{}, map[string]*metadata.Field{}
	for _, field := range written {
		name := strings.ToLower(field.Name)
		if byName[name] != nil {
			return false
		}
		byID[field.ID], byName[name] = field, field
	}
	kept := 0
	for _, field := range current {
		old := byID[field.ID]
		if old != byName[strings.ToLower(field.Name)] || old == nil && field.Required {
			return false
		}
		if old == nil {
			continue
		}
		if kept++; old.Type.Kind != field.Type.Kind || old.Type.Primitive != field.Type.Primitive || !readsByName(old.Type.Fields, field.Type.Fields, false) {
			return false
		}
	}
	// A drop inside a struct may leave some file with none of its fields.
	return isTop || kept == len(written)
}

// orcReason says why an ORC file may be misread by position, or returns "".
func orcReason(table *metadata.Table) string {
	const byPosition = ", and Hive readers match the columns of ORC files by position"
	current := table.CurrentSchema()
	for _, old := range table.Schemas {
		if change := tablemerge.ChangeBeyondAppending(old, current); change != "" {
			return change + byPosition
		}
	}
	for _, column := range current.Columns() {
		switch {
		case column.Field.InitialDefault != nil:
			return fmt.Sprintf("the column %s has a default, which ORC files may not hold", column.Path)
		case column.Field.Type.Primitive == unknown:
			return fmt.Sprintf("the column %s is of unknown type, so that files leave it out%s", column.Path, byPosition)
		}
	}
	switch {
	case table.Properties[metadata.NameMappingProperty] != "":
		return "the table has a name mapping, so that its files may have any columns" + byPosition
	case tablemerge.MayLackSchemas(table):
		return "the table no longer has every schema that its files may have been written with" + byPosition
	}
	return ""
}
