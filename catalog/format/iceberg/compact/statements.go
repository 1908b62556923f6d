package compact

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/words"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Spark's UPDATE, DELETE and MERGE give up by themselves if a file that they read has left the table, so nothing can
// be put right when they commit. But they report their scans, which tells Tarn of them as they start.

const (
	// StatementAge is how long a statement that neither commits nor scans again counts as running.
	StatementAge = 6 * time.Hour
	// pauseAfterUndo keeps compactions from being written again and again for an engine that never sees them.
	pauseAfterUndo = time.Hour

	// forcedKey marks a compaction that was told not to wait for statements.
	forcedKey = "tarn.forced"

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
	isOld := func(s *metadata.Snapshot) bool { return !isWithinStatementAge(s, c.Now()) }
	if slices.ContainsFunc(compactionsSince(file.Table, scan.SnapshotID), isOld) { // time travel, and no statement
		return nil
	}
	err = c.Statements.PutStatement(ctx, postgres.Statement{
		BranchTable: keyOf(table), Application: ApplicationOf(scan.Metadata), SnapshotID: scan.SnapshotID, At: c.Now(),
	})
	if err != nil {
		return err
	}
	return c.yield(ctx, guard, table)
}

// writerInTheWay says for whom a compaction must wait, or returns "".
func (r *run) writerInTheWay(ctx context.Context) (string, error) {
	if r.IsForced {
		return "", nil
	}
	statements, err := r.Statements.Statements(ctx, keyOf(r.Table), r.Now().Add(-StatementAge))
	if len(statements) > 0 {
		return fmt.Sprintf("a Spark statement has been changing its rows since %s, and would fail",
			words.Timestamp(statements[0].At)), nil
	}
	if err != nil {
		return "", err
	}
	isWriting, err := r.IsSparkWriting(ctx, r.Table, r.table)
	if isWriting {
		return "a Spark statement over Thrift has written files that it has not committed yet, and could fail", nil
	}
	if err != nil || r.MinFiles == 0 || r.FollowsStatement {
		return "", err
	}
	for _, snapshot := range recent(r.table, r.Now()) {
		age := r.Now().Sub(time.UnixMilli(snapshot.TimestampMS))
		if isUndo(snapshot) && age < pauseAfterUndo {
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
	return isChange && IsSparksOverThrift(s)
}

// CameOverThrift goes by the folder that a snapshot's writer was served.
func CameOverThrift(s *metadata.Snapshot) bool {
	return strings.Contains(cmp.Or(s.Summary[metadata.WrittenListKey], s.ManifestList), "/tarn.writes/")
}

// IsSparksOverThrift reports whether a snapshot ends a statement that Tarn has not seen begin.
func IsSparksOverThrift(s *metadata.Snapshot) bool {
	return s.Summary["spark.app.id"] != "" && CameOverThrift(s)
}
