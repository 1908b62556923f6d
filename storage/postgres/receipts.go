package postgres

import (
	"context"
	"errors"
	"time"
)

// ReceiptStore keeps the outcomes of requests that clients may repeat.
type ReceiptStore struct{ *conn }

// ErrReceiptExists means that a move carried a receipt whose key is taken, and nothing was written.
var ErrReceiptExists = errors.New("a receipt exists already")

// Receipt records the outcome of a request under a key that the client chose.
type Receipt struct {
	Key  string
	Data []byte
}

// Receipts returns those of the keys' receipts that exist.
func (s ReceiptStore) Receipts(ctx context.Context, keys []string) ([]Receipt, error) {
	return queryAll[Receipt](ctx, s, `SELECT key, data FROM tarn_receipts WHERE key = ANY ($1)`, keys)
}

// PutReceipt stores a receipt unless its key is taken, and returns the data that the key then has.
func (s ReceiptStore) PutReceipt(ctx context.Context, receipt Receipt, at time.Time) ([]byte, error) {
	// The update changes nothing, but returns a row that a concurrent writer has just committed.
	return writeOne[[]byte](ctx, s.conn, `
		INSERT INTO tarn_receipts (key, at, data) VALUES ($1, $2, $3)
		ON CONFLICT (key) DO UPDATE SET data = tarn_receipts.data
		RETURNING data`, receipt.Key, at, receipt.Data)
}

// DeleteReceipts deletes the receipts stored before a time.
func (s ReceiptStore) DeleteReceipts(ctx context.Context, before time.Time) error {
	return s.exec(ctx, `DELETE FROM tarn_receipts WHERE at < $1`, before)
}

// CommitOfRequest returns the id of a commit that was stored with a request's digest, or ErrNotFound.
func (s ReceiptStore) CommitOfRequest(ctx context.Context, digest []byte) ([]byte, error) {
	return queryOne[[]byte](ctx, s, `SELECT id FROM tarn_commits WHERE request = $1 LIMIT 1`, digest)
}
