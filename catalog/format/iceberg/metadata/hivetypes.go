package metadata

import (
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/storage/metastore"
)

// HiveColumns spells the schema in the types that Hive 2.3 knows. instead overrides the Hive type
// of some of Iceberg's.
func (s *Schema) HiveColumns(instead map[string]string) (columns []metastore.Column) {
	for _, field := range s.Fields {
		column := metastore.Column{Name: strings.ToLower(field.Name), Type: hiveType(field.Type, instead)}
		if field.Doc != "" {
			column.Comment = &field.Doc
		}
		columns = append(columns, column)
	}
	return columns
}

var nestedHiveTypes = map[Kind]string{Struct: "struct", List: "array", Map: "map"}

func hiveType(t *Type, instead map[string]string) string {
	parts := make([]string, len(t.Fields))
	for i, field := range t.Fields {
		parts[i] = hiveType(field.Type, instead)
		if t.Kind == Struct {
			parts[i] = field.Name + ":" + parts[i]
		}
	}
	if nested, ok := nestedHiveTypes[t.Kind]; ok {
		return nested + "<" + strings.Join(parts, ",") + ">"
	}
	switch name := t.Primitive; {
	case instead[name] != "":
		return instead[name]
	case name == "long":
		return "bigint"
	case slices.Contains([]string{"boolean", "int", "float", "double", "date"}, name),
		strings.HasPrefix(name, "decimal"):
		return strings.ReplaceAll(name, " ", "")
	case strings.HasPrefix(name, "timestamp"):
		return "timestamp"
	case name == "string" || name == "uuid" || name == "time" || name == "unknown":
		return "string"
	}
	return "binary"
}
