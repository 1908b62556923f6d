package postgres

import (
	"context"
	"time"
)

// MarkerStore keeps the database's marks on its warehouses.
type MarkerStore struct{ *conn }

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
func (s MarkerStore) Markers(ctx context.Context) ([]Marker, error) {
	return queryAll[Marker](ctx, s, `
		SELECT location, database = `+thisDatabase+`, is_first, statement_timestamp() - at
		FROM tarn_warehouse_markers ORDER BY at DESC, location`)
}

// AddMarker stores a marker as this database's.
func (s MarkerStore) AddMarker(ctx context.Context, location string, isFirst bool) error {
	return s.exec(ctx, `INSERT INTO tarn_warehouse_markers VALUES ($1, `+thisDatabase+`, $2)`, location, isFirst)
}

// DeleteMarker forgets one.
func (s MarkerStore) DeleteMarker(ctx context.Context, location string) error {
	return s.exec(ctx, `DELETE FROM tarn_warehouse_markers WHERE location = $1`, location)
}
