package postgres

import (
	"context"
	"time"
)

// ExportStore keeps exports and their tables, the followed branches, and what was put in Glue or a metastore.
type ExportStore struct{ *conn }

// The states of an export. A deleted one stays until its directory is empty.
const (
	ExportRunning = "running"
	ExportDone    = "done"
	ExportFailed  = "failed"
	ExportDeleted = "deleted"
)

// Export is the record of one export.
type Export struct {
	ID                    int64
	Destination, Registry string
	Commit                []byte
	Directory, State      string
	// Complete means that all of its files are written.
	Complete, Followed, Cancelled bool
	// LeftFiles is how many files the last sweep of its directory left, or nil before the first.
	LeftFiles *int64
	Details   []byte
	StartedAt time.Time
	// AliveAt is when it last showed that it runs, or when it ended. SinceAlive is the time since.
	AliveAt    time.Time
	SinceAlive time.Duration
}

const exportColumns = `id, destination, registry, commit_id, directory, state, complete, followed, cancelled,
	left_files, details, started_at, alive_at, statement_timestamp() - alive_at`

// AddExport records an export as running, and returns it with its id and times.
func (s ExportStore) AddExport(ctx context.Context, e Export) (Export, error) {
	return queryOne[Export](ctx, s, `
		INSERT INTO tarn_exports (destination, registry, commit_id, directory, followed, details)
		VALUES ($1, $2, $3, $4, $5, $6) RETURNING `+exportColumns,
		e.Destination, e.Registry, e.Commit, e.Directory, e.Followed, e.Details)
}

// UpdateExport stores the State, Complete and Details of an export. It returns ErrNotFound if that no longer runs.
func (s ExportStore) UpdateExport(ctx context.Context, e Export) (Export, error) {
	return queryOne[Export](ctx, s, `
		UPDATE tarn_exports SET state = $2, complete = complete OR $3, details = $4, alive_at = statement_timestamp()
		WHERE id = $1 AND state = 'running' RETURNING `+exportColumns, e.ID, e.State, e.Complete, e.Details)
}

// CancelExport asks a running export to stop.
func (s ExportStore) CancelExport(ctx context.Context, id int64) error {
	return s.exec(ctx, `UPDATE tarn_exports SET cancelled = true WHERE id = $1 AND state = 'running'`, id)
}

// FailExports marks every running export to a destination as failed.
func (s ExportStore) FailExports(ctx context.Context, destination string) error {
	return s.exec(ctx, `
		UPDATE tarn_exports SET state = 'failed' WHERE destination = $1 AND state = 'running'`, destination)
}

// Export returns an export that is not deleted, or ErrNotFound.
func (s ExportStore) Export(ctx context.Context, id int64) (Export, error) {
	return queryOne[Export](ctx, s, `
		SELECT `+exportColumns+` FROM tarn_exports WHERE id = $1 AND state <> 'deleted'`, id)
}

// Exports returns up to limit exports below an id, newest first, to one destination or, for "", to all.
func (s ExportStore) Exports(ctx context.Context, destination string, below int64, limit int) ([]Export, error) {
	return queryAll[Export](ctx, s, `
		SELECT `+exportColumns+` FROM tarn_exports
		WHERE (destination = $1 OR $1 = '') AND id < $2 AND state <> 'deleted' ORDER BY id DESC LIMIT $3`,
		destination, below, limit)
}

// AllExports returns every export to a destination, newest first, the deleted ones included.
func (s ExportStore) AllExports(ctx context.Context, destination string) ([]Export, error) {
	return queryAll[Export](ctx, s, `
		SELECT `+exportColumns+` FROM tarn_exports WHERE destination = $1 ORDER BY id DESC`, destination)
}

// DeleteExport marks an export as deleted, and forgets its tables.
func (s ExportStore) DeleteExport(ctx context.Context, id int64) error {
	return s.exec(ctx, `
		WITH forgotten AS (DELETE FROM tarn_export_tables WHERE export = $1)
		UPDATE tarn_exports SET state = 'deleted', complete = false WHERE id = $1`, id)
}

// SweptExport notes how many files are left in an export's directory. A deleted one with none is forgotten.
func (s ExportStore) SweptExport(ctx context.Context, id, left int64) error {
	return s.exec(ctx, `
		WITH forgotten AS (DELETE FROM tarn_exports WHERE id = $1 AND state = 'deleted' AND $2::bigint = 0)
		UPDATE tarn_exports SET left_files = $2 WHERE id = $1 AND (state <> 'deleted' OR $2 > 0)`, id, left)
}

// ExportTable is one table of an export. Listings leave its Content out.
type ExportTable struct {
	Export           int64
	Name, TableID    string
	Summary, Content []byte
}

// AddExportTable adds a table to an export.
func (s ExportStore) AddExportTable(ctx context.Context, t ExportTable) error {
	return s.exec(ctx, `
		INSERT INTO tarn_export_tables VALUES ($1, $2, $3, $4, $5)`, t.Export, t.Name, t.TableID, t.Summary, t.Content)
}

// ExportTables lists the tables of an export by name.
func (s ExportStore) ExportTables(ctx context.Context, export int64) ([]ExportTable, error) {
	return queryAll[ExportTable](ctx, s,
		`SELECT export, name, table_id, summary, NULL::bytea FROM tarn_export_tables WHERE export = $1 ORDER BY name`,
		export)
}

// ExportTable returns one table of an export, or ErrNotFound.
func (s ExportStore) ExportTable(ctx context.Context, export int64, name string) (ExportTable, error) {
	return queryOne[ExportTable](ctx, s, `
		SELECT * FROM tarn_export_tables WHERE export = $1 AND name = $2`, export, name)
}

// IsExportRepeated reports whether a later, complete export has all of an export's tables as that does.
func (s ExportStore) IsExportRepeated(ctx context.Context, id, later int64) (bool, error) {
	return queryOne[bool](ctx, s, `
		SELECT EXISTS (
			SELECT FROM tarn_exports a, tarn_exports b
			WHERE a.id = $1 AND b.id = $2 AND b.complete AND a.registry = b.registry)
		AND NOT EXISTS (
			SELECT name, content FROM tarn_export_tables WHERE export = $1
			EXCEPT SELECT name, content FROM tarn_export_tables WHERE export = $2)`, id, later)
}

// LastExportOf returns a table as the newest complete export to a destination has it, or ErrNotFound.
// One that gave it the same name goes first.
func (s ExportStore) LastExportOf(ctx context.Context, destination, tableID, name string) (ExportTable, error) {
	return queryOne[ExportTable](ctx, s, `
		SELECT t.* FROM tarn_export_tables t JOIN tarn_exports e ON e.id = t.export
		WHERE e.destination = $1 AND t.table_id = $2 AND e.complete ORDER BY t.name = $3 DESC, e.id DESC LIMIT 1`,
		destination, tableID, name)
}

// Follow is the record of a branch that is exported whenever it changes.
type Follow struct {
	Destination string
	Details     []byte
	// RanAt is when it last ran, and SinceRun the time since.
	RanAt    time.Time
	SinceRun time.Duration
}

const followColumns = `destination, details, ran_at, statement_timestamp() - ran_at`

// PutFollow adds or replaces the follow to a destination, as having just run.
func (s ExportStore) PutFollow(ctx context.Context, destination string, details []byte) error {
	return s.exec(ctx, `
		INSERT INTO tarn_export_follows VALUES ($1, $2)
		ON CONFLICT (destination) DO UPDATE SET details = excluded.details, ran_at = excluded.ran_at`,
		destination, details)
}

// UpdateFollow is PutFollow, unless the follow has been deleted.
func (s ExportStore) UpdateFollow(ctx context.Context, destination string, details []byte) error {
	return s.exec(ctx, `
		UPDATE tarn_export_follows SET details = $2, ran_at = statement_timestamp() WHERE destination = $1`,
		destination, details)
}

// Follow returns the follow to a destination, or ErrNotFound.
func (s ExportStore) Follow(ctx context.Context, destination string) (Follow, error) {
	return queryOne[Follow](ctx, s, `
		SELECT `+followColumns+` FROM tarn_export_follows WHERE destination = $1`, destination)
}

// Follows returns all follows.
func (s ExportStore) Follows(ctx context.Context) ([]Follow, error) {
	return queryAll[Follow](ctx, s, `SELECT `+followColumns+` FROM tarn_export_follows ORDER BY destination`)
}

// DeleteFollow removes the follow to a destination and returns it, or ErrNotFound.
func (s ExportStore) DeleteFollow(ctx context.Context, destination string) (Follow, error) {
	return queryOne[Follow](ctx, s, `
		DELETE FROM tarn_export_follows WHERE destination = $1 RETURNING `+followColumns, destination)
}

// Registration is a table that an export has put in Glue or a metastore.
type Registration struct {
	Destination, Registry, Name string
	// Source is the name of the table that it stands for.
	Source []string
	// Oldest is the first export that it may point into.
	Oldest int64
}

// BeginRegistration notes that a table is about to be switched to the export Oldest.
func (s ExportStore) BeginRegistration(ctx context.Context, r Registration) error {
	return s.exec(ctx, `
		INSERT INTO tarn_export_registrations VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (destination, registry, name) DO UPDATE SET source = excluded.source`,
		r.Destination, r.Registry, r.Name, r.Source, r.Oldest)
}

// EndRegistration notes that a table no longer needs any export before Oldest.
func (s ExportStore) EndRegistration(ctx context.Context, r Registration) error {
	return s.exec(ctx, `
		UPDATE tarn_export_registrations SET oldest = $4 WHERE (destination, registry, name) = ($1, $2, $3)`,
		r.Destination, r.Registry, r.Name, r.Oldest)
}

// DeleteRegistration forgets a table that has been dropped from its registry.
func (s ExportStore) DeleteRegistration(ctx context.Context, r Registration) error {
	return s.exec(ctx, `
		DELETE FROM tarn_export_registrations WHERE (destination, registry, name) = ($1, $2, $3)`,
		r.Destination, r.Registry, r.Name)
}

// Registrations returns the tables that exports to a destination have put in a registry.
func (s ExportStore) Registrations(ctx context.Context, destination, registry string) ([]Registration, error) {
	return queryAll[Registration](ctx, s,
		`SELECT * FROM tarn_export_registrations WHERE destination = $1 AND registry = $2 ORDER BY name`,
		destination, registry)
}

// RegistrationsOf returns the tables that may point into an export.
func (s ExportStore) RegistrationsOf(ctx context.Context, export int64) ([]Registration, error) {
	return queryAll[Registration](ctx, s, `
		SELECT r.* FROM tarn_exports e
		JOIN tarn_export_tables t ON t.export = e.id
		JOIN tarn_export_registrations r ON (r.destination, r.registry, r.name) = (e.destination, e.registry, t.name)
		WHERE e.id = $1 AND e.complete AND r.oldest <= e.id ORDER BY r.name`, export)
}
