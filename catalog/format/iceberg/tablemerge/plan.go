package tablemerge

import (
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

const (
	opAppend    = "append"
	opReplace   = "replace"
	opOverwrite = "overwrite"
	opDelete    = "delete"
)

// step is one change to the rows: whatever leads from before to after. Either may be nil.
type step struct {
	before, after *metadata.Snapshot
	record
	// operation is empty where it follows from the files.
	operation string
	// single means that after is a child of before, so that its summary and numbers are this step's.
	single bool
	// follows means that the source's files did not change between the step before this one and this one.
	follows bool
	// parts are the steps that a run stands for.
	parts []step
}

// plan returns the steps that bring the source's changes to the rows into the target.
func (m *tableMerge) plan() ([]step, error) {
	if m.source.head() == m.base.head() {
		return nil, nil
	}
	if m.Mode == format.Undo {
		return []step{m.wholeStep(actionRevert, m.base, m.source)}, nil
	}
	var steps []step
	var reached *metadata.Snapshot // the latest that has the files which the last step left
	for i, r := range m.source.records {
		snapshot := m.source.snapshots[i]
		if m.base.holds(snapshot.ID) {
			continue
		}
		if r.action == actionMarker && i > 0 && reached == m.source.snapshots[i-1] {
			reached = snapshot
		}
		carried := r.carried()
		switch {
		case carried.allIn(m.base.received):
			continue
		case !carried.noneIn(m.base.received),
			!carried.noneIn(m.target.received) && !carried.allIn(m.target.received):
			return m.planWhole()
		case carried.allIn(m.target.received):
			// The target got this elsewhere. If it then undid it, it is wanted again, as in Git.
			missing := carried.without(m.target.effective)
			if missing.noneIn(m.source.effective) {
				m.addNote(m.TargetName + " already had some of these changes, and does not get them twice")
				continue
			}
			if len(missing) != len(carried) || !carried.allIn(m.source.effective) {
				return nil, m.partlyReceived()
			}
			r = record{action: r.action, reverts: r.reverts, restores: r.restores.with(carried)}
			if r.action == actionCombine {
				r.action = ""
			}
		}
		next := step{after: snapshot, record: r, operation: snapshot.Operation(), single: true}
		if i > 0 {
			next.before = m.source.snapshots[i-1]
		} else if m.source.truncated {
			return nil, conflictf("the snapshot before %d has expired, so what %s changed there is unknown",
				snapshot.ID, m.SourceName)
		}
		next.follows, reached = next.before == reached, snapshot
		steps = append(steps, next)
	}
	return steps, nil
}

// planWhole brings the source's changes in one step, for when its snapshots mix old ones with new.
func (m *tableMerge) planWhole() ([]step, error) {
	whole := m.wholeStep(actionCombine, m.source, m.base)
	if !whole.includes.noneIn(m.target.received) {
		return nil, m.partlyReceived()
	}
	return []step{whole}, nil
}

func (m *tableMerge) partlyReceived() error {
	return m.sidesConflict(
		"%[2]s has some of the changes of %[1]s already, and they cannot be told apart from the rest")
}

// wholeStep is the step from the base straight to the source. If all that later has and earlier lacks
// are appends, or all compactions, so is the step.
func (m *tableMerge) wholeStep(action string, later, earlier *lineage) step {
	whole := step{
		before: m.Base.CurrentSnapshot(), after: m.Source.CurrentSnapshot(),
		record: recordBetween(m.base.ledger, m.source.ledger, action),
	}
	var operations []string
	for i, snapshot := range later.snapshots {
		r := later.records[i]
		switch {
		case earlier.holds(snapshot.ID) || r.carried().allIn(earlier.received):
		case action == actionCombine && r.onlyRepeats(earlier.ledger):
		case action == actionCombine && r.action == actionQuarantine:
			operations = append(operations, opOverwrite) // it takes rows from a side that has the appends whole
		case action == actionCombine && len(r.includes) > 0 && !r.isRun && m.Source.FormatVersion >= 3:
			operations = append(operations, opOverwrite) // even if it only adds files, they may store row ids
		default:
			operations = append(operations, snapshot.Operation())
		}
	}
	operations = slices.Compact(operations)
	if len(operations) == 1 && (operations[0] == opReplace || operations[0] == opAppend && action == actionCombine) {
		whole.operation = operations[0]
	}
	return whole
}
