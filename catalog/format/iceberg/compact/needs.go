package compact

import (
	"context"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows"
)

// needs are what a writer's snapshots take for granted about the table's files.
type needs struct {
	// files must be live: the writer removes them, or deletes from them. Each has its partition.
	files map[manifest.FileID]manifest.Partition
	// vectors are the data files whose deletion vectors it replaces, and removed the files that it knows to remove.
	vectors map[string]bool
	removed map[manifest.FileID]bool
}

func (r *rebase) needsOf(ctx context.Context, written []*metadata.Snapshot, deltas []*manifest.Delta) (needs, error) {
	var added, removed []*manifest.Entry
	for i, delta := range deltas {
		if !isRewrite(written[i]) { // whose position deletes only repeat earlier ones
			added, removed = append(added, delta.Added...), append(removed, delta.Removed...)
		}
	}
	n := needs{
		files: map[manifest.FileID]manifest.Partition{}, vectors: vectorTargets(added),
		removed: manifest.IDsOf(removed),
	}
	for _, entry := range removed {
		if entry.IsData() {
			n.files[entry.FileID] = entry.Partition
		}
	}
	reader := rows.NewReader(ctx, r.guard.ForReading())
	defer reader.Close()
	for _, deletes := range filter(added, isPositionDelete) {
		paths, err := r.targetsOf(ctx, reader, deletes)
		if err != nil {
			return needs{}, err
		}
		for _, path := range paths {
			n.files[manifest.FileID{Path: path}] = deletes.Partition
		}
	}
	for _, delta := range deltas {
		for _, entry := range delta.Added {
			delete(n.files, entry.FileID)
		}
	}
	return n, nil
}

// targetsOf returns the data files that some position deletes name.
func (r *rebase) targetsOf(ctx context.Context, reader *rows.Reader, deletes *manifest.Entry) ([]string, error) {
	if deletes.Referenced != "" {
		return []string{deletes.Referenced}, nil
	}
	// Tarn compacts no table that is set to ORC, so this writer has started since.
	if deletes.Rows == 0 || !deletes.Format.IsReadable() && r.head.ORCProperty() != "" {
		return nil, nil
	}
	if !deletes.Format.IsReadable() {
		return nil, catalog.Invalidf("Cannot commit to %s: Tarn has compacted it, and cannot tell which files these "+
			"%s deletes are for. Write them as Parquet, or set write.delete.format.default=orc, which ends compaction",
			r.name, deletes.Format)
	}
	file, err := datafile.DescribeDeletes(r.next, deletes)
	if err != nil {
		return nil, err
	}
	return reader.DeletedFrom(ctx, file)
}

// checkOlderFiles refuses an engine's own compaction if its files, which keep an earlier sequence number, count on
// equality deletes that Tarn has folded into their inputs' position deletes since.
func (r *rebase) checkOlderFiles(ctx context.Context, written *metadata.Snapshot, delta *manifest.Delta) error {
	isOlder := func(e *manifest.Entry) bool { return e.IsData() && e.Sequence < written.SequenceNumber }
	older := filter(delta.Added, isOlder)
	if len(older) == 0 {
		return nil
	}
	if r.isStale {
		return ErrNoRebase
	}
	start := slices.MinFunc(older, bySequence).Sequence
	for _, snapshot := range r.head.Ancestry(metadata.MainBranch) {
		if !isTarnsRewrite(snapshot) || snapshot.SequenceNumber <= start {
			continue
		}
		c, err := readCompaction(ctx, r.workspace, r.head, snapshot)
		if err != nil {
			return err
		}
		if c == nil {
			continue
		}
		if folded := filter(c.Removed, isEqualityDelete); len(applyingToNone(r.head, folded, older)) < len(folded) {
			return r.errLosesDeletes()
		}
	}
	return nil
}

func (r *rebase) errLosesDeletes() error {
	return catalog.Invalidf("Cannot commit to %s: Tarn has compacted it since this rewrite began, and the rewrite "+
		"would lose deletes. Tarn compacts the table by itself, so this job can go", r.name)
}

// undoFor undoes a table's compactions, newest first, until it has what some snapshots need. It returns nil if none
// is in their way. A file that is missing for another reason is the writer's own affair.
func (r *rebase) undoFor(
	ctx context.Context, table *metadata.Table, written []*metadata.Snapshot, deltas []*manifest.Delta,
) (*undoer, error) {
	n, err := r.needsOf(ctx, written, deltas)
	if len(n.files) == 0 {
		return nil, err
	}
	u, err := newUndoer(ctx, r.workspace, table)
	if err != nil {
		return nil, err
	}
	isUndone, err := r.restore(ctx, u, n)
	switch {
	case err != nil:
		return nil, err
	case isUndone:
		return u, nil
	case slices.ContainsFunc(u.head, n.overlooks):
		return nil, r.errOvertaken("one of them has a deletion vector that the statement has not seen")
	}
	return nil, nil
}

// restore reports whether a compaction was to blame for an unmet need.
func (r *rebase) restore(ctx context.Context, u *undoer, n needs) (bool, error) {
	compactions := CompactionsOf(u.table)
	isCompaction, isToBlame := map[int64]bool{}, map[manifest.FileID]bool{}
	for _, snapshot := range compactions {
		isCompaction[snapshot.ID] = true
	}
	unmet := n.unmetIn(u, isCompaction)
	for i := 0; i < len(compactions) && len(unmet) > 0; i++ {
		c, err := readCompaction(ctx, u.workspace, u.table, compactions[i])
		if err != nil {
			return false, err
		}
		if c == nil {
			return false, r.errOvertaken("the snapshot that had them has expired")
		}
		for _, entry := range slices.Concat(c.Removed, filter(c.Added, (*manifest.Entry).IsDelete)) {
			if _, isUnmet := unmet[entry.FileID]; isUnmet {
				isToBlame[entry.FileID] = true
			}
		}
		partitions := map[manifest.Partition]bool{}
		for _, partition := range unmet {
			partitions[partition] = true
		}
		if err := u.undo(ctx, c, func(p manifest.Partition) bool { return partitions[p] }); err != nil {
			return false, err
		}
		unmet = n.unmetIn(u, isCompaction)
	}
	for file := range unmet {
		if isToBlame[file] || r.isStale {
			return false, r.errOvertaken("another writer has changed their rows since")
		}
	}
	return len(isToBlame) > 0, nil
}

// overlooks reports whether a live file is a deletion vector that the writer would leave beside its own.
func (n needs) overlooks(entry *manifest.Entry) bool {
	return entry.IsVector && n.vectors[entry.Referenced] && !n.removed[entry.FileID]
}

// unmetIn returns the needed files that are not live, and the vectors of compactions that the writer has not seen.
func (n needs) unmetIn(u *undoer, isCompaction map[int64]bool) map[manifest.FileID]manifest.Partition {
	unmet := maps.Clone(n.files)
	for _, entry := range u.live {
		delete(unmet, entry.FileID)
		if n.overlooks(entry) && isCompaction[entry.SnapshotID] {
			unmet[entry.FileID] = entry.Partition
		}
	}
	return unmet
}
