package postgres

import (
	"context"
	"time"
)

// UsageStore keeps what collections have measured of each table.
type UsageStore struct{ *conn }

// Usage is one table's. Its Body is the collector's business.
type Usage struct {
	TableID    string
	Body       []byte
	MeasuredAt time.Time
	// CollectedAt is nil until a collection that has measured the table runs to its end.
	CollectedAt *time.Time
}

// PutUsages stores the bodies that a collection has measured at a time.
func (s UsageStore) PutUsages(ctx context.Context, collection int64, at time.Time, all []Usage) error {
	var ids []string
	var bodies [][]byte
	for _, usage := range all {
		ids, bodies = append(ids, usage.TableID), append(bodies, usage.Body)
	}
	return s.exec(ctx, `
		INSERT INTO tarn_table_usage SELECT u.*, $3, $4 FROM unnest($1::text[], $2::bytea[]) u
		ON CONFLICT (table_id) DO UPDATE SET body = excluded.body, measured_by = $3, measured_at = $4`,
		ids, bodies, collection, at)
}

// FinishUsages notes that a collection has run to its end, and forgets the tables that have no folder any more.
func (s UsageStore) FinishUsages(ctx context.Context, collection int64) error {
	err := s.exec(ctx, `UPDATE tarn_table_usage SET collected_at = measured_at WHERE measured_by = $1`, collection)
	if err != nil {
		return err
	}
	return s.exec(ctx, `
		DELETE FROM tarn_table_usage u WHERE NOT EXISTS (SELECT FROM tarn_folders f WHERE f.table_id = u.table_id)`)
}

// Usage returns nil for a table that no collection has measured.
func (s UsageStore) Usage(ctx context.Context, tableID string) (*Usage, error) {
	rows, err := queryAll[Usage](ctx, s,
		`SELECT table_id, body, measured_at, collected_at FROM tarn_table_usage WHERE table_id = $1`, tableID)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return &rows[0], nil
}
