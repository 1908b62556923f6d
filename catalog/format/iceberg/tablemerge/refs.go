package tablemerge

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/internal/threeway"
)

// refsOf returns a table's own branches and tags. Of its main branch only the retention is left,
// since where that points is a matter of rows.
func refsOf(table *metadata.Table) map[string]metadata.Ref {
	refs := maps.Collect(maps.All(table.Refs))
	main := refs[metadata.MainBranch]
	main.SnapshotID, main.Type = noSnapshot, "branch"
	refs[metadata.MainBranch] = main
	return refs
}

func (m *tableMerge) mergeRefs() error {
	refs, conflicts := threeway.MapFunc(refsOf(m.Base), refsOf(m.Source), refsOf(m.Target), metadata.Ref.Equal)
	if conflicts != nil {
		return m.bothChanged("its own branch or tag " + strings.Join(conflicts, ", "))
	}
	return m.setRefs(refs)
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
