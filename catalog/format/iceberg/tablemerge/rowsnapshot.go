package tablemerge

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/rowdelta"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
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
	draft.snapshot.Summary[byRowsKey] = "true"
	renumber := func(_, file *manifest.Entry) {
		file.Sequence, file.FirstRowID = draft.snapshot.SequenceNumber, manifest.NoRowID
	}
	err = cmp.Or(
		draft.Add(r.result, work.files),
		draft.relist(ctx, adopted, manifest.Added, renumber),
		draft.keepAllBut(ctx, current, removed),
		draft.relist(ctx, barrier, manifest.Deleted, nil))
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
	modes := metricsModes(r.result)
	for _, written := range work.merged.Written {
		file := manifest.NewFile{
			Rows: written.Rows, Bytes: written.Bytes, Offset: written.Offset, VectorBytes: written.VectorBytes,
			Partition: rowdelta.PartitionOf(r.result, work.merged.Partitions[written.Partition]),
		}
		suffix := ".parquet"
		if written.DeletesOf != nil {
			file.Content, file.Referenced = manifest.PositionDeletes, work.read[*written.DeletesOf].Path
			file.IsVector, suffix = written.VectorBytes > 0, "-deletes.parquet"
		} else {
			file.Columns = written.Columns
			maps.DeleteFunc(file.Columns, func(id int, _ datatype.Statistics) bool {
				return cmp.Or(modes[id], "none") == "none"
			})
		}
		if file.IsVector {
			suffix = "-deletes.puffin"
		}
		file.Path = metafile.NewDataPath(r.result, "merged") + suffix
		work.files = append(work.files, file)
	}
	writes := len(work.files) > 0 || r.IsDryRun && work.merged.Added+work.merged.Removed > 0
	for i := 0; i < len(work.read) && writes; i++ {
		if err := r.Guard.CheckRewrite(ctx, work.read[i].Path); err != nil {
			return err
		}
	}
	return nil
}

// maxFileBytes is below Iceberg's usual target, because a file passes through memory whole.
const maxFileBytes = 128 << 20

// outputOf reads from a table's properties how its files are written.
func outputOf(table *metadata.Table) *rows.Output {
	properties := table.Properties
	out := &rows.Output{
		Codec: strings.ToLower(properties["write.parquet.compression-codec"]), FileBytes: maxFileBytes,
		BoundWidths: map[int]int{},
	}
	if level, err := strconv.Atoi(properties["write.parquet.compression-level"]); err == nil {
		out.Level = level
	}
	if size, err := strconv.ParseInt(properties["write.target-file-size-bytes"], 10, 64); err == nil && size > 0 {
		out.FileBytes = min(size, maxFileBytes)
	}
	if strings.EqualFold(properties["write.delete.mode"], "merge-on-read") {
		byFormat := []rows.DeleteMode{rows.CopyOnWrite, rows.PositionDeletes, rows.DeletionVectors}
		out.Deletes = byFormat[table.FormatVersion-1]
	}
	for id, mode := range metricsModes(table) {
		width := 0
		if mode == "full" {
			width = rows.WholeBounds
		}
		_, _ = fmt.Sscanf(mode, "truncate(%d)", &width) // any other mode has no bounds
		out.BoundWidths[id] = max(width, 0)
	}
	return out
}

// metricsModes says which statistics each column gets. People turn them off to keep values out of manifests.
func metricsModes(table *metadata.Table) map[int]string {
	const prefix = "write.metadata.metrics."
	modes, usual := map[int]string{}, cmp.Or(table.Properties[prefix+"default"], "truncate(16)")
	for _, column := range table.CurrentSchema().Columns() {
		mode := cmp.Or(table.Properties[prefix+"column."+column.Path], usual)
		modes[column.Field.ID] = strings.ToLower(strings.TrimSpace(mode))
	}
	return modes
}
