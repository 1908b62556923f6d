package tablemerge

import (
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/fieldids"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/internal/threeway"
)

// mergeSchemas merges the current schemas column by column, and checks that the rows that either side
// wrote are valid under the result.
func (m *tableMerge) mergeSchemas() (*metadata.Schema, error) {
	b, s, t := m.Base.CurrentSchema(), m.Source.CurrentSchema(), m.Target.CurrentSchema()
	if err := m.checkNewColumns(); err != nil {
		return nil, err
	}
	fields, err := m.mergeFields("", b.Fields, s.Fields, t.Fields)
	if err != nil {
		return nil, err
	}
	identifiers, ok := threeway.PickFunc(b.IdentifierFieldIDs, s.IdentifierFieldIDs, t.IdentifierFieldIDs, slices.Equal)
	if !ok {
		return nil, m.bothChanged("its identifier fields")
	}
	merged := *t
	merged.Fields, merged.IdentifierFieldIDs = fields, identifiers
	if m.source.head() != m.base.head() {
		err = checkRows(m.SourceName, s, &merged)
	}
	if m.target.head() != m.base.head() && err == nil {
		err = checkRows(m.TargetName, t, &merged)
	}
	return &merged, err
}

// checkNewColumns refuses to bring rows with a column that only one side still has or has yet got.
func (m *tableMerge) checkNewColumns() error {
	base, source, target := fieldids.HistoryOf(m.Base), fieldids.HistoryOf(m.Source), fieldids.HistoryOf(m.Target)
	inBase, inSource, inTarget := currentColumns(m.Base), currentColumns(m.Source), currentColumns(m.Target)
	for _, column := range slices.Concat(m.Source.CurrentSchema().Columns(), m.Target.CurrentSchema().Columns()) {
		id := column.Field.ID
		if base[id] == nil && source[id] != nil && target[id] != nil && (inSource[id] == nil) != (inTarget[id] == nil) {
			return conflictf("both sides added the column %s, and one dropped it again", column.Path)
		}
		if m.Mode == format.CherryPick && inBase[id] != nil && target[id] == nil && m.source.head() != m.base.head() {
			return conflictf("%s wrote rows with the column %s, which %s does not have yet",
				m.SourceName, column.Path, m.TargetName)
		}
	}
	return nil
}

func sameField(a, b *metadata.Field) bool {
	if a == nil || b == nil {
		return a == b
	}
	return (&metadata.Schema{Fields: []*metadata.Field{a}}).Same(&metadata.Schema{Fields: []*metadata.Field{b}})
}

func fieldsByID(fields []*metadata.Field) map[int]*metadata.Field {
	byID := make(map[int]*metadata.Field, len(fields))
	for _, field := range fields {
		byID[field.ID] = field
	}
	return byID
}

func (m *tableMerge) mergeFields(parent string, base, source, target []*metadata.Field) ([]*metadata.Field, error) {
	order, ok := mergeOrder(base, source, target)
	if !ok {
		return nil, m.bothChanged("the order of its columns")
	}
	b, s, t := fieldsByID(base), fieldsByID(source), fieldsByID(target)
	var merged []*metadata.Field
	names := map[string]int{}
	for _, id := range order {
		field, err := m.mergeField(parent, b[id], s[id], t[id])
		if err != nil {
			return nil, err
		}
		if field == nil {
			continue
		}
		// Most engines ignore case. Two such names that one side has already are not the merge's doing.
		name := strings.ToLower(field.Name)
		if other, taken := names[name]; taken && !hasBoth(s, id, other, name) && !hasBoth(t, id, other, name) {
			return nil, m.sidesConflict("%s and %s each have a different column named %s", parent+field.Name)
		}
		merged = append(merged, field)
		names[name] = id
	}
	return merged, nil
}

func hasBoth(fields map[int]*metadata.Field, a, b int, name string) bool {
	return fields[a] != nil && fields[b] != nil &&
		strings.EqualFold(fields[a].Name, name) && strings.EqualFold(fields[b].Name, name)
}

// mergeField returns nil for a column that is dropped.
func (m *tableMerge) mergeField(parent string, b, s, t *metadata.Field) (*metadata.Field, error) {
	if field, ok := threeway.PickFunc(b, s, t, sameField); ok {
		return field, nil
	}
	if s == nil || t == nil {
		return nil, conflictf("one side changes the column %s, and the other does not have it", parent+b.Name)
	}
	path := parent + t.Name
	if b == nil || b.Type.Kind != s.Type.Kind || b.Type.Kind != t.Type.Kind {
		return nil, m.bothChanged("the column " + path)
	}
	field, fieldType := *t, *t.Type
	field.Type = &fieldType
	var ok [6]bool
	field.Name, ok[0] = threeway.Pick(b.Name, s.Name, t.Name)
	field.Required, ok[1] = threeway.Pick(b.Required, s.Required, t.Required)
	field.Doc, ok[2] = threeway.Pick(b.Doc, s.Doc, t.Doc)
	field.InitialDefault, ok[3] = threeway.PickFunc(b.InitialDefault, s.InitialDefault, t.InitialDefault, slices.Equal)
	field.WriteDefault, ok[4] = threeway.PickFunc(b.WriteDefault, s.WriteDefault, t.WriteDefault, slices.Equal)
	fieldType.Primitive, ok[5] = threeway.Pick(b.Type.Primitive, s.Type.Primitive, t.Type.Primitive)
	if slices.Contains(ok[:], false) {
		return nil, m.bothChanged("the column " + path)
	}
	var err error
	fieldType.Fields, err = m.mergeFields(path+".", b.Type.Fields, s.Type.Fields, t.Type.Fields)
	return &field, err
}

// mergeOrder returns the ids of both sides' fields in the order of the side that moved any. The other
// side's own fields follow the neighbour that they had there, or come last if they did.
func mergeOrder(base, source, target []*metadata.Field) (order []int, ok bool) {
	b, s, t := fieldsByID(base), fieldsByID(source), fieldsByID(target)
	shared := func(fields []*metadata.Field) (ids []int) {
		for _, field := range fields {
			if id := field.ID; b[id] != nil && s[id] != nil && t[id] != nil {
				ids = append(ids, id)
			}
		}
		return ids
	}
	picked, ok := threeway.PickFunc(shared(base), shared(source), shared(target), slices.Equal)
	leader, follower, inLeader := target, source, t
	if !slices.Equal(picked, shared(target)) {
		leader, follower, inLeader = source, target, s
	}
	for _, field := range leader {
		order = append(order, field.ID)
	}
	tail := len(follower)
	for tail > 0 && inLeader[follower[tail-1].ID] == nil {
		tail--
	}
	for i, field := range follower {
		switch {
		case inLeader[field.ID] != nil:
		case i >= tail:
			order = append(order, field.ID)
		case i == 0:
			order = slices.Insert(order, 0, field.ID)
		default:
			order = slices.Insert(order, slices.Index(order, follower[i-1].ID)+1, field.ID)
		}
	}
	return order, ok
}

// checkRows refuses a schema under which rows that a side wrote with its own could be invalid.
func checkRows(side string, written, merged *metadata.Schema) error {
	had := columnsByID(written)
	for _, column := range merged.Columns() {
		field, old := column.Field, had[column.Field.ID]
		switch {
		case old != nil && !fieldids.ReadableAs(old.Field.Type, field.Type):
			return conflictf("%s wrote the column %s as %s, which cannot be read as %s",
				side, column.Path, old.Field.Type, field.Type)
		case !field.Required:
		case old != nil && !old.Field.Required,
			old == nil && field.InitialDefault == nil && (column.ParentID < 0 || had[column.ParentID] != nil):
			return conflictf("the column %s would be required, and %s wrote rows that may have no value in it",
				column.Path, side)
		}
	}
	return nil
}
