package tablemerge

import (
	"context"
	"strconv"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/rowdelta"
	"github.com/tarn-catalog/tarn/catalog/rows"
)

// A side's change is its rows less the base's. But what both sides have got since, as by a cherry-pick, belongs to the
// base: or one side's copy would meet the other's, and a row that the target has since deleted would come again.

// versions returns those whose rows make up the two changes.
func (r *rowMerge) versions() (versions []rowdelta.Version, _ error) {
	target := stored{table: r.Target}
	versions = []rowdelta.Version{
		target.version(r.target.current(), 0, 1),
		r.storedSource.version(r.source.current(), 1, 0),
		r.storedBase.version(r.base.current(), -1, -1),
	}
	r.shared = r.base.clone()
	if r.Mode == format.Undo {
		if r.isUndoneAlready() {
			versions[1] = r.storedBase.version(r.base.current(), 1, 0)
		}
		return versions, nil
	}
	r.shared.add(r.expiredFromBase())
	// A row merge may have settled a change otherwise than it was made, so it stands for that only as a last resort.
	weights := [2]map[int64]int{{}, {}}
	for _, byRows := range []bool{false, true} {
		r.findShared(r.source, r.target, byRows, weights[rows.Source])
		r.findShared(r.target, r.source, byRows, weights[rows.Target])
	}
	for side, own := range [2]*lineage{r.source, r.target} {
		for _, snapshot := range own.snapshots {
			if weight := weights[side][snapshot.ID]; weight != 0 {
				versions = append(versions, [2]stored{r.storedSource, target}[side].version(snapshot, -weight, -weight))
			}
		}
	}
	isPartly := !r.source.effective.without(r.shared.received).noneIn(r.target.effective)
	if len(versions) > rows.MaxVersions || isPartly && !r.hasKey() && r.byFiles != nil {
		return nil, r.partlyReceived()
	}
	return versions, nil
}

// expiredFromBase returns the changes of both sides that the base may have had in snapshots which it has expired.
// Taking one of those for a cherry-pick would count its rows twice.
func (m *tableMerge) expiredFromBase() record {
	if !m.base.truncated {
		return record{}
	}
	sourceOnly := m.source.received.without(m.target.received)
	doubtful := m.source.received.without(sourceOnly).without(m.base.received)
	for _, side := range []*lineage{m.source, m.target} {
		isPastBase := false
		for i, snapshot := range side.snapshots {
			own := side.records[i]
			isPastBase = isPastBase || !isFirst(snapshot) && m.base.holds(*snapshot.ParentID)
			isOriginal := own.origin == strconv.FormatInt(snapshot.ID, 10)
			if isOriginal && snapshot.TimestampMS > m.base.current().TimestampMS {
				delete(doubtful, own.origin)
			}
			if !isPastBase {
				continue
			}
			for change := range own.carried() {
				delete(doubtful, change)
			}
		}
	}
	return record{includes: doubtful, reverts: doubtful.without(m.source.effective).without(m.target.effective)}
}

// isUndoneAlready reports whether the target has had all of an undo from another snapshot.
func (m *tableMerge) isUndoneAlready() bool {
	return m.base.holds(m.source.head()) && hasHadUndo(m.target, recordBetween(m.base.ledger, m.source.ledger, ""))
}

func hasHadUndo(side *lineage, undo record) bool {
	return len(undo.includes) == 0 && len(undo.reverts)+len(undo.restores) > 0 && undo.reverts.allIn(side.received) &&
		undo.reverts.noneIn(side.effective) && undo.restores.allIn(side.effective)
}

// findShared adds to r.shared the snapshots of one side whose changes the other has too, and notes how much each
// snapshot's rows then count towards the base. A change that the target has undone is wanted again, as in Git.
func (r *rowMerge) findShared(own, other *lineage, byRows bool, weights map[int64]int) {
	for i, snapshot := range own.snapshots {
		if r.base.holds(snapshot.ID) || byRows != isRowMerge(snapshot, own.records[i]) || i == 0 && own.truncated {
			continue
		}
		change := own.records[i]
		isUndoneAlike := own == r.source && !r.shared.received[change.origin] &&
			hasHadUndo(r.target, change) && hasHadUndo(r.source, change)
		if byRows && !other.received[change.origin] && !isUndoneAlike {
			change.origin = "" // the other side has what it carries from elsewhere
		}
		carried := change.carried()
		standing := carried.without(change.reverts)
		isCopied := len(carried) > 0 && carried.noneIn(r.shared.received) &&
			standing.allIn(other.effective) && standing.allIn(r.target.effective)
		fits := change.reverts.without(change.includes).allIn(r.shared.effective) &&
			change.restores.noneIn(r.shared.effective)
		if !fits || !isCopied && !isUndoneAlike {
			continue
		}
		r.shared.add(change)
		weights[snapshot.ID]++
		if i > 0 {
			weights[own.snapshots[i-1].ID]--
		}
	}
}

// isRowMerge is false for one from which rows were quarantined, as that is work of its own.
func isRowMerge(snapshot *metadata.Snapshot, r record) bool {
	return snapshot.Summary[byRowsKey] != "" && r.action != actionQuarantine
}

// history is what a side's own snapshots since the base tell of it.
type history struct {
	rows.History
	onlyCompacted bool
	// replacements are the snapshots that say that they replace partitions, each after its parent.
	replacements [][2]*metadata.Snapshot
}

func (r *rowMerge) histories() [2]history {
	sides := [2]history{r.historyOf(r.source), r.historyOf(r.target)}
	switch r.Mode {
	case format.Undo:
		sides[rows.Source] = history{History: rows.History{MayReplace: true}}
	case format.CherryPick:
		// The target differs from the base also by what came before the commit on its own branch.
		sides[rows.Target].MayReplace = sides[rows.Target].MayReplace || r.byFiles != nil
		sides[rows.Target].onlyCompacted = false
	}
	return sides
}

func (r *rowMerge) historyOf(side *lineage) history {
	if !side.comparableTo(r.base) {
		return history{History: rows.History{MayReplace: true}}
	}
	h := history{onlyCompacted: true}
	known, overwrote := r.shared.received, false
	for i, snapshot := range side.snapshots {
		own := side.records[i]
		// A row merge of changes that the base has is no work of the side's own.
		isRepeat := isRowMerge(snapshot, own) && len(own.includes) > 0 && own.includes.allIn(known)
		if r.base.holds(snapshot.ID) || own.carried().allIn(known) || snapshot.Operation() == opReplace {
			continue
		}
		h.onlyCompacted = false
		if isRepeat || snapshot.Operation() == opAppend {
			continue
		}
		h.Rewrote, overwrote = true, overwrote || snapshot.Operation() != opDelete
		if snapshot.Summary["replace-partitions"] == "true" && i > 0 {
			h.replacements = append(h.replacements, [2]*metadata.Snapshot{side.snapshots[i-1], snapshot})
		}
	}
	h.OnlyAppended = !h.Rewrote
	// Where the files merge, only a statement that both removed and added rows is a reason to object.
	h.MayReplace = overwrote || h.Rewrote && r.byFiles != nil
	return h
}

func (h history) replacedPartitions(
	ctx context.Context, workspace *manifest.Workspace,
) (map[manifest.Partition]bool, error) {
	replaced := map[manifest.Partition]bool{}
	for _, pair := range h.replacements {
		delta, err := workspace.Compare(ctx, pair[0], pair[1])
		if err != nil {
			return nil, err
		}
		for _, file := range delta.Removed {
			replaced[file.Partition] = true
		}
	}
	return replaced, nil
}

// rowRecord returns the ledger's entry for a snapshot that brings all of the source's change.
func (r *rowMerge) rowRecord() record {
	base, source := r.base.ledger, r.source.ledger
	action, undone := actionRows, base.effective.with(r.shared.effective).without(source.effective)
	if r.Mode == format.Undo {
		action = actionRevert
	} else if !r.source.comparableTo(r.base) {
		undone = undone.without(base.received.without(source.received)) // the source has only expired those
	}
	return recordBetween(r.target.ledger, ledger{
		received:  r.target.received.with(source.received.without(base.received)),
		effective: r.target.effective.with(source.effective.without(base.effective)).without(undone),
	}, action)
}
