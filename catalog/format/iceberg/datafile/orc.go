package datafile

import (
	"fmt"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/tablemerge"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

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
		case column.Field.Type.Primitive == "unknown":
			return "the column " + column.Path + " is of unknown type, so that files leave it out" + byPosition
		}
	}
	switch {
	case table.Properties[datatype.NameMappingProperty] != "":
		return "the table has a name mapping, so that its files may have any columns" + byPosition
	case tablemerge.MayLackSchemas(table):
		return "the table no longer has every schema that its files may have been written with" + byPosition
	}
	return ""
}
