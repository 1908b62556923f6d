package compact

import (
	"context"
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
		if err := r.checkOlderFiles(ctx, written[i], delta); err != nil {
			return needs{}, err
		}
		if written[i].Operation() != opReplace { // whose position deletes only repeat earlier ones
			added, removed = append(added, delta.Added...), append(removed, delta.Removed...)
		}
	}
	n := needs{files: map[manifest.FileID]manifest.Partition{}, vectors: vectorTargets(added), removed: idsOf(removed)}
	for _, entry := range removed {
		if entry.IsData() {
			n.files[entry.FileID] = entry.Partition
		}
	}
	reader := rows.NewReader(ctx, r.storage)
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
	for _, entry := range added {
		delete(n.files, entry.FileID)
	}
	return n, nil
}

// targetsOf returns the data files that some position deletes name.
func (r *rebase) targetsOf(ctx context.Context, reader *rows.Reader, deletes *manifest.Entry) ([]string, error) {
	if deletes.Referenced != "" {
		return []string{deletes.Referenced}, nil
	}
	// Tarn compacts no table whose writers use ORC, so this writer has started since.
	if !deletes.Format.IsReadable() || deletes.Rows == 0 {
		return nil, nil
	}
	if !r.isOwn(deletes.Path) {
		return nil, catalog.Invalidf(
			"Cannot commit to %s: the delete file %s lies outside its folders, and does not say which file it is for",
			r.name, deletes.Path)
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
	older := filter(delta.Added, func(e *manifest.Entry) bool { return e.IsData() && e.Sequence < written.SequenceNumber })
	if len(older) == 0 {
		return nil
	}
	start := slices.MinFunc(older, bySequence).Sequence
	reader := &undoer{workspace: r.workspace, table: r.head}
	isLost := r.isStale
	for _, snapshot := range r.head.Ancestry(metadata.MainBranch) {
		if isLost || !snapshot.IsCompaction() || snapshot.SequenceNumber <= start {
			continue
		}
		c, err := reader.read(ctx, snapshot)
		if err != nil {
			return err
		}
		if c != nil {
			folded := filter(c.Removed, isEqualityDelete)
			isLost = len(applyingToNone(r.head, folded, older)) < len(folded)
		}
	}
	switch {
	case r.isStale:
		return ErrNoRebase
	case isLost:
		return catalog.Invalidf("Cannot commit to %s: Tarn has compacted it since this rewrite began, and the rewrite "+
			"would lose deletes. Tarn compacts the table by itself, so this job can go", r.name)
	}
	return nil
}

// restore undoes compactions in the result, newest first, until the needs are met. It reports whether it undid any.
// A file that is missing for another reason is the writer's own affair.
func (r *rebase) restore(ctx context.Context, result *metadata.Table, n needs) (bool, error) {
	if len(n.files) == 0 {
		return false, nil
	}
	u, err := newUndoer(ctx, r.workspace, result)
	if err != nil {
		return false, err
	}
	compactions := slices.DeleteFunc(result.Ancestry(metadata.MainBranch), func(s *metadata.Snapshot) bool {
		return !s.IsCompaction()
	})
	isCompaction, isToBlame := map[int64]bool{}, map[manifest.FileID]bool{}
	for _, snapshot := range compactions {
		isCompaction[snapshot.ID] = true
	}
	unmet := n.unmetIn(u, isCompaction)
	for i := 0; i < len(compactions) && len(unmet) > 0; i++ {
		c, err := u.read(ctx, compactions[i])
		if err != nil {
			return false, err
		}
		if c == nil {
			break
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
			return false, r.errOvertaken()
		}
	}
	if len(isToBlame) == 0 {
		return false, nil
	}
	return u.addSnapshot(ctx, r.Now())
}

// unmetIn returns the needed files that are not live, and the vectors of compactions that the writer has not seen.
func (n needs) unmetIn(u *undoer, isCompaction map[int64]bool) map[manifest.FileID]manifest.Partition {
	unmet := map[manifest.FileID]manifest.Partition{}
	for file, partition := range n.files {
		unmet[file] = partition
	}
	for _, entry := range u.live {
		delete(unmet, entry.FileID)
		if entry.IsVector && n.vectors[entry.Referenced] && isCompaction[entry.SnapshotID] && !n.removed[entry.FileID] {
			unmet[entry.FileID] = entry.Partition
		}
	}
	return unmet
}
