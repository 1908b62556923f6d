package tablemerge

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/rowdelta"
	"github.com/tarn-catalog/tarn/catalog/rows"
)

// addSnapshot gives the result what the rows have come to, as one snapshot.
func (r *rowMerge) addSnapshot(ctx context.Context, work *rowWork) error {
	var adopted, removed []*manifest.Entry
	for _, file := range work.adopted() {
		adopted = append(adopted, r.delta.Same(file).EntryIn(rows.InSource))
	}
	leaving, thinned := work.edited()
	for _, file := range leaving {
		removed = append(removed, r.delta.Same(file).EntryIn(rows.InTarget))
	}
	if r.result.FormatVersion >= 3 {
		leaving = append(leaving, thinned...) // a new deletion vector has their earlier deletes too
	}
	for _, file := range leaving {
		removed = append(removed, r.delta.DeletesOnlyFor(file)...)
	}
	own := r.rowRecord()
	changesRows := work.merged.Added+work.merged.Removed > 0 || len(work.taken) > 0
	// A merge makes the source's changes part of the base, so the ledger must have them even if they change nothing.
	if !changesRows && (r.Mode != format.Merge || len(own.includes) == 0) {
		return nil
	}
	current, err := r.workspace.List(ctx, r.result.CurrentSnapshot())
	if err != nil {
		return err
	}
	var barrier []*manifest.Entry
	bringsBack := r.Mode == format.Undo || len(own.reverts)+len(own.restores) > 0
	if bringsBack {
		barrier, err = r.addBarrier(ctx, current, adopted, nil)
		if err != nil {
			return err
		}
	}
	draft := r.newDraft(metadata.MainBranch, r.nextSequence(), r.result.NextRowID)
	draft.otherSchemas = len(adopted) > 0 && r.bringsOtherSchemas()
	draft.Snapshot.Summary[byRowsKey] = "true"
	renumber := func(_, file *manifest.Entry) {
		file.Sequence, file.FirstRowID = draft.Snapshot.SequenceNumber, manifest.NoRowID
	}
	err = cmp.Or(
		draft.Add(r.result, work.files),
		draft.Relist(ctx, adopted, manifest.Added, renumber),
		draft.keepAllBut(ctx, current, removed),
		draft.Relist(ctx, barrier, manifest.Deleted, nil))
	if err != nil {
		return err
	}
	added := adopted
	for _, file := range work.files {
		added = append(added, file.Entry())
	}
	operation := operationOf(added, removed)
	if len(removed) == 0 && allData(added) && !bringsBack {
		operation = opAppend
	}
	return draft.finish(operation, own, added, slices.Concat(removed, barrier))
}

// nameFiles gives the written files their locations. Their rows become the table's own, so the files that those come
// from must be ones that all its readers may read.
func (r *rowMerge) nameFiles(ctx context.Context, work *rowWork) error {
	for _, written := range work.merged.Written {
		partition := rowdelta.PartitionOf(r.result, work.merged.Partitions[written.Partition])
		deletesOf := ""
		if written.DeletesOf != nil {
			deletesOf = work.read[*written.DeletesOf].Path
		}
		work.files = append(work.files, datafile.NewFile(r.result, "merged", written, partition, deletesOf))
	}
	writes := len(work.files) > 0 || r.IsDryRun && work.merged.Added+work.merged.Removed > 0
	for i := 0; i < len(work.read) && writes; i++ {
		if err := r.Guard.CheckRewrite(ctx, work.read[i].Path); err != nil {
			return err
		}
	}
	return nil
}

// maxFileBytes is below Iceberg's usual target, so that several files are written at once.
const maxFileBytes = 128 << 20
