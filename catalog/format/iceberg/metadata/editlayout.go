package metadata

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

func (e *tableEdit) addSchema(schema *Schema, lastColumnID int) error {
	if err := schema.validate(); err != nil {
		return err
	}
	if err := e.checkFormatAllows(schema); err != nil {
		return err
	}
	var id int
	e.Schemas, id = WithSchema(e.Schemas, schema)
	e.addedSchema = &id
	e.LastColumnID = max(e.LastColumnID, lastColumnID, schema.HighestFieldID())
	return nil
}

// checkFormatAllows refuses a new type or default of format 3 in an older table. Other tools let them in, so
// those that a table already has may stay.
func (e *tableEdit) checkFormatAllows(schema *Schema) error {
	if e.FormatVersion >= 3 {
		return nil
	}
	current := cmp.Or(e.CurrentSchema(), &Schema{}).index()
	for _, c := range schema.Columns() {
		f, old := c.Field, orZero(current.byID[c.Field.ID].Field)
		since := datatype.Parse(f.Type.Primitive).FirstFormat()
		switch {
		case since > e.FormatVersion && f.Type.Primitive != orZero(old.Type).Primitive:
			return invalid("Invalid schema for v%d:\n- Invalid type for %s: %s is not supported until v%d",
				e.FormatVersion, c.Path, f.Type, since)
		case len(f.InitialDefault) > 0 && len(old.InitialDefault) == 0:
			return prematureDefault(c, "initial", f.InitialDefault, e.FormatVersion)
		case len(f.WriteDefault) > 0 && !bytes.Equal(f.WriteDefault, old.WriteDefault):
			return prematureDefault(c, "write", f.WriteDefault, e.FormatVersion)
		}
	}
	return nil
}

func (e *tableEdit) setCurrentSchema(id int) error {
	return setID(&e.CurrentSchemaID, id, e.Schemas, e.addedSchema, "schema",
		"Cannot set current schema to unknown schema")
}

func (e *tableEdit) removeSchemas(ids []int) error {
	if slices.Contains(ids, e.CurrentSchemaID) {
		return invalid("Cannot remove the current schema")
	}
	e.Schemas = withoutIDs(e.Schemas, ids)
	e.removedSchemas = append(e.removedSchemas, ids...)
	return nil
}

// checkSnapshotSchemas catches a removal of schemas that raced with a write under one of them.
func (e *tableEdit) checkSnapshotSchemas() error {
	if len(e.removedSchemas) == 0 {
		return nil
	}
	removed := setOf(e.removedSchemas)
	for _, s := range e.Snapshots {
		if s.SchemaID != nil && removed[*s.SchemaID] {
			return conflict("Cannot remove schema %d: snapshot %d uses it", *s.SchemaID, s.ID)
		}
	}
	return nil
}

func (e *tableEdit) currentColumns(adding string) (columnIndex, error) {
	schema := e.CurrentSchema()
	if schema == nil {
		return columnIndex{}, invalid("Attempting to add a %s before a schema is added", adding)
	}
	return schema.index(), nil
}

func (e *tableEdit) addSpec(spec *Spec) error {
	id, exists := idFor(e.Specs, 0, spec.compatible)
	e.addedSpec = &id
	if exists {
		return nil
	}
	columns, err := e.currentColumns("partition spec")
	if err != nil {
		return err
	}
	if err := spec.validate(columns, true); err != nil {
		return err
	}
	for i, f := range spec.Fields {
		if err := cmp.Or(checkKnownTransform(f.Transform), e.checkPartitionFieldID(i, f)); err != nil {
			return err
		}
		e.LastPartitionID = max(e.LastPartitionID, f.FieldID)
	}
	e.Specs = append(e.Specs, &Spec{id, spec.Fields, spec.unknown})
	return nil
}

func (e *tableEdit) checkPartitionFieldID(position int, f PartitionField) error {
	if e.FormatVersion == 1 {
		if f.FieldID != firstPartitionFieldID+position {
			return invalid("Spec does not use sequential IDs that are required in v1: %s has id %d", f.Name, f.FieldID)
		}
		return nil
	}
	// Java can't build the partition type of a table in which one id has two meanings.
	for _, spec := range e.Specs {
		for _, old := range spec.Fields {
			if old.Clashes(f) {
				return invalid("Conflicting partition fields: %s and %s both have id %d", old.Name, f.Name, f.FieldID)
			}
		}
	}
	return nil
}

func (e *tableEdit) setDefaultSpec(id int) error {
	return setID(&e.DefaultSpecID, id, e.Specs, e.addedSpec, "spec",
		"Cannot set default partition spec to unknown spec")
}

func (e *tableEdit) removeSpecs(ids []int) error {
	if slices.Contains(ids, e.DefaultSpecID) {
		return invalid("Cannot remove the default partition spec")
	}
	e.Specs = withoutIDs(e.Specs, ids)
	return nil
}

func (e *tableEdit) addSortOrder(order *SortOrder) error {
	id, exists := idFor(e.SortOrders, unsortedOrderID+1, order.Same)
	if len(order.Fields) == 0 {
		id = unsortedOrderID
	}
	e.addedOrder = &id
	if exists {
		return nil
	}
	columns, err := e.currentColumns("sort order")
	if err != nil {
		return err
	}
	for _, f := range order.Fields {
		if err := checkKnownTransform(f.Transform); err != nil {
			return err
		}
	}
	added := &SortOrder{id, order.Fields, order.unknown}
	e.SortOrders = append(e.SortOrders, added)
	return added.validate(columns, true)
}

func (e *tableEdit) setDefaultSortOrder(id int) error {
	return setID(&e.DefaultSortOrderID, id, e.SortOrders, e.addedOrder, "sort order",
		"Cannot set default sort order to unknown order")
}
