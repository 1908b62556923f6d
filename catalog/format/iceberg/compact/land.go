package compact

import (
	"context"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/newsnapshot"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

const opReplace = "replace"

// land commits the parts that are still right on the branch's head.
func (r *run) land(ctx context.Context, parts []*part) (err error) {
	r.result.Waits, err = r.writerInTheWay(ctx)
	if r.result.Waits != "" || err != nil {
		return err
	}
	r.result.Commit, err = r.Commit(ctx, func(ctx context.Context, w *catalog.Writer) error {
		r.workspace.Discard()
		entry, err := w.ByID(ctx, r.Table.Entry.ID)
		if entry == nil || entry.IsForeign || err != nil {
			return err
		}
		head, err := r.Metadata.Of(ctx, entry)
		if err != nil {
			return err
		}
		if r.MinFiles > 0 && unpublishedIn(head.Table, r.Now()) != "" { // a job has begun while the files were written
			return nil
		}
		head.AllowIn(r.Guard)
		next, err := r.addSnapshot(ctx, head.Table, parts)
		if next == nil || err != nil {
			return err
		}
		if err := r.checkFilesExist(ctx, w, parts); err != nil {
			return err
		}
		w.Describe("Compact "+entry.Name.String(), nil)
		_, err = r.put(ctx, w, r.workspace, *entry, head, next)
		return err
	})
	if r.result.Commit == "" {
		r.result.Removed, r.result.Added = client.CompactedFiles{}, client.CompactedFiles{}
		return err
	}
	if !r.IsForced {
		r.yieldToLateStatements(ctx)
	}
	return nil
}

// checkFilesExist is needed after a collection, to which files that no commit names look like a failed job's.
func (r *run) checkFilesExist(ctx context.Context, w *catalog.Writer, parts []*part) error {
	w.RequireSameEpoch()
	if w.Start().Ref.Epoch() == r.Table.Reader.Ref.Epoch() {
		return nil
	}
	if err := w.ReuseFiles(ctx); err != nil {
		return err
	}
	var paths []string
	for _, p := range parts {
		for _, file := range p.files {
			paths = append(paths, file.Path)
		}
	}
	return format.RequireFiles(ctx, r.Metadata.Storage(), paths)
}

// put stores a table's next version, whose manifests are in the workspace.
func (c *Compactor) put(
	ctx context.Context, w *catalog.Writer, workspace *manifest.Workspace, entry catalog.Entry, head *metafile.File,
	next *metadata.Table,
) (*metafile.File, error) {
	next.Succeed(head.Table, head.Location, time.Now())
	if err := next.Validate(); err != nil {
		return nil, catalog.Errorf(catalog.Internal, "the result for %s is not valid metadata: %w", entry.Name, err)
	}
	file, err := c.Metadata.NextTable(next, head.Location)
	if err != nil {
		return nil, err
	}
	if err := workspace.Flush(ctx); err != nil {
		return nil, err
	}
	if err := c.Metadata.Write(ctx, file); err != nil {
		return nil, err
	}
	entry.MetadataLocation = file.Location
	return file, w.Put(ctx, entry)
}

// addSnapshot returns a copy of head with the compaction, or nil if that would change nothing.
func (r *run) addSnapshot(ctx context.Context, head *metadata.Table, parts []*part) (*metadata.Table, error) {
	list, err := r.workspace.List(ctx, head.CurrentSnapshot())
	if err != nil {
		return nil, err
	}
	live, err := r.workspace.Entries(ctx, list)
	if err == nil {
		err = r.validate(ctx, head, parts)
	}
	if err != nil {
		return nil, err
	}
	removed, files := r.changeOf(head, live, parts)
	draft := newsnapshot.Start(r.workspace, head.Clone(), metadata.MainBranch, head.NextRowID, r.Now())
	if err := draft.Add(head, files); err != nil {
		return nil, err
	}
	packed := r.smallManifests(ctx, list)
	if len(packed) < max(min(r.MinFiles, format.FewFiles), 2) {
		packed = nil
	}
	if err := relist(ctx, r.workspace, draft, list, packed, removed); err != nil {
		return nil, err
	}
	var added []*manifest.Entry
	for _, file := range files {
		added = append(added, file.Entry())
	}
	if r.IsForced {
		draft.Snapshot.Summary[forcedKey] = "true"
	}
	if err := finish(draft, metadata.ActionCompact, added, removed); err != nil {
		return nil, err
	}
	after, err := r.workspace.List(ctx, draft.Snapshot)
	if err != nil || len(added)+len(removed) == 0 && len(after) >= len(list) {
		return nil, err
	}
	r.result.Removed, r.result.Added = countOf(removed, list.Without(after)), countOf(added, after.Without(list))
	return draft.Table, nil
}

func countOf(entries []*manifest.Entry, list manifest.List) client.CompactedFiles {
	sum := manifest.Sum(entries)
	return client.CompactedFiles{
		DataFiles: sum.DataFiles, DeleteFiles: sum.DeleteFiles, Manifests: int64(len(list)), Bytes: sum.Bytes,
	}
}

// validate finds the parts whose inputs have the rows at head that they had, but for later equality deletes, which
// apply to the new files too.
func (r *run) validate(ctx context.Context, head *metadata.Table, parts []*part) error {
	planned := r.table.CurrentSnapshot()
	delta, err := r.workspace.Compare(ctx, planned, head.CurrentSnapshot())
	if err != nil {
		return err
	}
	changed := slices.Concat(delta.Removed, filter(delta.Added, func(e *manifest.Entry) bool {
		return !isEqualityDelete(e) || e.Sequence <= planned.SequenceNumber
	}))
	for _, move := range delta.Moved {
		if listingOf(move.From) != listingOf(move.To) {
			changed = append(changed, move.From, move.To)
		}
	}
	isChanged, deletes := manifest.IDsOf(changed), manifest.IndexOf(head, (*manifest.Entry).IsDelete, changed)
	isTouched := func(file *manifest.Entry) bool { return isChanged[file.FileID] || len(deletes.Applying(file)) > 0 }
	isReadAlike := head.FormatVersion == r.table.FormatVersion && head.LastSequenceNumber >= planned.SequenceNumber &&
		head.CurrentSchema().Same(r.table.CurrentSchema()) &&
		head.Properties[datatype.NameMappingProperty] == r.table.Properties[datatype.NameMappingProperty]
	r.result.IsOvertaken = false
	for _, p := range parts {
		hasOrder := head.DefaultSortOrderID == r.table.DefaultSortOrderID
		p.isValid = isReadAlike && hasOrder && !slices.ContainsFunc(p.inputs, isTouched)
		r.result.IsOvertaken = r.result.IsOvertaken || !p.isValid
	}
	return nil
}

// changeOf returns head's entries that leave, and the files that come. A delete file leaves with the last data file
// that needs it.
func (r *run) changeOf(
	head *metadata.Table, live []*manifest.Entry, parts []*part,
) (removed []*manifest.Entry, files []manifest.NewFile) {
	isLeaving, isSettled := map[manifest.FileID]bool{}, map[manifest.FileID]bool{}
	for _, p := range parts {
		if !p.isValid {
			continue
		}
		files = append(files, p.files...)
		for _, input := range p.inputs {
			isSettled[input.FileID], isLeaving[input.FileID] = true, !p.isFold
		}
	}
	mayLeave := map[listing]bool{}
	for _, entry := range r.entries {
		mayLeave[listingOf(entry)] = entry.IsDelete() && r.freedomOf[entry] != mustStay
	}
	deletes := filter(live, func(e *manifest.Entry) bool { return mayLeave[listingOf(e)] })
	unsettled := filter(live, func(e *manifest.Entry) bool { return e.IsData() && !isSettled[e.FileID] })
	removed = filter(live, func(e *manifest.Entry) bool { return isLeaving[e.FileID] })
	return append(removed, applyingToNone(head, deletes, unsettled)...), files
}

// smallManifests returns those that are worth packing. The server may read one that no table owns, but a copy would
// show its bounds to this table's readers.
func (r *run) smallManifests(ctx context.Context, list manifest.List) manifest.List {
	return slices.DeleteFunc(slices.Clone(list), func(m *manifest.Manifest) bool {
		return m.Length >= manifest.PackBytes/2 || r.inheritedLists[m.Path] || m.KeyMetadata != nil ||
			r.Guard.CheckRewrite(ctx, m.Path) != nil
	})
}

// relist lists the parent's files but some. It packs the manifests that had those, and some more, into few.
//
// Removed files get no entry as deleted ones. An engine would take that for a conflict with its own deletes, and give
// up without asking the catalog, which can put the files back.
func relist(
	ctx context.Context, workspace *manifest.Workspace, draft *newsnapshot.Draft, parent, packed manifest.List,
	removed []*manifest.Entry,
) error {
	kept := parent.Without(packed).Without(manifest.ListOf(removed))
	entries, err := workspace.Entries(ctx, parent.Without(kept))
	if err != nil {
		return err
	}
	isRemoved := manifest.SetOf(removed)
	staying := filter(entries, func(e *manifest.Entry) bool { return !isRemoved[e] })
	if len(staying)+len(removed) != len(entries) {
		return newsnapshot.ErrNotListedOnce
	}
	err = draft.KeepPacked(ctx, draft.Table, staying)
	draft.Keep(kept...)
	return err
}

// finish commits a draft that changes no row, for which the parent's statistics of columns therefore hold.
func finish(draft *newsnapshot.Draft, action string, added, removed []*manifest.Entry) error {
	draft.Snapshot.Summary[metadata.ActionKey] = action
	for _, file := range draft.Table.Statistics {
		if draft.Parent != nil && file.SnapshotID == draft.Parent.ID {
			draft.Table.Statistics = append(draft.Table.Statistics, file.For(draft.Snapshot.ID))
		}
	}
	return draft.Commit(opReplace, added, removed)
}

// listing is a file, with all that its rows and their ids depend on.
type listing struct {
	manifest.FileID
	partition            manifest.Partition
	sequence, firstRowID int64
}

func listingOf(e *manifest.Entry) listing {
	return listing{e.FileID, e.Partition, e.Sequence, e.FirstRowID}
}
