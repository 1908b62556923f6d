package tablemerge

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
)

// findDangling sets c.dangling. Java drops the delete files that are older than all data files in
// passing, in whatever partition, so dropping one is no sign that rows there changed.
func (r *replayer) findDangling(ctx context.Context, c *change) error {
	if c.action != "" || c.onlyAppends() {
		return nil
	}
	suspects := slices.Concat(droppedAlone(c.removed, c.added), droppedAlone(c.drift.Removed, c.drift.Added))
	if len(suspects) == 0 {
		return nil
	}
	before, err := r.workspace.List(ctx, c.before)
	if err != nil {
		return err
	}
	oldEnough := slices.DeleteFunc(slices.Clone(before), func(m *manifest.Manifest) bool {
		mayApply := func(file *manifest.Entry) bool { return m.MinSequence <= file.Sequence }
		return m.HoldsDeletes() || !slices.ContainsFunc(suspects, mayApply)
	})
	entries, err := r.workspace.Entries(ctx, oldEnough)
	if err != nil {
		return err
	}
	data := manifest.IndexOf(r.result, isData, entries)
	c.dangling = setOf(slices.DeleteFunc(suspects, func(file *manifest.Entry) bool {
		return appliesToAny(data, file, file.Sequence)
	}))
	droppedByTarget := setOf(c.drift.Removed)
	c.removed = slices.DeleteFunc(c.removed, func(file *manifest.Entry) bool {
		return c.dangling[file] && droppedByTarget[file]
	})
	return nil
}

// droppedAlone returns the delete files that leave a partition in which no data file leaves and no
// delete file arrives. The rest are part of a change there, and not worth reading the table for.
func droppedAlone(removed, added []*manifest.Entry) []*manifest.Entry {
	busy := map[manifest.Partition]bool{}
	for _, file := range removed {
		busy[file.Partition] = busy[file.Partition] || isData(file)
	}
	for _, file := range added {
		busy[file.Partition] = busy[file.Partition] || isDelete(file)
	}
	return slices.DeleteFunc(slices.Clone(removed), func(file *manifest.Entry) bool { return busy[file.Partition] })
}
