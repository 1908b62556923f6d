package tablemerge

import (
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// otherSchemasKey marks a snapshot whose files may have been written under a schema that the table
// never had, as a merge takes over the source's files and not all its schemas. It is a stored format.
const otherSchemasKey = "tarn.other-schemas"

// MayLackSchemas reports whether a table shows signs of files that were written under none of its schemas.
func MayLackSchemas(table *metadata.Table) bool {
	for _, schema := range table.Schemas {
		if schema.ID >= len(table.Schemas) {
			return true
		}
	}
	known := columnHistory(table)
	delete(known, 0)
	isMarked := func(s *metadata.Snapshot) bool { return s.Summary[otherSchemasKey] != "" }
	return len(known) < table.LastColumnID || slices.ContainsFunc(table.Snapshots, isMarked)
}

// HasExpired reports whether any ancestor of a table's current snapshot is gone. Schemas can have gone
// with it and left no sign.
func HasExpired(table *metadata.Table) bool {
	known := snapshotsOf(table)
	snapshot := table.CurrentSnapshot()
	for snapshot != nil && snapshot.ParentID != nil && *snapshot.ParentID != noSnapshot {
		delete(known, snapshot.ID) // so that a cycle ends
		snapshot = known[*snapshot.ParentID]
		if snapshot == nil {
			return true
		}
	}
	return false
}

// bringsOtherSchemas reports whether the result's schemas fail to describe all the source's files.
func (m *tableMerge) bringsOtherSchemas() bool {
	return MayLackSchemas(m.Source) || HasExpired(m.Source) && !HasExpired(m.Target) ||
		slices.ContainsFunc(m.Source.Schemas, func(schema *metadata.Schema) bool {
			describes := func(own *metadata.Schema) bool { return ChangeBeyondAppending(schema, own) == "" }
			return !slices.ContainsFunc(m.result.Schemas, describes)
		})
}

// ChangeBeyondAppending names a difference between two schemas that affects how files are read, other
// than optional fields added at the end of any struct. It returns "" if there is none.
func ChangeBeyondAppending(from, to *metadata.Schema) string {
	return changeInFields(from.Fields, to.Fields, "")
}

func changeInFields(from, to []*metadata.Field, prefix string) string {
	for i, old := range from {
		at := slices.IndexFunc(to, func(field *metadata.Field) bool { return field.ID == old.ID })
		if at < 0 {
			return fmt.Sprintf("the column %s was dropped", prefix+old.Name)
		}
		field := to[at]
		switch path := prefix + field.Name; {
		case at != i:
			return fmt.Sprintf("the column %s has changed its place", path)
		case field.Name != old.Name:
			return fmt.Sprintf("the column %s was renamed from %s", path, old.Name)
		case field.Type.Kind != old.Type.Kind || field.Type.Primitive != old.Type.Primitive:
			return fmt.Sprintf("the column %s was changed from %s to %s", path, old.Type, field.Type)
		}
		if change := changeInFields(old.Type.Fields, field.Type.Fields, prefix+field.Name+"."); change != "" {
			return change
		}
	}
	for _, added := range to[len(from):] {
		if added.Required && added.InitialDefault == nil {
			return fmt.Sprintf("the column %s was added as required", prefix+added.Name)
		}
	}
	return ""
}
