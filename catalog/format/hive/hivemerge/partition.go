package hivemerge

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/internal/threeway"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

func (f *fileMerge) readPartitions(ctx context.Context) error {
	var baseErr, sourceErr, targetErr error
	if f.base != nil {
		f.inBase, baseErr = f.base.Partition(ctx, f.key)
	}
	f.inSource, sourceErr = f.source.Partition(ctx, f.key)
	f.inTarget, targetErr = f.target.Partition(ctx, f.key)
	// Spark fills folders of which it tells the metastore nothing.
	f.folder = f.target.FolderOf(f.key, cmp.Or(f.inTarget, f.inSource, f.inBase, &hivetable.Partition{}))
	return cmp.Or(baseErr, sourceErr, targetErr)
}

// mergePartition merges what the metastore knows of the partition, and leaves out statistics that no longer hold.
func (f *fileMerge) mergePartition(ctx context.Context, edits hivetable.Edits) (refusal, error) {
	for _, version := range []*hivetable.Partition{f.inBase, f.inSource, f.inTarget} {
		if version != nil && f.target.FolderOf(f.key, version) != f.folder {
			return redefined, nil
		}
	}
	source, target := f.inSource, f.inTarget
	switch {
	case f.undoesFirstAppend():
		source = f.inBase
	case f.inBase != nil && source == nil && target == nil && !f.onlyTheirs.changesRows() && !f.onlyOurs.changesRows():
		return accepted, nil
	case f.inBase != nil && (source == nil || target == nil):
		return dropped, nil
	case source == nil && target == nil:
		return accepted, nil
	}
	source, target = cmp.Or(source, target), cmp.Or(target, source)
	base := cmp.Or(f.inBase, &hivetable.Partition{})

	merged := *target
	var contested []string
	merged.Parameters, contested = threeway.Map(base.Parameters, source.Parameters, target.Parameters)
	if len(slices.DeleteFunc(contested, hivetable.IsIncidental)) > 0 {
		return redefined, nil
	}
	merged.Parameters = hivetable.Without(merged.Parameters, hivetable.IsStatistic)
	if f.inTarget != nil && !f.onlyTheirs.changesRows() {
		maps.Copy(merged.Parameters, statisticsAmong(target.Parameters))
	}
	storage, isReadable, err := f.mergeStorage(ctx, base, source, target)
	if !isReadable || err != nil {
		return redefined, err
	}
	edits.PutPartition(f.key, merged, storage)
	return accepted, nil
}

// undoesFirstAppend reports whether an undo drops a partition with its files, while later appends need it.
func (f *fileMerge) undoesFirstAppend() bool {
	isDrop := f.inBase != nil && f.inSource == nil && f.inTarget != nil
	return f.Mode == format.Undo && isDrop && len(f.theirs.removed) > 0 && len(f.ours.added) > 0
}

// mergeStorage returns the columns and format of one side, under which the files of both give their rows.
func (f *fileMerge) mergeStorage(
	ctx context.Context, base, source, target *hivetable.Partition,
) (storage metastore.Storage, isReadable bool, err error) {
	theirs, err := f.storageOf(ctx, source)
	if err != nil {
		return storage, false, err
	}
	ours, err := f.storageOf(ctx, target)
	switch {
	case err != nil:
		return storage, false, err
	case source.Storage == base.Storage:
		return ours, readsAlike(theirs, ours), nil
	case target.Storage != base.Storage && readsAlike(theirs, ours):
		return ours, true, nil
	}
	return theirs, readsAlike(ours, theirs), nil
}

func (f *fileMerge) storageOf(ctx context.Context, p *hivetable.Partition) (metastore.Storage, error) {
	table := f.target
	if p == f.inSource {
		table = f.source
	}
	restored, err := table.Restore(ctx, f.key, p, "")
	return restored.Storage, err
}

// readsAlike reports whether files that were written for one storage give the same rows under another.
func readsAlike(written, read metastore.Storage) bool {
	return !readsOtherwise(withoutSpelling(written), withoutSpelling(read))
}

// withoutSpelling leaves out what engines fill in differently for one and the same partition.
func withoutSpelling(storage metastore.Storage) (d hivetable.Definition) {
	options := hivetable.Without(storage.SerDe.Parameters, func(name string) bool {
		return name == "path" || name == "serialization.format" && storage.SerDe.Parameters[name] == "1"
	})
	d.Storage = metastore.Storage{
		Columns: storage.Columns, InputFormat: storage.InputFormat,
		SerDe:   metastore.SerDe{Library: storage.SerDe.Library, Parameters: options},
		Buckets: max(storage.Buckets, 0), BucketColumns: storage.BucketColumns, SortColumns: storage.SortColumns,
		SubDirectories: storage.SubDirectories,
	}
	return d
}
