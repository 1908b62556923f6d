package fieldids

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// Mapping has those of a version's field ids that are others in a Space. It is empty if all agree.
type Mapping map[int]int

// Space is the field ids of one version of a table, into which those of others are translated.
type Space struct {
	known History
	// spent is the last id that the first version has given out.
	spent     int
	inherited History
}

// NewSpace starts from a table's ids. Base, unless nil, is a version that the table descends from.
func NewSpace(table, base *metadata.Table) *Space {
	return &Space{known: HistoryOf(table), spent: table.LastColumnID, inherited: HistoryOf(base)}
}

// Match finds each column of a version in the space, or adds it. A column keeps its id unless that means another.
// It then gets the lowest that is free, since an id that no schema explains passes for that of a dropped column.
func (s *Space) Match(table *metadata.Table) Mapping {
	own := HistoryOf(table)
	trial, placeholder := Space{maps.Clone(s.known), s.spent, s.inherited}, absentIDs
	trial.match(own, func() int {
		placeholder++
		return placeholder
	})
	free := s.spent
	mapping := s.match(own, func() int {
		free++
		for trial.known[free] != nil || own[free] == nil && free <= table.LastColumnID {
			free++
		}
		return free
	})
	// The version's files may hold a column that it has dropped, and whose schemas have expired.
	for id := range s.known {
		if own[id] == nil && id <= table.LastColumnID && s.inherited[id] == nil {
			mapping[id] = id + absentIDs
		}
	}
	return mapping
}

func (s *Space) match(own History, newID func() int) Mapping {
	mapping, taken := Mapping{}, map[int]bool{}
	// A parent's id is lower than its fields', and a column's than that of a later one with its name.
	for _, id := range slices.Sorted(maps.Keys(own)) {
		forms := slices.Clone(own[id])
		for i := range forms {
			forms[i].ParentID = mapping.Of(forms[i].ParentID)
		}
		isOpen := func(other int) bool { return !taken[other] && Related(forms, s.known[other]) }
		// An earlier id that the version no longer explains may be that of a namesake which it dropped.
		isAtHand := func(other int) bool { return isOpen(other) && (own[other] != nil || other > id) }
		// A namesake that the space no longer explains must not take the place of the column that followed it.
		isForgotten := s.known[id] == nil && id <= s.spent
		mayStandIn := func(other int) bool {
			return isAtHand(other) && (!isForgotten || !Related(own[other], s.known[other]))
		}
		matched := id
		if !isOpen(id) {
			ids := slices.Sorted(maps.Keys(s.known))
			if at := slices.IndexFunc(ids, mayStandIn); at >= 0 {
				matched = ids[at]
			} else if s.known[id] != nil || id <= s.spent && !Related(own[id], s.inherited[id]) {
				matched = newID()
			}
		}
		if matched != id {
			mapping[id] = matched
		}
		taken[matched] = true
		for _, form := range forms {
			s.known.add(matched, form)
		}
	}
	return mapping
}

// Of returns the id that one of the version's own has in the space.
func (m Mapping) Of(id int) int { return cmp.Or(m[id], id) }

// absentIDs is added to an id to get one that no file has.
const absentIDs = 1 << 30

// Inverse leads from the ids of the space to the version's own, or to none of them.
func (m Mapping) Inverse() Mapping {
	inverse := Mapping{}
	for own := range m {
		inverse[own] = own + absentIDs
	}
	for own, other := range m {
		inverse[other] = own
	}
	return inverse
}

// Fields returns copies of fields with their ids translated.
func (m Mapping) Fields(fields []*datatype.Field) (translated []*datatype.Field) {
	for _, field := range fields {
		own, ownType := *field, *field.Type
		own.ID, own.Type, ownType.Fields = m.Of(field.ID), &ownType, m.Fields(field.Type.Fields)
		translated = append(translated, &own)
	}
	return translated
}

// Table returns a version with its definition translated. Its snapshots still name files that have its own ids.
func (m Mapping) Table(table *metadata.Table) *metadata.Table {
	if len(m) == 0 {
		return table
	}
	t := table.Clone()
	for _, id := range m {
		if id < absentIDs {
			t.LastColumnID = max(t.LastColumnID, id)
		}
	}
	for i, schema := range t.Schemas {
		own := *schema
		own.Fields, own.IdentifierFieldIDs = m.Fields(schema.Fields), slices.Clone(schema.IdentifierFieldIDs)
		for j, id := range own.IdentifierFieldIDs {
			own.IdentifierFieldIDs[j] = m.Of(id)
		}
		t.Schemas[i] = &own
	}
	for i, spec := range t.Specs {
		own := *spec
		own.Fields = slices.Clone(spec.Fields)
		for j, field := range own.Fields {
			own.Fields[j].SourceID = m.Of(field.SourceID)
		}
		t.Specs[i] = &own
	}
	for i, order := range t.SortOrders {
		own := *order
		own.Fields = slices.Clone(order.Fields)
		for j, field := range own.Fields {
			own.Fields[j].SourceID = m.Of(field.SourceID)
		}
		t.SortOrders[i] = &own
	}
	var names []*datatype.MappedField
	if json.Unmarshal([]byte(t.Properties[datatype.NameMappingProperty]), &names) == nil {
		m.translateNames(names)
		text, _ := json.Marshal(names) // ints and strings cannot fail
		t.Properties[datatype.NameMappingProperty] = string(text)
	}
	return t
}

func (m Mapping) translateNames(fields []*datatype.MappedField) {
	for _, field := range fields {
		if field != nil && field.ID != nil {
			field.ID = new(m.Of(*field.ID))
			m.translateNames(field.Fields)
		}
	}
}
