package tablemerge

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// An undo or a take can change which deletes apply to a data file that stays. A compaction or an update that
// has already read the file would then commit the rows as they were. Iceberg's validation does not look for
// deletes that went, or that came under an old sequence number. So a barrier comes first: a snapshot with the
// same rows, which has what that validation does look for.
//
//   - An empty file of position deletes in each partition concerned fails whatever replaces data files there.
//   - A data file that loses position deletes is listed as deleted and added. That fails a delete which would
//     carry the earlier positions over into its own file.
//
// The snapshot after the barrier starts from the manifests before it, and drops the empty files.
// Its summary calls a barrier a fence.

// addBarrier precedes a snapshot that adds and removes some files. It returns the empty files, or nothing if
// no writer could be misled. current is the result's list.
func (m *tableMerge) addBarrier(
	ctx context.Context, current manifest.List, added, removed []*manifest.Entry,
) ([]*manifest.Entry, error) {
	var affected, relisted []*manifest.Entry
	// A file that comes back may have had other deletes when a writer read it.
	if hasHadDeletes(m.result) {
		affected = slices.DeleteFunc(slices.Clone(added), isDelete)
	}
	coming, going := manifest.IndexOf(m.result, isDelete, added), manifest.IndexOf(m.result, isDelete, removed)
	var data []*manifest.Entry
	if len(coming.All)+len(going.All) > 0 {
		var err error
		data, err = m.workspace.Entries(ctx, current.Without(current.Deletes()))
		if err != nil {
			return nil, err
		}
	}
	leaving := setOf(removed)
	for _, file := range data {
		lost := going.Applying(file)
		if leaving[file] || len(lost)+len(coming.Reaching(file)) == 0 {
			continue
		}
		affected = append(affected, file)
		if slices.ContainsFunc(lost, isPositionDelete) {
			relisted = append(relisted, file)
		}
	}
	if len(affected) == 0 {
		return nil, nil
	}
	draft := m.newDraft(metadata.MainBranch, m.nextSequence(), m.result.NextRowID)
	empty, err := draft.AddEmptyDeletes(ctx, m.result, affected)
	if err != nil {
		return nil, err
	}
	if err := draft.Relist(ctx, relisted, manifest.Added, nil); err != nil {
		return nil, err
	}
	if err := draft.keepAllBut(ctx, current, relisted); err != nil {
		return nil, err
	}
	return empty, draft.finish(opOverwrite, record{action: actionBarrier}, slices.Concat(empty, relisted), relisted)
}

func hasHadDeletes(table *metadata.Table) bool {
	return slices.ContainsFunc(table.Snapshots, func(s *metadata.Snapshot) bool {
		return s.Summary["added-delete-files"] != "" || cmp.Or(s.Summary["total-delete-files"], "0") != "0"
	})
}

func isPositionDelete(file *manifest.Entry) bool { return file.Content == manifest.PositionDeletes }

// addReplayBarrier adds the barrier for a replayed change. An engine's own snapshot needs none, as its copy is what
// writers expect of each other. Nor do position deletes that come back, which get a new sequence number.
func (r *replayer) addReplayBarrier(ctx context.Context, c *change) ([]*manifest.Entry, error) {
	if c.single && c.action == "" || c.operation == opReplace || c.onlyAppends() {
		return nil, nil
	}
	return r.addBarrier(ctx, c.current, slices.DeleteFunc(slices.Clone(c.added), isPositionDelete), c.located)
}

// addTakeBarrier adds the barrier for a take, which gives files the source's sequence numbers. With those, any
// of its equality deletes may apply to other files than before.
func (m *tableMerge) addTakeBarrier(
	ctx context.Context, ours, theirs manifest.List, delta *manifest.Delta, operation string,
) ([]*manifest.Entry, error) {
	var added []*manifest.Entry
	if operation != opAppend {
		added = delta.Added
	}
	if isRenumbered(delta) {
		deletes, err := m.workspace.Entries(ctx, theirs.Deletes())
		if err != nil {
			return nil, err
		}
		added = slices.Concat(added, slices.DeleteFunc(deletes, isPositionDelete))
	}
	return m.addBarrier(ctx, ours, added, delta.Removed)
}
