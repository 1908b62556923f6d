package versioning

import (
	"context"
	"time"

	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Stores are what the package needs of the database.
type Stores struct {
	RefStore
	ObjectStore
	ReceiptStore
}

// Package postgres describes the methods.
type (
	RefStore interface {
		Ref(ctx context.Context, key string) (postgres.Ref, error)
		Refs(ctx context.Context, kind, after string, limit int) ([]postgres.Ref, error)
		ExpiredRefs(ctx context.Context, now time.Time) ([]postgres.Ref, error)
		CreateRef(ctx context.Context, ref postgres.Ref, first []byte) (created postgres.Ref, err error)
		MoveRef(ctx context.Context, move postgres.Move) (ref postgres.Ref, err error)
		ResolveMove(ctx context.Context, move postgres.Move) (landed bool, err error)
		LockRef(ctx context.Context, key string, fn func(context.Context, *postgres.LockedRef) error) error
		RefMoves(ctx context.Context, q postgres.RefLogQuery) ([]postgres.RefMove, error)
	}
	ObjectStore interface {
		Nodes(ctx context.Context, hashes [][]byte) ([]postgres.Node, error)
		Commits(ctx context.Context, id []byte, limit int) ([]postgres.Commit, error)
		CommitIDs(ctx context.Context, low, high []byte, limit int) ([][]byte, error)
		PutObjects(ctx context.Context, move postgres.Move) error
		Expiries(ctx context.Context, after []byte, limit int) ([]postgres.Expiry, error)
		ExpiryOf(ctx context.Context, id []byte, key string) (at *time.Time, epoch int64, err error)
		SetExpiry(ctx context.Context, ids [][]byte, at *time.Time) error
		RenewEpochs(ctx context.Context, keys []string) error
		NodeHashes(ctx context.Context, after []byte, limit int) ([][]byte, error)
		MarkNodes(ctx context.Context, hashes [][]byte) error
		DeleteMarkedNodes(ctx context.Context, hashes [][]byte) error
	}
	ReceiptStore interface {
		Receipts(ctx context.Context, keys []string) ([]postgres.Receipt, error)
		PutReceipt(ctx context.Context, receipt postgres.Receipt, at time.Time) (data []byte, err error)
		DeleteReceipts(ctx context.Context, before time.Time) error
		CommitOfRequest(ctx context.Context, digest []byte) ([]byte, error)
	}
)
