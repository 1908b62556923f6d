package postgres

import (
	"context"
	"time"
)

// CollectionStore keeps the garbage collector's runs, its settings, its marks on warehouses, and what was erased.
type CollectionStore struct{ *conn }

// Retention says how long the refs that match a pattern keep their history.
type Retention struct {
	Refs    string
	Seconds int64
}

// Retentions returns all of them, by pattern.
func (s CollectionStore) Retentions(ctx context.Context) ([]Retention, error) {
	return queryAll[Retention](ctx, s, `SELECT refs, seconds FROM tarn_retention ORDER BY refs`)
}

// PutRetention sets one, and logs that.
func (s CollectionStore) PutRetention(ctx context.Context, r Retention, event AuditEvent) error {
	return s.exec(ctx, `
		WITH put AS (
			INSERT INTO tarn_retention VALUES ($5, $6) ON CONFLICT (refs) DO UPDATE SET seconds = $6 RETURNING 1)
		`+auditFrom+`put`, event.with(r.Refs, r.Seconds)...)
}

// DeleteRetention removes one and logs that, or returns ErrNotFound.
func (s CollectionStore) DeleteRetention(ctx context.Context, refs string, event AuditEvent) error {
	return s.execOne(ctx, ErrNotFound, `
		WITH deleted AS (DELETE FROM tarn_retention WHERE refs = $5 RETURNING 1)
		`+auditFrom+`deleted`, event.with(refs)...)
}

// Collection is one run of the garbage collector. Its State and Body are its package's business.
type Collection struct {
	ID        int64
	StartedAt time.Time
	State     string
	Body      []byte
	// SinceAlive is the time since it was last stored.
	SinceAlive time.Duration
}

// AddCollection returns the new run's id. Only the newest keep runs stay.
func (s CollectionStore) AddCollection(ctx context.Context, c Collection, keep int) (int64, error) {
	return queryOne[int64](ctx, s, `
		WITH added AS (INSERT INTO tarn_collections (started_at, state, body) VALUES ($1, $2, $3) RETURNING id),
		forgotten AS (DELETE FROM tarn_collections WHERE id <= (SELECT id FROM added) - $4)
		SELECT id FROM added`, c.StartedAt, c.State, c.Body, keep)
}

// UpdateCollection stores a run's State and Body.
func (s CollectionStore) UpdateCollection(ctx context.Context, c Collection) error {
	return s.exec(ctx, `
		UPDATE tarn_collections SET state = $2, body = $3, alive_at = statement_timestamp() WHERE id = $1`,
		c.ID, c.State, c.Body)
}

// Collections returns up to limit runs below an id, newest first.
func (s CollectionStore) Collections(ctx context.Context, below int64, limit int) ([]Collection, error) {
	return queryAll[Collection](ctx, s, `
		SELECT id, started_at, state, body, statement_timestamp() - alive_at FROM tarn_collections WHERE id < $1
		ORDER BY id DESC LIMIT $2`, below, limit)
}

// thisDatabase differs in a copy that was made by a backup, pg_dump or a template, and not in a standby.
const thisDatabase = `concat_ws('/',
	(SELECT system_identifier FROM pg_control_system()),
	(SELECT oid FROM pg_database WHERE datname = current_database()),
	'tarn_refs'::regclass::oid)`

// Marker is a file by which a database says that it uses a warehouse.
type Marker struct {
	Location string
	// IsOwn is false if the row was copied from another database.
	IsOwn bool
	// IsFirst means that the database had the warehouse before any other that has it now.
	IsFirst bool
	Age     time.Duration
}

// Markers returns them newest first.
func (s CollectionStore) Markers(ctx context.Context) ([]Marker, error) {
	return queryAll[Marker](ctx, s, `
		SELECT location, database = `+thisDatabase+`, is_first, statement_timestamp() - at
		FROM tarn_warehouse_markers ORDER BY at DESC, location`)
}

// AddMarker stores a marker as this database's.
func (s CollectionStore) AddMarker(ctx context.Context, location string, isFirst bool) error {
	return s.exec(ctx, `INSERT INTO tarn_warehouse_markers VALUES ($1, `+thisDatabase+`, $2)`, location, isFirst)
}

// DeleteMarker forgets one.
func (s CollectionStore) DeleteMarker(ctx context.Context, location string) error {
	return s.exec(ctx, `DELETE FROM tarn_warehouse_markers WHERE location = $1`, location)
}

// unmarkedOriginal is a stored format. It is the comment of tarn_refs, which every release has.
const unmarkedOriginal = "loaded from a database without a marker"

// HasUnmarkedOriginal reports whether the database was loaded from the backup of one that had no marker, as under a
// release that wrote none.
func (s CollectionStore) HasUnmarkedOriginal(ctx context.Context) (bool, error) {
	return queryOne[bool](ctx, s,
		`SELECT obj_description('tarn_refs'::regclass, 'pg_class') IS NOT DISTINCT FROM $1`, unmarkedOriginal)
}

// ForgetUnmarkedOriginal notes that it is gone.
func (s CollectionStore) ForgetUnmarkedOriginal(ctx context.Context) error {
	return s.exec(ctx, `COMMENT ON TABLE tarn_refs IS NULL`)
}

// WarehouseClaim is what a database knows of its right to the warehouse, besides markers.
type WarehouseClaim struct {
	// IsConfirmed is false after an upgrade from a release that wrote no marker, until an admin has collected.
	IsConfirmed bool
	// AloneSince is the time of the last take-over, or else of the last change under such a release.
	AloneSince time.Time
}

// WarehouseClaim returns the database's.
func (s CollectionStore) WarehouseClaim(ctx context.Context) (WarehouseClaim, error) {
	return queryOne[WarehouseClaim](ctx, s, `SELECT is_confirmed, alone_since FROM tarn_warehouse_claim`)
}

// ConfirmWarehouseClaim stores it as confirmed.
func (s CollectionStore) ConfirmWarehouseClaim(ctx context.Context, aloneSince time.Time) error {
	return s.exec(ctx, `UPDATE tarn_warehouse_claim SET is_confirmed = true, alone_since = $1`, aloneSince)
}

// PutErased notes that versions of a table are erased.
func (s CollectionStore) PutErased(ctx context.Context, tableID string, keys [][]byte, at time.Time) error {
	return s.exec(ctx, `
		WITH tables AS (INSERT INTO tarn_erased_tables VALUES ($1) ON CONFLICT DO NOTHING)
		INSERT INTO tarn_erased SELECT key, $1, $3 FROM unnest($2::bytea[]) key ON CONFLICT DO NOTHING`,
		tableID, keys, at)
}

// ErasedTables returns the ids of the tables that have erased versions.
func (s CollectionStore) ErasedTables(ctx context.Context) ([]string, error) {
	return queryAll[string](ctx, s, `SELECT table_id FROM tarn_erased_tables`)
}

// ErasedAt returns when a version was erased, or ErrNotFound.
func (s CollectionStore) ErasedAt(ctx context.Context, key []byte) (time.Time, error) {
	return queryOne[time.Time](ctx, s, `SELECT at FROM tarn_erased WHERE key = $1`, key)
}
