package compact

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// yield undoes the compactions that no running statement has seen. A statement is noted before this looks at the
// head, and a compaction lands before this looks for statements, so one of the two finds the other.
func (c *Compactor) yield(ctx context.Context, guard *fileaccess.Guard, table format.Version) error {
	statements, err := c.Statements.Statements(ctx, keyOf(table), c.Now().Add(-StatementAge))
	if len(statements) == 0 {
		return err
	}
	_, err = c.undoOnHead(ctx, guard, table, func(head *metadata.Table) []*metadata.Snapshot {
		return unseenBy(statements, head)
	})
	return err
}

// YieldAfterMerge is for a load on a branch. It returns file or, if a merge has brought compactions that running
// statements have not seen, a new head in which those are undone.
func (c *Compactor) YieldAfterMerge(
	ctx context.Context, guard *fileaccess.Guard, table format.Version, file *metafile.File,
) (*metafile.File, error) {
	if !slices.ContainsFunc(file.Table.Snapshots, (*metadata.Snapshot).IsCompactionOrCopy) {
		return file, nil
	}
	statements, err := c.Statements.Statements(ctx, keyOf(table), c.Now().Add(-StatementAge))
	if len(statements) == 0 {
		return file, err
	}
	choose := func(head *metadata.Table) []*metadata.Snapshot {
		if unseen := unseenBy(statements, head); !slices.ContainsFunc(unseen, isForced) {
			return unseen
		}
		return nil
	}
	// An undo is among the unseen ones too, and then all has been done.
	if unseen := choose(file.Table); len(unseen) == 0 || isUndo(unseen[0]) {
		return file, nil
	}
	return c.undoOnHead(ctx, guard, table, choose)
}

// UndoLast undoes a compaction if it is still the last of a table on a branch, and returns the table's new head.
func (c *Compactor) UndoLast(
	ctx context.Context, guard *fileaccess.Guard, table format.Version, snapshotID int64,
) (*metafile.File, error) {
	return c.undoOnHead(ctx, guard, table, func(head *metadata.Table) []*metadata.Snapshot {
		if all := CompactionsOf(head); len(all) > 0 && all[0].ID == snapshotID {
			return all[:1]
		}
		return nil
	})
}

// undoOnHead undoes the compactions that choose returns, and returns the resulting version.
func (c *Compactor) undoOnHead(
	ctx context.Context, guard *fileaccess.Guard, table format.Version,
	choose func(head *metadata.Table) []*metadata.Snapshot,
) (result *metafile.File, err error) {
	branch, _ := versioning.ParseRevision(table.Reader.Ref.Name) // it is a ref's name
	_, err = c.Catalog.Amend(ctx, catalog.Server, branch, func(ctx context.Context, w *catalog.Writer) error {
		entry, err := w.ByID(ctx, table.Entry.ID)
		if err != nil {
			return err
		}
		result, err = c.Metadata.Of(ctx, cmp.Or(entry, table.Entry))
		if entry == nil || err != nil {
			return err
		}
		result.AllowIn(guard)
		workspace, next := manifest.NewWorkspace(guard.ForCopying()), result.Table.Clone()
		isUndone, err := c.undoAll(ctx, workspace, next, choose(result.Table))
		if !isUndone || err != nil {
			return err
		}
		w.Describe(fmt.Sprintf("Undo the compaction of %s for a statement that began before it", entry.Name), nil)
		result, err = c.put(ctx, w, workspace, *entry, result, next)
		return err
	})
	return result, err
}

// MayBeUnseen reports whether a statement that began before a compaction may be running, and is to be given way to.
func MayBeUnseen(compaction *metadata.Snapshot, now time.Time) bool {
	return !isUndo(compaction) && !isForced(compaction) && isWithinStatementAge(compaction, now)
}

func isUndo(s *metadata.Snapshot) bool {
	return s.Summary[metadata.ActionKey] == metadata.ActionUncompact
}

func isForced(s *metadata.Snapshot) bool { return s.Summary[forcedKey] != "" }

func isWithinStatementAge(s *metadata.Snapshot, now time.Time) bool {
	return now.Sub(time.UnixMilli(s.TimestampMS)) <= StatementAge
}

// unseenBy returns the compactions that came after all of some statements began, newest first.
func unseenBy(statements []postgres.Statement, table *metadata.Table) []*metadata.Snapshot {
	unseen := compactionsSince(table, statements[0].SnapshotID)
	for _, statement := range statements[1:] {
		unseen = unseen[:min(len(unseen), len(compactionsSince(table, statement.SnapshotID)))]
	}
	return unseen
}

func (c *Compactor) undoAll(
	ctx context.Context, workspace *manifest.Workspace, table *metadata.Table, snapshots []*metadata.Snapshot,
) (bool, error) {
	if len(snapshots) == 0 {
		return false, nil
	}
	u, err := newUndoer(ctx, workspace, table)
	for i := 0; i < len(snapshots) && err == nil; i++ {
		var each *compaction
		each, err = readCompaction(ctx, workspace, table, snapshots[i])
		if each != nil && err == nil {
			err = u.undo(ctx, each, func(manifest.Partition) bool { return true })
		}
	}
	if err != nil {
		return false, err
	}
	return u.addSnapshot(ctx, c.Now())
}

// yieldToLateStatements cannot fail the compaction, which has landed. At worst a statement has to be run again.
func (r *run) yieldToLateStatements(ctx context.Context) {
	if err := r.yield(context.WithoutCancel(ctx), r.Guard, r.Table); err != nil {
		r.result.Notes = append(r.result.Notes, fmt.Sprintf("A statement that began meanwhile may fail: %v.", err))
	}
}
