package hivetable

import (
	"strings"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// ColumnsOf spells an Iceberg schema in the types that Hive 2.3 knows. instead overrides the Hive type
// of some of Iceberg's.
func ColumnsOf(schema *metadata.Schema, instead map[string]string) (columns []metastore.Column) {
	for _, field := range schema.Fields {
		column := metastore.Column{Name: strings.ToLower(field.Name), Type: typeOf(field.Type, instead)}
		if field.Doc != "" {
			column.Comment = &field.Doc
		}
		columns = append(columns, column)
	}
	return columns
}

var nestedTypes = map[metadata.Kind]string{metadata.Struct: "struct", metadata.List: "array", metadata.Map: "map"}

func typeOf(t *metadata.Type, instead map[string]string) string {
	parts := make([]string, len(t.Fields))
	for i, field := range t.Fields {
		if parts[i] = typeOf(field.Type, instead); t.Kind == metadata.Struct {
			parts[i] = field.Name + ":" + parts[i]
		}
	}
	if nested, ok := nestedTypes[t.Kind]; ok {
		return nested + "<" + strings.Join(parts, ",") + ">"
	}
	switch name := t.Primitive; {
	case instead[name] != "":
		return instead[name]
	case name == "long":
		return "bigint"
	case name == "boolean" || name == "int" || name == "float" || name == "double" || name == "date" || strings.HasPrefix(name, "decimal"):
		return strings.ReplaceAll(name, " ", "")
	case strings.HasPrefix(name, "timestamp"):
		return "timestamp"
	case name == "string" || name == "uuid" || name == "time" || name == "unknown":
		return "string"
	}
	return "binary"
}
