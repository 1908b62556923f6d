package tablemerge

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// checkUndonePicks refuses a source that has cherry-picked a change of the target's and undone it. That undo holds on
// the source's branch, and merging it would take the work from the branch that did it.
func (m *tableMerge) checkUndonePicks(ctx context.Context) error {
	if m.Mode != format.Merge || m.MakesBase {
		return nil
	}
	undone := m.source.received.without(m.source.effective).without(m.base.received)
	isDiscarded := func(snapshot *metadata.Snapshot) bool {
		change := strconv.FormatInt(snapshot.ID, 10)
		return undone[change] && m.target.effective[change] && snapshot.Operation() != opReplace
	}
	at := slices.IndexFunc(m.target.snapshots, isDiscarded)
	if at < 0 {
		return nil
	}
	// A pick can share the very snapshot, so only the commits tell which side made it.
	if hasPicked, err := m.HasPickedFromTarget(ctx); !hasPicked || err != nil {
		return err
	}
	return hinted{
		error: m.sidesConflict("%s has undone its copy of a change that %s made (snapshot %d), "+
			"and this would discard that change there too", m.target.snapshots[at].ID),
		hint: fmt.Sprintf("To keep the change, cherry-pick it onto %s again. To discard it, revert it on %s too.",
			m.SourceName, m.TargetName),
	}
}
