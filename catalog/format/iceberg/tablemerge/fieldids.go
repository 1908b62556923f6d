package tablemerge

import (
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/fieldids"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/rowdelta"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// stored is a version of a table as its metadata file has it, with what leads from its field ids to the target's.
type stored struct {
	table *metadata.Table
	ids   fieldids.Mapping
}

// version returns one of its snapshots, with how much its rows count towards each side's change.
func (s stored) version(snapshot *metadata.Snapshot, source, target int) rowdelta.Version {
	return rowdelta.Version{Table: s.table, IDs: s.ids, Snapshot: snapshot, Weights: [2]int{source, target}}
}

// alignFieldIDs gives the columns of Source and Base the ids that they have, or will get, on the target. Data files
// know a column only by its id, so those that hold such a column then have to be written again.
func (m *tableMerge) alignFieldIDs() {
	ancestor := m.Base
	if m.Mode == format.CherryPick {
		ancestor = nil
	}
	space := fieldids.NewSpace(m.Target, ancestor)
	m.storedSource = stored{m.Source, space.Match(m.Source)}
	m.storedBase = stored{m.Base, space.Match(m.Base)}
	m.Source, m.Base = m.storedSource.ids.Table(m.Source), m.storedBase.ids.Table(m.Base)
}

func (m *tableMerge) isRenumbered() bool { return len(m.storedSource.ids)+len(m.storedBase.ids) > 0 }

// checkNamesakes refuses to take a column of the base for the target's of that name, if the target may as well have
// dropped it, added another and expired the schemas that would tell.
func (m *tableMerge) checkNamesakes() error {
	isAfterGap := func(schema *metadata.Schema) bool { return schema.ID >= len(m.Target.Schemas) }
	if !slices.ContainsFunc(m.Target.Schemas, isAfterGap) {
		return nil
	}
	known := fieldids.HistoryOf(m.Target)
	for _, column := range m.storedBase.table.CurrentSchema().Columns() {
		id := column.Field.ID
		if known[id] == nil && known[m.storedBase.ids.Of(id)] != nil && id <= m.Target.LastColumnID {
			return m.sidesConflict("%s and %s may mean different columns by %s, and the schemas that would tell "+
				"have expired", column.Path)
		}
	}
	return nil
}

func columnsByID(schema *metadata.Schema) map[int]*datatype.Column {
	columns := map[int]*datatype.Column{}
	for _, column := range schema.Columns() {
		columns[column.Field.ID] = &column
	}
	return columns
}

func currentColumns(table *metadata.Table) map[int]*datatype.Column {
	return columnsByID(table.CurrentSchema())
}

// checkFieldIDs is for a take, whose files stay as they are: the target's snapshots would show one column's values
// in another.
func (m *tableMerge) checkFieldIDs() error {
	source, target := fieldids.HistoryOf(m.Source), fieldids.HistoryOf(m.Target)
	for _, id := range slices.Sorted(maps.Keys(source)) {
		if target[id] != nil && !fieldids.Related(source[id], target[id]) {
			theirs, ours := source[id][0], target[id][0]
			return conflictf("%s gave the field id %d to the column %s %s, and %s gave it to %s %s",
				m.SourceName, id, theirs.Path, theirs.Field.Type, m.TargetName, ours.Path, ours.Field.Type)
		}
	}
	return nil
}

// bringsOtherSchemas reports whether the result's schemas fail to describe all the source's files.
func (m *tableMerge) bringsOtherSchemas() bool {
	return m.Source.MayLackSchemas() || hasExpired(m.Source) && !hasExpired(m.Target) ||
		slices.ContainsFunc(m.Source.Schemas, func(schema *metadata.Schema) bool {
			describes := func(own *metadata.Schema) bool { return schema.ChangeBeyondAppending(own) == "" }
			return !slices.ContainsFunc(m.result.Schemas, describes)
		})
}
