package postgres

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// UpkeepStore keeps which tables may need a compaction, and the statements that one has to wait for.
type UpkeepStore struct{ *conn }

// BranchTable is a table on a branch, whose name is in lower case.
type BranchTable struct{ Branch, TableID string }

// NewBranchTable takes the branch's name in any case.
func NewBranchTable(branch, tableID string) BranchTable {
	return BranchTable{strings.ToLower(branch), tableID}
}

// SeenBranch is the commit up to which a branch's changed tables have been noted.
type SeenBranch struct {
	Branch string
	Commit []byte
}

// ChangedTable is one that has not been compacted since it changed.
type ChangedTable struct {
	BranchTable
	// Since is when it first changed, and LookAt the earliest time for another look.
	Since, LookAt time.Time
	// IsChanged means that it has changed since the last look. IsStarved means that writers leave no time to compact.
	IsChanged, IsStarved bool
	// Problem is why the last look could not compact it.
	Problem string
}

// SeenBranches returns all.
func (s UpkeepStore) SeenBranches(ctx context.Context) ([]SeenBranch, error) {
	return queryAll[SeenBranch](ctx, s, `SELECT branch, commit FROM tarn_upkeep_branches`)
}

// PutChangedTables notes the tables that a branch has changed up to a commit. It puts right the times that a clock
// has left which was far ahead.
func (s UpkeepStore) PutChangedTables(ctx context.Context, seen SeenBranch, ids []string, now time.Time) error {
	var batch pgx.Batch
	batch.Queue(`
		INSERT INTO tarn_upkeep_tables AS t SELECT $1, unnest($2::text[]), $3, $3, true
		ON CONFLICT (branch, table_id) DO UPDATE SET is_changed = true, since = least(t.since, excluded.since),
			look_at = least(t.look_at, excluded.look_at + interval '1 day')`, seen.Branch, ids, now)
	batch.Queue(`INSERT INTO tarn_upkeep_branches VALUES ($1, $2) ON CONFLICT (branch) DO UPDATE SET commit = $2`,
		seen.Branch, seen.Commit)
	return s.execBatch(ctx, &batch)
}

// ForgetUpkeep removes the rows of some branches, and the statements that began before a time.
func (s UpkeepStore) ForgetUpkeep(ctx context.Context, branches []string, before time.Time) error {
	var batch pgx.Batch
	batch.Queue(`DELETE FROM tarn_upkeep_tables WHERE branch = ANY($1)`, branches)
	batch.Queue(`DELETE FROM tarn_upkeep_branches WHERE branch = ANY($1)`, branches)
	batch.Queue(`DELETE FROM tarn_statements WHERE branch = ANY($1) OR at < $2`, branches, before)
	return s.execBatch(ctx, &batch)
}

const changedTableColumns = `branch, table_id, since, look_at, is_changed, is_starved, problem`

// DueTables returns those that may be looked at now, and have changed since the last look or first did before a time.
// Those that have waited longest come first.
func (s UpkeepStore) DueTables(ctx context.Context, now, since time.Time, limit int) ([]ChangedTable, error) {
	return queryAll[ChangedTable](ctx, s, `
		SELECT `+changedTableColumns+` FROM tarn_upkeep_tables
		WHERE look_at <= $1 AND (is_changed OR since <= $2) ORDER BY look_at LIMIT $3`, now, since, limit)
}

// ChangedTable returns ErrNotFound for a table that upkeep is done with.
func (s UpkeepStore) ChangedTable(ctx context.Context, table BranchTable) (ChangedTable, error) {
	return queryOne[ChangedTable](ctx, s,
		`SELECT `+changedTableColumns+` FROM tarn_upkeep_tables WHERE branch = $1 AND table_id = $2`,
		table.Branch, table.TableID)
}

// UpdateChangedTable stores the outcome of a look.
func (s UpkeepStore) UpdateChangedTable(ctx context.Context, t ChangedTable) error {
	return s.exec(ctx, `
		UPDATE tarn_upkeep_tables SET look_at = $3, is_changed = $4, is_starved = $5, problem = $6
		WHERE branch = $1 AND table_id = $2`, t.Branch, t.TableID, t.LookAt, t.IsChanged, t.IsStarved, t.Problem)
}

// DeleteChangedTable removes a table's row. One that is gone is no error.
func (s UpkeepStore) DeleteChangedTable(ctx context.Context, table BranchTable) error {
	return s.exec(ctx, `DELETE FROM tarn_upkeep_tables WHERE branch = $1 AND table_id = $2`,
		table.Branch, table.TableID)
}

// Statement is an engine's change of a table's rows, from its scan of a snapshot until its commit.
type Statement struct {
	BranchTable
	Application string
	SnapshotID  int64
	At          time.Time
}

// PutStatement takes the place of the application's earlier one on that table.
func (s UpkeepStore) PutStatement(ctx context.Context, statement Statement) error {
	return s.exec(ctx, `
		INSERT INTO tarn_statements VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (branch, table_id, application) DO UPDATE SET snapshot_id = $4, at = $5`,
		statement.Branch, statement.TableID, statement.Application, statement.SnapshotID, statement.At)
}

// Statements returns those on a table that began since a time, oldest first.
func (s UpkeepStore) Statements(ctx context.Context, table BranchTable, since time.Time) ([]Statement, error) {
	return queryAll[Statement](ctx, s, `
		SELECT branch, table_id, application, snapshot_id, at FROM tarn_statements
		WHERE branch = $1 AND table_id = $2 AND at >= $3 ORDER BY at`, table.Branch, table.TableID, since)
}

// EndStatement removes an application's statement, if it has one, and reports whether the table IsStarved.
func (s UpkeepStore) EndStatement(ctx context.Context, table BranchTable, application string) (bool, error) {
	return writeOne[bool](ctx, s.conn, `
		WITH ended AS (DELETE FROM tarn_statements WHERE branch = $1 AND table_id = $2 AND application = $3)
		SELECT EXISTS (SELECT FROM tarn_upkeep_tables WHERE branch = $1 AND table_id = $2 AND is_starved)`,
		table.Branch, table.TableID, application)
}
