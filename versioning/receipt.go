package versioning

import (
	"context"
	"errors"
	"time"

	"github.com/tarn-catalog/tarn/storage/postgres"
)

// ReceiptLifetime is how long a receipt is kept at least.
const ReceiptLifetime = time.Hour

// Receipt records the outcome of a request under a key that the client chose. A key gets one
// receipt, and a transaction that carries a taken key does not commit, so a request that is sent
// twice, to any servers, has one outcome.
type Receipt = postgres.Receipt

// Receipt returns the data stored under key, or nil.
func (s *Store) Receipt(ctx context.Context, key string) ([]byte, error) {
	found, err := s.db.Receipts(ctx, []string{key})
	if len(found) == 0 {
		return nil, err
	}
	return found[0].Data, nil
}

// PutReceipt records the outcome of a request that made no commit. It returns the data that the key
// then has, which is another attempt's if that came first.
func (s *Store) PutReceipt(ctx context.Context, receipt Receipt) ([]byte, error) {
	return s.db.PutReceipt(ctx, receipt, s.Now())
}

// CommitOfRequest returns a commit whose transaction had this Request, or the zero id. No ref need still have it.
func (s *Store) CommitOfRequest(ctx context.Context, digest []byte) (CommitID, error) {
	id, err := s.db.CommitOfRequest(ctx, digest)
	if errors.Is(err, postgres.ErrNotFound) {
		return CommitID{}, nil
	}
	if err != nil {
		return CommitID{}, err
	}
	return CommitID(id), nil
}

// takenReceipts returns the keys, among those that txns carry, that have a receipt.
func (s *Store) takenReceipts(ctx context.Context, txns []*Txn) (map[string]bool, error) {
	var keys []string
	for _, txn := range txns {
		if txn.Receipt != nil {
			keys = append(keys, txn.Receipt.Key)
		}
	}
	if len(keys) == 0 {
		return nil, nil
	}
	found, err := s.db.Receipts(ctx, keys)
	taken := map[string]bool{}
	for _, receipt := range found {
		taken[receipt.Key] = true
	}
	return taken, err
}
