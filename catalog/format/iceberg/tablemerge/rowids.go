package tablemerge

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
)

// In format 3 a row's id follows from its file's first row id, which a replay can change. But an engine
// that rewrites or updates rows stores their ids in the new files, where nothing can.

func changesRowID(move manifest.Move) bool {
	from, to := move.From.FirstRowID, move.To.FirstRowID
	return from != to && from != manifest.NoRowID && to != manifest.NoRowID
}

// checkRowIDs refuses a rewrite of rows whose ids mean other rows in the result.
func (r *replayer) checkRowIDs(c *change) error {
	if r.result.FormatVersion < 3 || !slices.ContainsFunc(c.added, isData) {
		return nil
	}
	// Across a take, the files that come back and those that stay have ids from different branches.
	tookSince := r.Mode == format.Undo && r.target.holds(r.base.head()) && !r.undoesOwnHistory()
	for _, file := range c.added {
		if metafile.HasPinnedRowIDs(file.Path) && !c.keepsRowIDs && !r.undoesOwnHistory() {
			return r.fileConflict(file, "%s brings files%s that store row ids which %s may give to other rows")
		}
		if isData(file) && (c.changesRowIDs || tookSince && !r.wasAppended(file)) {
			return r.fileConflict(file, "%s brings back files%s with row ids that %s may have given to other rows")
		}
	}
	if c.isUndo() {
		return nil
	}
	removed, deletes := setOf(c.removed), manifest.IndexOf(r.result, isDelete, c.added)
	for _, move := range c.drift.Moved {
		file := move.From
		if changesRowID(move) && (removed[file] || len(deletes.Reaching(file)) > 0) {
			return r.fileConflict(file, "%s rewrote rows%s and stored their row ids, which %s has given to other rows")
		}
	}
	return nil
}

// wasAppended reports whether a file is known to store no row ids.
func (r *replayer) wasAppended(file *manifest.Entry) bool {
	if r.sourceSnapshots == nil {
		r.sourceSnapshots = r.Source.SnapshotsByID()
	}
	snapshot := r.sourceSnapshots[file.SnapshotID]
	return snapshot != nil && isPlainAppend(snapshot)
}

// hasFreeRowIDs reports whether the result has given out none of the ids that a run did.
func (r *replayer) hasFreeRowIDs(run step) bool {
	first := run.parts[0].after.FirstRowID
	return first != nil && run.after.FirstRowID != nil && *first >= r.result.NextRowID
}

// checkRunRowIDs refuses a run that may have rewritten rows which it had added itself, if their ids are taken. The
// files that it started from are checkRowIDs' to judge. rest is the part of the run that is not known to be appends.
func (r *replayer) checkRunRowIDs(ctx context.Context, whole, rest *change) error {
	first := slices.IndexFunc(rest.added, isData)
	if whole.after.FirstRowID == nil || whole.keepsRowIDs || whole.onlyAppends() || first < 0 {
		return nil
	}
	written, err := r.countDataFilesAdded(ctx, whole.parts)
	if err != nil {
		return err
	}
	data := manifest.IndexOf(r.result, isData, whole.added)
	hidesNewRows := func(file *manifest.Entry) bool { return isPositionDelete(file) && len(data.ReachedBy(file)) > 0 }
	if written != len(data.All) || slices.ContainsFunc(whole.added, hidesNewRows) {
		return r.fileConflict(rest.added[first],
			"%s rewrote rows%s and stored their row ids, which %s has given to other rows")
	}
	return nil
}

// countDataFilesAdded reads only the lists of some snapshots.
func (r *replayer) countDataFilesAdded(ctx context.Context, parts []step) (count int, err error) {
	for _, part := range parts {
		list, err := r.workspace.List(ctx, part.after)
		if err != nil {
			return 0, err
		}
		for _, m := range list {
			if m.SnapshotID == part.after.ID && !m.HoldsDeletes() {
				count += int(m.AddedFiles)
			}
		}
	}
	return count, nil
}

// checkForeignRowIDs refuses a step that stands for many changes, unless all were appends. Which ids its
// files store is unknown, and they were given out on a branch that the result never agreed with.
func (r *replayer) checkForeignRowIDs(c *change) error {
	isOneChange := c.single && len(c.includes) == 0 && c.after.Summary[runKey] == ""
	if r.result.FormatVersion < 3 || c.isUndo() || isOneChange || len(c.parts) > 0 {
		return nil
	}
	for _, file := range c.added {
		// Of the snapshots that Tarn wrote, only a take lists a new file under ids from before its own.
		taken := c.single && c.after.FirstRowID != nil && file.FirstRowID < *c.after.FirstRowID
		if isData(file) && (taken || !c.onlyAppends()) {
			return r.fileConflict(file,
				"%s may have rewritten rows%s and stored row ids that %s has given to other rows")
		}
	}
	return nil
}

// rowIDs reports whether the added files keep their row ids, and returns the first id left to give.
// They keep ids that the result has not given out, or gave to these very files.
func (r *replayer) rowIDs(c *change) (keep bool, next int64) {
	next = r.result.NextRowID
	if r.undoesOwnHistory() {
		return true, next
	}
	if c.keepsRowIDs { // its files may store the ids of others that came and went
		return true, max(next, *c.after.FirstRowID+*c.after.AddedRows)
	}
	for _, file := range c.added {
		if isData(file) {
			if file.FirstRowID < r.result.NextRowID {
				return false, r.result.NextRowID
			}
			next = max(next, file.FirstRowID+file.Rows)
		}
	}
	return true, next
}

// undoesOwnHistory reports whether the source's row ids are ones that the target gave out itself, and
// has not since swapped for another branch's by taking that branch's version.
func (m *tableMerge) undoesOwnHistory() bool {
	if m.Mode != format.Undo || !m.target.holds(m.base.head()) {
		return false
	}
	for i, r := range m.target.records {
		isTake := r.action != actionRevert && len(r.includes) > 0 && !r.isRun
		if isTake && !m.base.holds(m.target.snapshots[i].ID) {
			return false
		}
	}
	return true
}

// isPlainAppend reports whether engines appended the files that a snapshot adds, which then store no row ids.
func isPlainAppend(snapshot *metadata.Snapshot) bool {
	return snapshot.Operation() == opAppend && (snapshot.Summary[actionKey] == "" || snapshot.Summary[runKey] != "")
}
