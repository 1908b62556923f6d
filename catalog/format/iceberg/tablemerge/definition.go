package tablemerge

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/fieldids"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/internal/threeway"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// sameDefinition compares all but the rows and the history of two versions.
func sameDefinition(a, b *metadata.Table) bool {
	return a.FormatVersion == b.FormatVersion && a.Location == b.Location && maps.Equal(a.Properties, b.Properties) &&
		a.CurrentSchema().Same(b.CurrentSchema()) && a.DefaultSpec().Same(b.DefaultSpec()) &&
		defaultOrder(a).Same(defaultOrder(b)) && maps.EqualFunc(refsOf(a), refsOf(b), metadata.Ref.Equal)
}

func defaultOrder(table *metadata.Table) *metadata.SortOrder {
	return table.SortOrder(table.DefaultSortOrderID)
}

// mergeDefinition merges the result's schema, partitioning, sort order, location and properties.
func (m *tableMerge) mergeDefinition() error {
	b, s, t := m.Base, m.Source, m.Target
	if s.FormatVersion > b.FormatVersion {
		m.result.FormatVersion = max(s.FormatVersion, t.FormatVersion)
	}
	if err := m.importDefinitions(); err != nil {
		return err
	}
	schema, err := m.mergeSchemas()
	if err != nil {
		return err
	}
	m.result.CurrentSchemaID = m.addSchema(schema)
	m.result.LastColumnID = max(m.result.LastColumnID, schema.HighestFieldID())
	if m.Mode == format.Merge {
		m.keepDroppedColumns()
	}

	spec, ok := threeway.PickFunc(b.DefaultSpec(), s.DefaultSpec(), t.DefaultSpec(), (*metadata.Spec).Same)
	if !ok {
		return m.bothChanged("its partitioning")
	}
	order, ok := threeway.PickFunc(defaultOrder(b), defaultOrder(s), defaultOrder(t), (*metadata.SortOrder).Same)
	if !ok {
		return m.bothChanged("its sort order")
	}
	m.result.DefaultSpecID, m.result.DefaultSortOrderID = spec.ID, order.ID
	m.result.Location, ok = threeway.Pick(b.Location, s.Location, t.Location)
	if !ok {
		return m.bothChanged("its location")
	}
	return m.mergeProperties()
}

func (m *tableMerge) mergeProperties() error {
	b, s, t := m.Base.Properties, m.Source.Properties, m.Target.Properties
	merged, conflicts := threeway.Map(b, s, t)
	// The target's files may need its name mapping, whatever the source did to it.
	const key = datatype.NameMappingProperty
	if s[key] != b[key] && (t[key] != b[key] || m.target.head() != m.base.head()) {
		if united, ok := uniteNameMappings(s[key], t[key]); ok && united != "" {
			merged[key] = united
			conflicts = slices.DeleteFunc(conflicts, func(other string) bool { return other == key })
		} else if !ok && !slices.Contains(conflicts, key) {
			conflicts = append(conflicts, key)
		}
	}
	if len(conflicts) > 0 {
		return m.bothChanged("the property " + strings.Join(conflicts, ", "))
	}
	m.result.Properties = merged
	return nil
}

func (m *tableMerge) bothChanged(what string) error {
	return m.sidesConflict("%s and %s change %s in different ways", what)
}

// importDefinitions gives the result the source's partition specs and sort orders, which its files
// name by id. It refuses any such id that means one thing on one side and another on the other.
func (m *tableMerge) importDefinitions() error {
	// Columns that a cherry-pick leaves behind can still arrive later, under their own ids.
	if m.Mode != format.CherryPick || m.Base == nil || m.Source.LastColumnID > m.Base.LastColumnID {
		m.result.LastColumnID = max(m.Target.LastColumnID, m.Source.LastColumnID)
	}
	m.result.LastPartitionID = max(m.Target.LastPartitionID, m.Source.LastPartitionID)
	for _, spec := range m.Source.Specs {
		own := m.Target.Spec(spec.ID)
		if own != nil && !own.Same(spec) || own == nil && reusesFieldID(spec, m.Target.Specs) {
			return m.bothChanged("its partitioning")
		}
		if own == nil {
			m.result.Specs = append(m.result.Specs, spec)
		}
	}
	for _, order := range m.Source.SortOrders {
		own := m.Target.SortOrder(order.ID)
		if own != nil && !own.Same(order) {
			return m.bothChanged("its sort order")
		}
		if own == nil {
			m.result.SortOrders = append(m.result.SortOrders, order)
		}
	}
	return nil
}

func reusesFieldID(spec *metadata.Spec, others []*metadata.Spec) bool {
	return slices.ContainsFunc(others, func(other *metadata.Spec) bool {
		return slices.ContainsFunc(spec.Fields, func(field metadata.PartitionField) bool {
			return slices.ContainsFunc(other.Fields, field.Clashes)
		})
	})
}

// partitionFieldWithoutColumn names a field of any spec whose column the result lacks, although each side
// that has the spec has the column. Many engines cannot read such a table.
func (m *tableMerge) partitionFieldWithoutColumn() string {
	result, source, target := currentColumns(m.result), currentColumns(m.Source), currentColumns(m.Target)
	for _, spec := range m.result.Specs {
		for _, field := range spec.Fields {
			id := field.SourceID
			if result[id] == nil && (m.Source.Spec(spec.ID) == nil || source[id] != nil) &&
				(m.Target.Spec(spec.ID) == nil || target[id] != nil) {
				return field.Name
			}
		}
	}
	return ""
}

// keepDroppedColumns gives the result a schema for each column that came and went on the source. Files
// still hold it: equality deletes need its type, and its id must never show as another column.
func (m *tableMerge) keepDroppedColumns() {
	known, inherited := fieldids.HistoryOf(m.result), fieldids.HistoryOf(m.Base)
	for _, schema := range m.Source.Schemas {
		for _, column := range schema.Columns() {
			if id := column.Field.ID; known[id] == nil && inherited[id] == nil {
				m.addSchema(schema)
				known = fieldids.HistoryOf(m.result)
			}
		}
	}
}

// addSchema returns the id that a schema has in the result, after adding it if need be.
func (m *tableMerge) addSchema(schema *metadata.Schema) (id int) {
	if m.result.CurrentSchema().Same(schema) {
		return m.result.CurrentSchemaID
	}
	m.result.Schemas, id = metadata.WithSchema(m.result.Schemas, schema)
	return id
}

// refsOf returns a table's own branches and tags. Of its main branch only the retention is left,
// since where that points is a matter of rows.
func refsOf(table *metadata.Table) map[string]metadata.Ref {
	refs := maps.Collect(maps.All(table.Refs))
	main := refs[metadata.MainBranch]
	main.SnapshotID, main.Type = noSnapshot, "branch"
	refs[metadata.MainBranch] = main
	return refs
}

// setRefs gives the result refs in the form that refsOf returns. One of the source's goes on naming
// the source's own snapshot, not its replayed copy, which has other rows too.
func (m *tableMerge) setRefs(refs map[string]metadata.Ref) error {
	main := refs[metadata.MainBranch]
	delete(refs, metadata.MainBranch)
	present, theirs := snapshotsOf(m.result), snapshotsOf(m.Source)
	var brought []*metadata.Snapshot
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		id := new(refs[name].SnapshotID)
		for id != nil && present[*id] == nil && theirs[*id] != nil {
			snapshot := *theirs[*id]
			if snapshot.KeyID != "" {
				return conflictf("its own branch or tag %s names an encrypted snapshot", name)
			}
			if snapshot.SchemaID != nil && m.Source.Schema(*snapshot.SchemaID) != nil {
				snapshot.SchemaID = new(m.addSchema(m.Source.Schema(*snapshot.SchemaID)))
			}
			present[*id] = &snapshot
			brought = append(brought, &snapshot)
			id = snapshot.ParentID
		}
	}
	if len(brought) > 0 {
		slices.SortFunc(brought, func(a, b *metadata.Snapshot) int {
			return cmp.Compare(a.SequenceNumber, b.SequenceNumber)
		})
		m.result.Snapshots = append(m.result.Snapshots, brought...)
		m.raiseCounters(m.Source)
	}
	if current := m.result.CurrentSnapshot(); current != nil {
		main.SnapshotID = current.ID
		refs[metadata.MainBranch] = main
	}
	m.result.Refs = refs
	return nil
}

// raiseCounters keeps the result from giving out any id that another version has given out.
func (m *tableMerge) raiseCounters(other *metadata.Table) {
	m.result.LastColumnID = max(m.result.LastColumnID, other.LastColumnID)
	m.result.LastPartitionID = max(m.result.LastPartitionID, other.LastPartitionID)
	m.result.LastSequenceNumber = max(m.result.LastSequenceNumber, other.LastSequenceNumber)
	m.result.NextRowID = max(m.result.NextRowID, other.NextRowID)
}

// uniteNameMappings returns a mapping that has every name of both, since either side may have files
// that need its own. It reports false if a name would have two meanings.
func uniteNameMappings(source, target string) (string, bool) {
	if source == "" || source == target {
		return target, true
	}
	if target == "" {
		return source, true
	}
	var theirs, ours []*datatype.MappedField
	if json.Unmarshal([]byte(source), &theirs) != nil || json.Unmarshal([]byte(target), &ours) != nil {
		return "", false
	}
	before, _ := json.Marshal(ours) // ints and strings cannot fail
	united, ok := uniteFields(theirs, ours)
	after, _ := json.Marshal(united)
	if string(after) == string(before) {
		return target, ok
	}
	return string(after), ok
}

func uniteFields(theirs, ours []*datatype.MappedField) ([]*datatype.MappedField, bool) {
	if slices.Contains(theirs, nil) || slices.Contains(ours, nil) {
		return nil, false
	}
	for _, field := range theirs {
		index := slices.IndexFunc(ours, func(own *datatype.MappedField) bool {
			return own.ID != nil && field.ID != nil && *own.ID == *field.ID ||
				own.ID == field.ID && slices.Equal(own.Names, field.Names)
		})
		if index < 0 {
			ours = append(ours, field)
			continue
		}
		own := ours[index]
		for _, name := range field.Names {
			if !slices.Contains(own.Names, name) {
				own.Names = append(own.Names, name)
			}
		}
		var ok bool
		own.Fields, ok = uniteFields(field.Fields, own.Fields)
		if !ok {
			return nil, false
		}
	}
	seen := map[string]*datatype.MappedField{}
	for _, field := range ours {
		for _, name := range field.Names {
			if other := seen[name]; other != nil && other != field {
				return nil, false
			}
			seen[name] = field
		}
	}
	return ours, true
}
