package tablemerge

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// take makes the target's rows and definition those of the source. It never conflicts, and ignores the
// input's Base. It fails with manifest.ErrUnreadable if the source's own manifests are gone.
func (m *tableMerge) take(ctx context.Context) (*metadata.Table, error) {
	m.Base, m.note = nil, ""
	if err := checkReadable(ctx, m.workspace, m.Source); err != nil {
		return nil, err
	}
	m.result = m.Target.Clone()
	err := cmp.Or(m.checkFieldIDs(), m.importDefinitions())
	if err == nil && m.canMovePointer() && m.source.head() != m.target.head() {
		return m.Source, nil
	}
	if err == nil {
		err = asConflict(m.continueWithSource(ctx))
	}
	reason, isConflict := errors.AsType[Conflict](err)
	if !isConflict {
		return m.outcome(), err
	}
	m.workspace.Discard()
	m.result = m.Source.Clone()
	m.result.FormatVersion = max(m.Source.FormatVersion, m.Target.FormatVersion)
	m.raiseCounters(m.Target)
	m.note = "its Iceberg snapshots start afresh, so incremental readers have to as well, because " + string(reason)
	return m.result, nil
}

// continueWithSource reaches the source's state by one more snapshot, so that the target's stay.
func (m *tableMerge) continueWithSource(ctx context.Context) error {
	r, s := m.result, m.Source
	if !m.source.comparableTo(m.target) {
		return conflictf("snapshots that the two versions shared have expired")
	}
	r.FormatVersion = max(r.FormatVersion, s.FormatVersion)
	r.CurrentSchemaID = m.addSchema(s.CurrentSchema())
	r.DefaultSpecID, r.DefaultSortOrderID = s.DefaultSpecID, s.DefaultSortOrderID
	r.Location, r.Properties = s.Location, maps.Clone(s.Properties)
	m.raiseCounters(s)
	m.keepDroppedColumns()
	if m.source.head() != m.target.head() {
		if err := m.takeRows(ctx, m.addTakeInserts, nil); err != nil {
			return err
		}
	}
	return m.complete(ctx, refsOf(s))
}

// compareSides returns the manifests of the target and the source, and what leads from the one to the other.
func (m *tableMerge) compareSides(ctx context.Context) (ours, theirs manifest.List, delta *manifest.Delta, err error) {
	ours, err = m.workspace.List(ctx, m.target.current())
	if err == nil {
		theirs, err = m.workspace.List(ctx, m.source.current())
	}
	if err == nil {
		delta, err = m.workspace.Diff(ctx, ours, theirs)
	}
	return ours, theirs, delta, err
}

// takeRows writes a snapshot that has the source's files under the source's numbers, so that every
// delete applies as it does there. addInserts gets the added files, and the snapshot's summary starts from summary.
func (m *tableMerge) takeRows(
	ctx context.Context, addInserts func(context.Context, []*manifest.Entry) ([]*manifest.Entry, error),
	summary map[string]string,
) error {
	ours, theirs, delta, err := m.compareSides(ctx)
	if err != nil {
		return err
	}
	r := recordBetween(m.target.ledger, m.source.ledger, actionTake)
	undoesBatches := m.Mode == format.Undo &&
		!maps.Equal(m.Source.Markers(metadata.MainBranch), m.Target.Markers(metadata.MainBranch))
	if delta.IsEmpty() && len(r.includes) == 0 && !isRenumbered(delta) && !undoesBatches {
		return nil
	}
	ourChanges, theirChanges := m.target.effective, m.source.effective
	isUnrelated := len(ourChanges) > 0 && len(theirChanges) > 0 && theirChanges.noneIn(ourChanges)
	switch {
	case len(r.restores) == 0 && r.reverts.allIn(r.includes):
		r.action = actionCombine // nothing of the target's is set aside
	case isUnrelated && !m.continuesBase:
		r.action = actionReplace
	}
	staying := map[*manifest.Entry]*manifest.Entry{}
	for _, move := range delta.Moved {
		entry := *move.From
		entry.Sequence = move.To.Sequence
		if move.To.FirstRowID != manifest.NoRowID {
			entry.FirstRowID = move.To.FirstRowID
		}
		staying[move.To] = &entry
	}
	operation := operationOf(delta.Added, delta.Removed)
	if operation == opOverwrite && len(delta.Removed)+len(r.restores) == 0 && allData(delta.Added) {
		operation = opAppend
	}
	barrier, err := m.addTakeBarrier(ctx, ours, theirs, delta, operation)
	if err != nil {
		return err
	}
	var inserted []*manifest.Entry
	if operation != opAppend {
		inserted, err = addInserts(ctx, delta.Added)
		if err != nil {
			return err
		}
	}
	removed := slices.Concat(delta.Removed, barrier, inserted)
	draft := m.newDraft(metadata.MainBranch, m.nextSequence(), m.result.NextRowID)
	draft.otherSchemas = m.bringsOtherSchemas()
	maps.Copy(draft.Snapshot.Summary, summary)
	for _, own := range theirs.Without(ours) {
		err := draft.Rewrite(ctx, own, func(entry *manifest.Entry) (*manifest.Entry, manifest.Status) {
			if existing := staying[entry]; existing != nil {
				return existing, manifest.Existing
			}
			return entry, manifest.Added
		})
		if err != nil {
			return err
		}
	}
	if err := draft.Relist(ctx, removed, manifest.Deleted, nil); err != nil {
		return err
	}
	draft.Keep(ours.Without(ours.Without(theirs))...)
	return draft.finish(operation, r, delta.Added, removed)
}

func isRenumbered(delta *manifest.Delta) bool {
	return slices.ContainsFunc(delta.Moved, func(m manifest.Move) bool { return m.From.Sequence != m.To.Sequence })
}
