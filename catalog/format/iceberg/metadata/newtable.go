package metadata

import (
	"slices"
	"time"
)

// NewTableRequest is the part of REST's CreateTableRequest that shapes metadata.
type NewTableRequest struct {
	Schema     *Schema           `json:"schema"`
	Spec       *Spec             `json:"partition-spec,omitempty"`
	SortOrder  *SortOrder        `json:"write-order,omitempty"`
	Location   string            `json:"location,omitempty"`
	Properties map[string]string `json:"properties,omitempty"`
}

// NewTable returns the first metadata of a table. It assigns all ids afresh, as Java does.
func NewTable(r NewTableRequest, now time.Time) (*Table, error) {
	if r.Schema == nil {
		return nil, invalid("Invalid schema: null")
	}
	version := defaultFormatVersion
	if text, ok := r.Properties[formatVersionProperty]; ok {
		version = intProperty(r.Properties, formatVersionProperty, 0)
		if version == 0 {
			return nil, invalid("Invalid format-version: %.80q", text)
		}
	}
	if err := r.Schema.validate(); err != nil {
		return nil, err
	}
	ids := freshIDs{}
	schema := ids.schema(r.Schema)
	spec, err := ids.spec(orZero(r.Spec))
	if err != nil {
		return nil, err
	}
	order, err := ids.sortOrder(orZero(r.SortOrder))
	if err != nil {
		return nil, err
	}
	commit := &TableCommit{creates: true, formatVersion: version, updates: []tableUpdate{
		func(e *tableEdit) error { return e.addSchema(schema, 0) },
		func(e *tableEdit) error { return e.setCurrentSchema(lastAdded) },
		func(e *tableEdit) error { return e.addSpec(spec) },
		func(e *tableEdit) error { return e.addSortOrder(order) },
		func(e *tableEdit) error { return e.setDefaultSortOrder(lastAdded) },
		always((*tableEdit).setLocation, r.Location),
		func(e *tableEdit) error { return e.setProperties(newTableProperties(r.Properties)) },
	}}
	return commit.Apply(nil, "", now)
}

// freshIDs maps the field ids of a request to those of the new table.
type freshIDs map[int]int

func (ids freshIDs) schema(s *Schema) *Schema {
	fresh := &Schema{Fields: ids.fields(s.Fields), unknown: s.unknown}
	for _, id := range s.IdentifierFieldIDs {
		fresh.IdentifierFieldIDs = append(fresh.IdentifierFieldIDs, ids[id])
	}
	return fresh
}

// fields numbers all siblings before any of their children.
func (ids freshIDs) fields(fields []*Field) []*Field {
	for _, f := range fields {
		ids[f.ID] = len(ids) + 1
	}
	var fresh []*Field
	for _, f := range fields {
		field, fieldType := *f, *f.Type
		fieldType.Fields = ids.fields(f.Type.Fields)
		field.ID, field.Type = ids[f.ID], &fieldType
		fresh = append(fresh, &field)
	}
	return fresh
}

func (ids freshIDs) spec(s Spec) (*Spec, error) {
	s.Fields = slices.Clone(s.Fields)
	for i, f := range s.Fields {
		if ids[f.SourceID] == 0 {
			return nil, invalid("Cannot find source column for partition field: %s: %s(%d)",
				f.Name, f.Transform, f.SourceID)
		}
		s.Fields[i].SourceID, s.Fields[i].FieldID = ids[f.SourceID], firstPartitionFieldID+i
	}
	return &s, nil
}

func (ids freshIDs) sortOrder(o SortOrder) (*SortOrder, error) {
	o.Fields = slices.Clone(o.Fields)
	for i, f := range o.Fields {
		if ids[f.SourceID] == 0 {
			return nil, invalid("Cannot find source column for sort field: %s(%d)", f.Transform, f.SourceID)
		}
		o.Fields[i].SourceID = ids[f.SourceID]
	}
	return &o, nil
}
