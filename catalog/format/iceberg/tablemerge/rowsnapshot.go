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

// addSnapshot gives the result what the rows have come to: one snapshot, after its inserts unless it is an append.
func (r *rowMerge) addSnapshot(ctx context.Context, work *rowWork) error {
	adopted, removed := r.entriesChangedBy(work)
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
	added := slices.Concat(adopted, entriesOf(work.files))
	operation := operationOf(added, removed)
	if len(removed) == 0 && allData(added) && !bringsBack {
		operation = opAppend
	}
	var in inserts
	if operation != opAppend {
		in = r.insertsOf(work)
	}
	inserted, err := r.addInserts(ctx, in, len(in.listed) > 0 && r.bringsOtherSchemas())
	if err != nil {
		return err
	}
	current = slices.Concat(manifest.ListOf(inserted), current)
	removed = append(removed, notAmong(inserted, added)...)
	adopted, written := notAmong(adopted, inserted), unlisted(work.files, inserted)

	draft := r.newRowDraft(work)
	draft.otherSchemas = len(adopted) > 0 && r.bringsOtherSchemas()
	renumber := func(_, file *manifest.Entry) {
		file.Sequence, file.FirstRowID = draft.Snapshot.SequenceNumber, manifest.NoRowID
	}
	err = cmp.Or(
		draft.Add(r.result, written),
		draft.Relist(ctx, adopted, manifest.Added, renumber),
		draft.keepAllBut(ctx, current, removed),
		draft.Relist(ctx, barrier, manifest.Deleted, nil))
	if err != nil {
		return err
	}
	return draft.finish(operation, own, notAmong(added, inserted), slices.Concat(removed, barrier))
}

// entriesChangedBy returns the source's entries for the files that come, and the target's for those that leave.
func (r *rowMerge) entriesChangedBy(work *rowWork) (adopted, removed []*manifest.Entry) {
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
	return adopted, removed
}

func (r *rowMerge) newRowDraft(work *rowWork) *draft {
	draft := r.newDraft(metadata.MainBranch, r.nextSequence(), r.result.NextRowID)
	draft.Snapshot.Summary[byRowsKey] = "true"
	if work.merged.Alike+work.merged.Settled > 0 {
		draft.Snapshot.Summary[settledKey] = "true"
	}
	return draft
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
