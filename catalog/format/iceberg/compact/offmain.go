package compact

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// fitOffMain is for a snapshot that is staged, or on one of the table's own branches. If it needs compacted files, it
// returns next with an undo beneath that snapshot, and otherwise nil.
func (r *rebase) fitOffMain(ctx context.Context, written *metadata.Snapshot) (*metadata.Table, error) {
	if written.ParentID == nil || r.next.Snapshot(*written.ParentID) == nil {
		return nil, nil
	}
	delta, err := r.workspace.Compare(ctx, r.next.Snapshot(*written.ParentID), written)
	if err != nil {
		return nil, err
	}
	// An undo and a replay work on a table's main, so that stands at the parent meanwhile.
	result := r.next.Clone()
	isWritten := func(s *metadata.Snapshot) bool { return s.ID == written.ID }
	result.Snapshots = slices.DeleteFunc(result.Snapshots, isWritten)
	result.Refs = map[string]metadata.Ref{metadata.MainBranch: {SnapshotID: *written.ParentID}}
	undone, err := r.undoFor(ctx, result, []*metadata.Snapshot{written}, []*manifest.Delta{delta})
	if undone == nil {
		return nil, err
	}
	if r.isStale || len(r.next.Snapshots) != len(r.head.Snapshots)+1 {
		return nil, r.errOvertaken("the same commit has other snapshots")
	}
	r.isCopying = true
	_, err = undone.addSnapshot(ctx, r.Now())
	undo := result.CurrentSnapshot()
	if err := cmp.Or(err, r.replay(ctx, result, written, delta)); err != nil {
		return nil, err
	}
	result.Refs = maps.Clone(r.next.Refs)
	// A staged change can be published only while its parent is current.
	if main := result.Refs[metadata.MainBranch]; main.SnapshotID == *written.ParentID && !hasRefTo(result, written) {
		main.SnapshotID = undo.ID
		result.Refs[metadata.MainBranch] = main
	}
	return result, nil
}

func hasRefTo(table *metadata.Table, snapshot *metadata.Snapshot) bool {
	for _, ref := range table.Refs {
		if ref.SnapshotID == snapshot.ID {
			return true
		}
	}
	return false
}
