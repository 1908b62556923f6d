package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// RunningMergeStore keeps the merges that servers are working on. Like renewals of locks, its statements do not go
// among the writers, whose queue can be too long for a heartbeat.
type RunningMergeStore struct{ *conn }

// RunningMerge is one try at a request. No two have the same Try, ID or Receipt.
type RunningMerge struct {
	Try, ID string
	// Receipt is the key under which its outcome is stored.
	Receipt string
	Body    []byte
}

// PutRunningMerge adds or renews a try's row, which then lasts for ttl. It returns the data of the row's receipt, or
// nil. The error is ErrExists if another try has the id or the receipt's key.
func (s RunningMergeStore) PutRunningMerge(ctx context.Context, m RunningMerge, ttl time.Duration) ([]byte, error) {
	var isOwn bool
	var receipt []byte
	var batch pgx.Batch
	batch.Queue(`UPDATE tarn_running_merges SET body = $2, expires_at = statement_timestamp() + $3 WHERE try = $1`,
		m.Try, m.Body, ttl)
	batch.Queue(`DELETE FROM tarn_running_merges WHERE try IN (
		SELECT try FROM tarn_running_merges WHERE expires_at <= statement_timestamp() FOR UPDATE SKIP LOCKED)`)
	batch.Queue(`INSERT INTO tarn_running_merges VALUES ($1, $2, $3, $4, statement_timestamp() + $5)
		ON CONFLICT DO NOTHING`, m.Try, m.ID, m.Receipt, m.Body, ttl)
	batch.Queue(`SELECT EXISTS (SELECT FROM tarn_running_merges WHERE try = $1),
		(SELECT data FROM tarn_receipts WHERE key = $2)`, m.Try, m.Receipt,
	).QueryRow(func(row pgx.Row) error { return row.Scan(&isOwn, &receipt) })
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	if err := s.pool.SendBatch(ctx, &batch).Close(); err != nil {
		return nil, failure(err)
	}
	if !isOwn {
		return nil, ErrExists
	}
	return receipt, nil
}

// DeleteRunningMerge removes a try's row. One that is gone is no error.
func (s RunningMergeStore) DeleteRunningMerge(ctx context.Context, try string) error {
	_, err := queryAll[struct{}](ctx, s, `DELETE FROM tarn_running_merges WHERE try = $1`, try)
	return err
}

// RunningMerges returns those that have neither expired nor got an outcome.
func (s RunningMergeStore) RunningMerges(ctx context.Context) ([]RunningMerge, error) {
	return queryAll[RunningMerge](ctx, s, `
		SELECT try, id, receipt, body FROM tarn_running_merges
		WHERE expires_at > statement_timestamp() AND NOT EXISTS (SELECT FROM tarn_receipts WHERE key = receipt)`)
}

// RunningMerge returns the one with an id, or ErrNotFound if there is none or it has expired.
func (s RunningMergeStore) RunningMerge(ctx context.Context, id string) (RunningMerge, error) {
	return queryOne[RunningMerge](ctx, s, `
		SELECT try, id, receipt, body FROM tarn_running_merges
		WHERE id = $1 AND expires_at > statement_timestamp()`, id)
}
