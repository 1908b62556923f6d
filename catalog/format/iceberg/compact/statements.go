package compact

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/words"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// Spark's UPDATE, DELETE and MERGE give up by themselves if a file that they read has left the table, so nothing can
// be put right when they commit. But they report their scans, which tells Tarn of them as they start.

const (
	// statementAge is how long a statement that neither commits nor scans again counts as running.
	statementAge = 6 * time.Hour
	// pauseAfterUndo keeps compactions from being written again and again for an engine that never sees them.
	pauseAfterUndo = time.Hour

	fileColumn, positionColumn = 2147483646, 2147483645
)

// StatementStore is what the package needs of the database.
type StatementStore interface {
	PutStatement(ctx context.Context, statement postgres.Statement) error
	Statements(ctx context.Context, table postgres.BranchTable, since time.Time) ([]postgres.Statement, error)
}

// Scan is what an engine reports when it has planned one.
type Scan struct {
	SnapshotID int64 `json:"snapshot-id"`
	FieldIDs   []int `json:"projected-field-ids"`
	// Metadata has Spark's app-id.
	Metadata map[string]string `json:"metadata"`
}

// ReadsFileNames is true of every scan that NoteScan has a use for.
func (s Scan) ReadsFileNames() bool { return slices.Contains(s.FieldIDs, fileColumn) }

// isForChange reports whether a scan reads what it takes to delete rows by position, or to copy them.
func (s Scan) isForChange(table *metadata.Table) bool {
	isLeftOut := func(field *metadata.Field) bool { return !slices.Contains(s.FieldIDs, field.ID) }
	return slices.Contains(s.FieldIDs, positionColumn) || !slices.ContainsFunc(table.CurrentSchema().Fields, isLeftOut)
}

// ApplicationOf returns the engine that a snapshot's summary or a scan's metadata names, or "".
func ApplicationOf(metadata map[string]string) string {
	const maxBytes = 200
	id := cmp.Or(metadata["app-id"], metadata["spark.app.id"])
	return strings.ReplaceAll(strings.ToValidUTF8(id[:min(len(id), maxBytes)], "?"), "\x00", "?")
}

func keyOf(table format.Version) postgres.BranchTable {
	return postgres.NewBranchTable(table.Reader.Ref.Name, table.Entry.ID)
}

// NoteScan holds off the compaction of a table on a branch for a statement that is about to change it. If the
// statement has planned on files that were compacted since, they are put back.
func (c *Compactor) NoteScan(ctx context.Context, guard *fileaccess.Guard, table format.Version, scan Scan) error {
	file, err := c.Metadata.Of(ctx, table.Entry)
	if err != nil || !scan.isForChange(file.Table) {
		return err
	}
	err = c.Statements.PutStatement(ctx, postgres.Statement{
		BranchTable: keyOf(table), Application: ApplicationOf(scan.Metadata), SnapshotID: scan.SnapshotID, At: c.Now(),
	})
	if err != nil {
		return err
	}
	return c.yield(ctx, guard, table)
}

// yield undoes the compactions that no running statement has seen. A statement is noted before this looks at the
// head, and a compaction lands before this looks for statements, so one of the two finds the other.
func (c *Compactor) yield(ctx context.Context, guard *fileaccess.Guard, table format.Version) error {
	branch, _ := versioning.ParseRevision(table.Reader.Ref.Name) // it is a ref's name
	statements, err := c.Statements.Statements(ctx, keyOf(table), c.Now().Add(-statementAge))
	if len(statements) == 0 {
		return err
	}
	_, err = c.Catalog.Amend(ctx, catalog.Server, branch, func(ctx context.Context, w *catalog.Writer) error {
		entry, err := w.ByID(ctx, table.Entry.ID)
		if entry == nil {
			return err
		}
		head, err := c.Metadata.Of(ctx, entry)
		if err != nil {
			return err
		}
		head.AllowIn(guard)
		workspace, next := manifest.NewWorkspace(guard.ForCopying()), head.Table.Clone()
		isUndone, err := c.undoAll(ctx, workspace, next, unseenBy(statements, head.Table, c.Now()))
		if !isUndone || err != nil {
			return err
		}
		w.Describe(fmt.Sprintf("Undo the compaction of %s for a statement that began before it", entry.Name), nil)
		return c.put(ctx, w, workspace, *entry, head, next)
	})
	return err
}

// unseenBy returns the compactions that came after all of some statements began, newest first. It returns none for
// a scan from long before, which is time travel and no statement.
func unseenBy(statements []postgres.Statement, table *metadata.Table, now time.Time) []*metadata.Snapshot {
	unseen := compactionsSince(table, statements[0].SnapshotID)
	for _, statement := range statements[1:] {
		unseen = unseen[:min(len(unseen), len(compactionsSince(table, statement.SnapshotID)))]
	}
	isOld := func(s *metadata.Snapshot) bool { return now.Sub(time.UnixMilli(s.TimestampMS)) > statementAge }
	if slices.ContainsFunc(unseen, isOld) {
		return nil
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

// writerInTheWay says for whom a compaction must wait, or returns "".
func (r *run) writerInTheWay(ctx context.Context) (string, error) {
	if r.IsForced {
		return "", nil
	}
	statements, err := r.Statements.Statements(ctx, keyOf(r.Table), r.Now().Add(-statementAge))
	if len(statements) > 0 {
		return fmt.Sprintf("a Spark statement has been changing its rows since %s, and would fail",
			words.Timestamp(statements[0].At)), nil
	}
	if err != nil || r.MinFiles == 0 || r.FollowsStatement {
		return "", err
	}
	for _, snapshot := range recent(r.table, r.Now()) {
		age := r.Now().Sub(time.UnixMilli(snapshot.TimestampMS))
		if snapshot.Summary[metadata.ActionKey] == metadata.ActionUncompact && age < pauseAfterUndo {
			return "a writer has needed the files that the last compaction removed", nil
		}
		if isUnreportedChange(snapshot) {
			return "Spark changes its rows over Thrift, which does not tell when a statement starts", nil
		}
	}
	return "", nil
}

func isUnreportedChange(s *metadata.Snapshot) bool {
	isChange := s.Operation() == "overwrite" || s.Operation() == "delete"
	return isChange && s.Summary["spark.app.id"] != "" && strings.Contains(s.ManifestList, "/tarn.writes/")
}
