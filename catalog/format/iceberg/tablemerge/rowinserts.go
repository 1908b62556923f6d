package tablemerge

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/rowdelta"
	"github.com/tarn-catalog/tarn/catalog/rows"
)

// The inserts of a row merge are the very files that the source appended, where its snapshots tell which those are and
// the target can have all of their rows. Otherwise the rows tell: those whose key is new get files of their own.

// goesByRows reports whether the rows have to tell which of them are inserts.
func (r *rowMerge) goesByRows(merged rows.Merged) bool {
	return r.servesStreams() && r.insertRule().AppliesTo(merged)
}

func (r *rowMerge) insertRule() rows.InsertRule {
	switch {
	case !r.servesStreams():
		return rows.NeverApart
	case !r.appended.isExact || r.isRenumbered():
		return rows.AlwaysApart
	}
	return rows.ApartIfSettled
}

// filesWithInserts returns nil if any file of the source may hold appended rows, as after a compaction or an update.
func (r *rowMerge) filesWithInserts() map[manifest.FileID]bool {
	var intact []*manifest.Entry
	for _, file := range r.delta.Files {
		if file.In&rows.InSource != 0 && !file.HasDeletes() {
			intact = append(intact, file.Entry)
		}
	}
	if !r.appended.isExact || len(notAmong(r.appended.files, intact)) > 0 {
		return nil
	}
	return manifest.IDsOf(r.appended.files)
}

// takenInserts returns the files that were taken unread and hold only inserts. They are in doubt if other inserts may
// be among the taken files, or a row that was read may be the new version of one that was not.
func (r *rowMerge) takenInserts(work *rowWork) (files []*manifest.Entry, isInDoubt bool) {
	for _, file := range work.taken {
		if file.In&rows.InTarget == 0 {
			files = append(files, r.delta.Same(file).EntryIn(rows.InSource))
		}
	}
	theirs := r.delta.ChangedBy(rows.Source)
	isNew := func(file *rowdelta.File) bool { return file.IsNew(rows.Source) }
	isOld := func(file *rowdelta.File) bool { return !isNew(file) }
	switch {
	case r.filesWithInserts() != nil:
		return onlyAmong(files, r.appended.files), false
	case !slices.ContainsFunc(theirs, isOld):
		return files, false
	}
	return onlyAmong(files, r.appended.files), len(work.taken) > 0 && slices.ContainsFunc(theirs, isNew)
}

// readForInserts does the work again with all of the source's files, if only their rows tell which are inserts.
// What is merged stays the same, so the first work stands if those cannot be read.
func (r *rowMerge) readForInserts(ctx context.Context, first *rowWork) (*rowWork, error) {
	if r.IsDryRun || first.merged.IsAsFiles || !r.goesByRows(first.merged) {
		return first, nil
	}
	if _, isInDoubt := r.takenInserts(first); !isInDoubt {
		return first, nil
	}
	theirs := r.delta.ChangedBy(rows.Source)
	isTheirs := func(file *rowdelta.File) bool { return file.IsChanged[rows.Source] }
	ours := slices.DeleteFunc(r.delta.ChangedBy(rows.Target), isTheirs)
	r.isJudged = true
	second, err := r.runEnough(ctx, slices.Concat(theirs, rowdelta.Meeting(ours, theirs)), nil)
	kind := catalog.KindOf(err)
	switch {
	case err == nil:
		first.close()
		return second, nil
	case ctx.Err() != nil, kind == catalog.Unavailable, kind == catalog.Overloaded:
		first.close()
		return nil, err
	}
	first.whyUnread = err
	return first, nil
}

// insertsOf returns the files for the append before a row merge's snapshot.
func (r *rowMerge) insertsOf(work *rowWork) (in inserts) {
	if !r.goesByRows(work.merged) {
		return inserts{listed: r.appended.files, changes: r.appended.changes}
	}
	in.listed, _ = r.takenInserts(work)
	for _, index := range work.merged.AdoptedInserts {
		in.listed = append(in.listed, r.delta.Same(work.read[index]).EntryIn(rows.InSource))
	}
	if work.fromTrino != nil {
		in.written = work.files[:work.fromTrino.InsertFiles]
	}
	for i, file := range work.merged.Written {
		if file.HoldsInserts {
			in.written = append(in.written, work.files[i])
		}
	}
	if work.whyUnread != nil {
		r.addNote("streaming readers may miss rows that " + r.SourceName + " appended and then rewrote, " +
			"which cannot be told from older ones: " + work.whyUnread.Error())
	}
	return in
}
