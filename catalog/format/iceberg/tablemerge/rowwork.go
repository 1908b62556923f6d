package tablemerge

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/rowdelta"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/sqlmerge"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/storage/files"
)

// rowWork is what has come of comparing a table's rows. It serves a later attempt too, if the target's move has
// nothing to do with it.
type rowWork struct {
	// target is the version that it holds for.
	target *metadata.Table
	// shared has the changes that it took for part of the base.
	shared      ledger
	read, taken []*rowdelta.File
	seed        uint64
	merged      rows.Merged
	// files are merged.Written, with their locations. Staged has their contents until they are stored.
	files  []manifest.NewFile
	staged *rows.Staged
	// fromTrino has them instead if Trino has written them.
	fromTrino *sqlmerge.Written
	// insertRule is the one that it was done by. whyUnread is what kept it from looking for inserts in the taken files.
	insertRule rows.InsertRule
	whyUnread  error
}

func (w *rowWork) close() {
	if w != nil {
		w.staged.Close()
		w.staged = nil
		w.fromTrino.Close()
	}
}

func (w *rowWork) store(ctx context.Context, storage *files.Store) error {
	if w != nil && w.fromTrino != nil {
		return w.fromTrino.Keep(ctx)
	}
	if w == nil || w.staged == nil {
		return nil
	}
	defer w.close()
	return datafile.Store(ctx, storage, w.staged, w.merged.Written, w.files)
}

// edited returns the target's files that leave, and those that get further deletes.
func (w *rowWork) edited() (leaving, thinned []*rowdelta.File) {
	for _, file := range w.taken {
		if file.In&rows.InTarget != 0 {
			leaving = append(leaving, file)
		}
	}
	for _, index := range w.merged.Dropped {
		leaving = append(leaving, w.read[index])
	}
	for _, file := range w.merged.Written {
		if file.DeletesOf != nil {
			thinned = append(thinned, w.read[*file.DeletesOf])
		}
	}
	return leaving, thinned
}

// adopted returns the source's files that come as they are.
func (w *rowWork) adopted() (files []*rowdelta.File) {
	for _, file := range w.taken {
		if file.In&rows.InTarget == 0 {
			files = append(files, file)
		}
	}
	for _, index := range w.merged.Adopted {
		files = append(files, w.read[index])
	}
	return files
}

// counts returns nil unless the result is the work's. It also does if files were taken unread whose rows may have been
// deleted before, or only rewritten.
func (w *rowWork) counts() *client.MergedRows {
	if w == nil || w.merged.IsAsFiles {
		return nil
	}
	counts := &client.MergedRows{Added: w.merged.Added, Removed: w.merged.Removed}
	losing, gaining := partitions{}, partitions{}
	for _, file := range slices.Concat(w.read, w.taken) {
		if file.IsNew(rows.Source) {
			gaining.add(file.Partition)
		} else if file.IsChanged[rows.Source] {
			losing.add(file.Partition)
		}
	}
	for _, file := range w.taken {
		isLeaving := file.In&rows.InTarget != 0
		mayBeRewritten := isLeaving && gaining.mayHold(file.Partition) || !isLeaving && losing.mayHold(file.Partition)
		switch {
		case file.HasDeletes() || mayBeRewritten:
			return nil
		case isLeaving:
			counts.Removed += file.Rows
		default:
			counts.Added += file.Rows
		}
	}
	return counts
}

// stillHolds reports whether earlier work is right for the present target. It reads only what the target has changed
// since, and of that only files that may hold the rows which the source changed.
func (r *rowMerge) stillHolds(ctx context.Context, earlier *rowWork) (bool, error) {
	if earlier == nil || !r.mayBuildOn(earlier) {
		return false, nil
	}
	move, err := rowdelta.Between(ctx, r.workspace, []rowdelta.Version{
		{Table: r.Target, Snapshot: r.Target.CurrentSnapshot(), Weights: [2]int{rows.Source: 1}},
		{Table: earlier.target, Snapshot: earlier.target.CurrentSnapshot(), Weights: [2]int{rows.Source: -1}},
	}, r.delta.Fields, r.delta.Key)
	if err == nil {
		err = move.ReadBounds(ctx, r.delta)
	}
	if err != nil {
		return false, err
	}
	if r.isUpsetBy(move, earlier) {
		return false, nil
	}
	isOurs := func(file *rowdelta.File) bool { return !file.IsChanged[rows.Source] }
	suspects := rowdelta.Meeting(move.Files, slices.DeleteFunc(slices.Clone(earlier.read), isOurs))
	if isMet, err := r.meets(ctx, move, suspects, earlier); isMet || err != nil {
		return false, err
	}
	earlier.target = r.Target
	return true, nil
}

// isUpsetBy reports whether the target's move concerns files that earlier work edits, or took without reading them.
func (r *rowMerge) isUpsetBy(move *rowdelta.Delta, earlier *rowWork) bool {
	leaving, thinned := earlier.edited()
	edited := slices.Concat(leaving, thinned)
	isMoved := func(file *rowdelta.File) bool { return move.Same(file) != nil }
	isLost := func(file *rowdelta.File) bool { return r.delta.Same(file) == nil }
	if slices.ContainsFunc(edited, isMoved) || slices.ContainsFunc(slices.Concat(edited, earlier.adopted()), isLost) {
		return true
	}
	moved := partitionsOf(move.Files)
	mayBeEmptied := func(file *rowdelta.File) bool {
		return file.In&rows.InTarget != 0 && moved.mayHold(file.Partition)
	}
	return !r.hasKey() && slices.ContainsFunc(earlier.taken, mayBeEmptied) ||
		len(rowdelta.Meeting(move.Files, earlier.taken)) > 0
}

// mayBuildOn reports whether the target has only gone on, in ways that leave the verdicts on other rows as they were.
func (r *rowMerge) mayBuildOn(earlier *rowWork) bool {
	then := lineageOf(earlier.target, snapshotsOf(earlier.target))
	if !sameDefinition(earlier.target, r.Target) || earlier.merged.IsAsFiles && r.byFiles != nil ||
		!r.target.holds(then.head()) || earlier.merged.HasEmptied {
		return false
	}
	// If the target has picked one of the source's changes, or undone such a pick, the source brings other rows.
	if !maps.Equal(earlier.shared.received, r.shared.received) || earlier.insertRule != r.insertRule() {
		return false
	}
	for _, snapshot := range slices.Backward(r.target.snapshots) {
		if snapshot.ID == then.head() {
			break
		}
		isPlain := snapshot.Operation() == opAppend || snapshot.Operation() == opReplace
		if snapshot.MayTakeRowIDs() || !isPlain && !r.hasKey() && r.Mode != format.Undo {
			return false
		}
	}
	return true
}

func (r *rowMerge) meets(
	ctx context.Context, move *rowdelta.Delta, files []*rowdelta.File, with *rowWork,
) (bool, error) {
	if len(files) == 0 || with.merged.Touched == nil {
		return len(files) > 0, nil
	}
	comparison, err := move.Comparison(files)
	if err != nil {
		return false, err
	}
	comparison.Seed = with.seed
	reader := rows.NewReader(ctx, r.Guard.ForCopying())
	defer reader.Close()
	return reader.Meets(ctx, comparison, with.merged.Touched)
}

// paths are those of the files that the work has written, which may not be stored yet.
func (w *rowWork) paths() map[string]bool {
	paths := map[string]bool{}
	for _, file := range cmp.Or(w, &rowWork{}).files {
		paths[file.Path] = true
	}
	return paths
}
