package tablemerge

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// A change to a table's rows is known by the id of the snapshot that first made it. The summaries of
// the snapshots that Tarn writes say which changes they carry and undo. That ledger travels with the
// table, and is why no row arrives twice. These keys are a stored format.
const (
	originKey = metadata.OriginKey
	actionKey = metadata.ActionKey
	// byRowsKey marks a snapshot that a row merge wrote. It may do other than the changes that it carries did.
	byRowsKey = "tarn.by-rows"
	// settledKey marks a row merge in which both sides had written a row alike, or a preference decided one.
	settledKey = "tarn.settled"
	// afterInsertsKey marks a snapshot whose parent has the rows that it inserts.
	afterInsertsKey = "tarn.after-inserts"
	// These hold comma-separated changes.
	includesKey = "tarn.includes"
	revertsKey  = "tarn.reverts"
	restoresKey = "tarn.restores"
	// appendsKey is no part of the ledger. It has the appends that some inserts come from, if those are known.
	appendsKey = "tarn.appends"
	runKey     = metadata.RunKey

	// engineOriginKey is what Iceberg's own cherry-pick writes.
	engineOriginKey = "source-snapshot-id"
)

const (
	actionCombine = metadata.ActionCombine
	actionTake    = metadata.ActionTake
	actionReplace = metadata.ActionReplace
	actionRevert  = "revert"
	// actionRows carries changes as a row merge has settled them, and so is one itself.
	actionRows = "rows"
	// actionQuarantine carries changes, without the rows that a check has set apart.
	actionQuarantine = "sift"
	// actionInserts appends rows for streaming readers, as a part of the next snapshot's change.
	actionInserts = "inserts"
	// These change no row. One sets a streaming writer's marker, and one fails writers that started before an undo.
	actionMarker  = metadata.ActionMarker
	actionBarrier = "fence"
)

type changes map[string]bool

func parseChanges(text string) changes {
	if text == "" {
		return nil
	}
	return setOf(strings.Split(text, ","))
}

func (c changes) String() string { return strings.Join(slices.Sorted(maps.Keys(c)), ",") }

func (c changes) without(other changes) changes {
	rest := maps.Clone(c)
	maps.DeleteFunc(rest, func(id string, _ bool) bool { return other[id] })
	return rest
}

func (c changes) with(other changes) changes {
	both := maps.Collect(maps.All(c))
	maps.Copy(both, other)
	return both
}

func (c changes) countIn(other changes) (count int) {
	for id := range c {
		if other[id] {
			count++
		}
	}
	return count
}

func (c changes) allIn(other changes) bool  { return c.countIn(other) == len(c) }
func (c changes) noneIn(other changes) bool { return c.countIn(other) == 0 }

// record is one snapshot's entry in the ledger.
type record struct {
	// origin is empty for a combination, and for a new change until its snapshot has an id.
	origin, action              string
	includes, reverts, restores changes
	isRun                       bool
}

func recordOf(snapshot *metadata.Snapshot) record {
	summary := snapshot.Summary
	r := record{
		origin: summary[originKey], action: summary[actionKey], includes: parseChanges(summary[includesKey]),
		reverts: parseChanges(summary[revertsKey]), restores: parseChanges(summary[restoresKey]),
		isRun: summary[runKey] != "",
	}
	if snapshot.IsCompaction() { // to a merge it is like an engine's
		r.action = ""
	}
	if r.origin == "" && r.action != actionCombine && r.action != actionMarker && r.action != actionBarrier {
		r.origin = cmp.Or(summary[engineOriginKey], strconv.FormatInt(snapshot.ID, 10))
	}
	return r
}

func (r record) writeTo(summary map[string]string) {
	entries := map[string]string{
		originKey: r.origin, actionKey: r.action,
		includesKey: r.includes.String(), revertsKey: r.reverts.String(), restoresKey: r.restores.String(),
	}
	maps.DeleteFunc(entries, func(_, value string) bool { return value == "" })
	maps.Copy(summary, entries)
	if r.isRun {
		summary[runKey] = "true"
	}
}

// carried returns the changes that a table has received once it has this snapshot.
func (r record) carried() changes {
	if r.origin == "" {
		return r.includes
	}
	return r.includes.with(changes{r.origin: true})
}

// brought returns the other changes that this snapshot puts into effect.
func (r record) brought() changes { return r.includes.with(r.restores).without(r.reverts) }

// onlyRepeats reports whether a snapshot took a version that has nothing but another ledger's changes.
func (r record) onlyRepeats(other ledger) bool {
	return (r.action == actionTake || r.action == actionReplace) && len(r.includes) > 0 &&
		r.brought().allIn(other.effective) && r.reverts.noneIn(other.effective)
}

// ledger sums up the records of a lineage.
type ledger struct {
	// received only grows. effective is the part of it that has not been undone.
	received, effective changes
}

func (l ledger) clone() ledger { return ledger{maps.Clone(l.received), maps.Clone(l.effective)} }

func (l ledger) add(r record) {
	if r.origin != "" {
		l.received[r.origin], l.effective[r.origin] = true, true
	}
	for _, brought := range []changes{r.includes, r.restores} {
		maps.Copy(l.received, brought)
		maps.Copy(l.effective, brought)
	}
	for id := range r.reverts {
		delete(l.effective, id)
	}
}

// recordBetween returns the record of a snapshot that takes a table from one ledger's rows to another's.
func recordBetween(from, to ledger, action string) record {
	includes := to.received.without(from.received)
	return record{
		action: action, includes: includes,
		reverts:  from.effective.with(includes).without(to.effective),
		restores: to.effective.without(from.effective).without(includes),
	}
}

// UndoSnapshots returns the ids of a table's snapshots that may have brought data files back.
func UndoSnapshots(table *metadata.Table) map[int64]bool {
	ids := map[int64]bool{}
	for _, snapshot := range table.Snapshots {
		if snapshot.Summary[revertsKey] != "" || snapshot.Summary[restoresKey] != "" {
			ids[snapshot.ID] = true
		}
	}
	return ids
}

// discardsFrom reports whether source, which took kept in place of lost, thereby undid changes that target has.
func discardsFrom(target, source, kept, lost *metadata.Table) bool {
	known := snapshotsOf(target, source, kept, lost)
	theirs := lineageOf(source, known)
	discarded := lineageOf(lost, known).effective.without(lineageOf(kept, known).effective)
	ours := lineageOf(target, known)
	for i, snapshot := range ours.snapshots {
		if snapshot.Operation() == opReplace {
			delete(discarded, ours.records[i].origin) // no row is lost with a compaction
		}
	}
	for change := range ours.effective {
		if discarded[change] && theirs.received[change] && !theirs.effective[change] {
			return true
		}
	}
	return false
}

// quarantinedFrom reports whether source has quarantined rows of changes that target still has whole.
func quarantinedFrom(target, source *metadata.Table) bool {
	known := snapshotsOf(target, source)
	ours, theirs := lineageOf(target, known), lineageOf(source, known)
	return slices.ContainsFunc(theirs.records, func(r record) bool {
		isNew := theirs.effective[r.origin] && !ours.received[r.origin]
		return r.action == actionQuarantine && isNew && !r.includes.noneIn(ours.effective)
	})
}
