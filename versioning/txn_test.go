package versioning

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/versioning/internal/tree"
	"github.com/tarn-catalog/tarn/versioning/internal/wire"
)

func increment(key string) func(context.Context, *Txn) error {
	return func(ctx context.Context, txn *Txn) error {
		value, err := txn.Get(ctx, key)
		count, _ := strconv.Atoi(value)
		txn.Put(key, strconv.Itoa(count+1))
		return err
	}
}

// A failure here means that stored commits no longer match what this code writes.
func TestCommitFormatIsPinned(t *testing.T) {
	commit := Commit{
		Note:    Note{Author: "etl", Message: "Load", Meta: map[string]string{"run": "7", "image": "v2"}},
		Parents: []CommitID{{1}, {2}}, Squashed: CommitID{3}, Time: time.UnixMicro(1_700_000_000_000_001).UTC(),
		generation: 300, jump: CommitID{4}, jumpGeneration: 296, nonce: 42, root: wire.Hash{5},
	}
	patch := commit
	patch.root, patch.isPatch, patch.patch = wire.Hash{}, true, []tree.Item{{Key: "a", Value: "1"}, {Key: "b"}}
	for want, commit := range map[string]*Commit{"0c015383625a7e663be1c19b3432264bad4ccddd": &commit, "0c217b3392ed2e9e9861f3c1af414c0e79b61dec": &patch} {
		data := commit.seal()
		require.Equal(t, want, commit.ID.String())
		decoded, err := decodeCommit(commit.ID, data)
		require.NoError(t, err)
		require.Equal(t, commit, decoded)
	}
}

func TestEachTransactionOfABatchGetsItsOwnVerdict(t *testing.T) {
	url := pgtest.NewDatabase(t)
	s := openStore(t, url, Options{})
	put(t, s, "main", "ns/a", "1")
	onlyReads := func(ctx context.Context, txn *Txn) error {
		txn.Put("other", "1")
		_, err := txn.Get(ctx, "x")
		return err
	}
	emptiesRange := func(ctx context.Context, txn *Txn) error {
		txn.Put("ns/a", "")
		empty, err := txn.IsEmpty(ctx, "ns/")
		require.True(t, empty)
		return err
	}
	pinned := func(_ context.Context, txn *Txn) error {
		txn.RequireUnmovedHead()
		txn.Put("pinned", "1")
		return nil
	}
	verdicts := landTogether(t, s, "main",
		increment("x"), increment("x"), onlyReads, writing(map[string]string{"ns/b": "1"}), emptiesRange, pinned, increment("y"))
	for i, stale := range []bool{false, true, true, false, true, true, false} {
		require.Equal(t, stale, verdicts[i].commit == nil, "transaction %d", i)
	}

	// The middle of a batch is a full version: readable, and good to build on.
	cold := openStore(t, url, Options{})
	createRef(t, cold, Branch, "middle", verdicts[3].commit.ID.String())
	put(t, cold, "middle", "z", "1")
	require.Equal(t, map[string]string{"ns/a": "1", "ns/b": "1", "x": "1", "z": "1"}, contents(t, openStore(t, url, Options{}), "middle"))
	require.Equal(t, map[string]string{"ns/a": "1", "ns/b": "1", "x": "1", "y": "1"}, contents(t, cold, "main"))
}

func TestNoIncrementIsLostAcrossServers(t *testing.T) {
	url := pgtest.NewDatabase(t) // a small pool must not deadlock either
	stores := []*Store{openStore(t, url, Options{}), openStore(t, url+"&pool_max_conns=2", Options{})}
	const writers, rounds = 16, 10
	var group errgroup.Group
	for writer := range writers {
		group.Go(func() error {
			for range rounds {
				for _, key := range []string{"shared", fmt.Sprint("own", writer)} {
					if _, err := stores[writer%2].Transact(ctx, Revision{}, increment(key)); err != nil {
						return err
					}
				}
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	all := contents(t, openStore(t, url, Options{}), "main")
	require.Equal(t, strconv.Itoa(writers*rounds), all["shared"])
	for writer := range writers {
		require.Equal(t, strconv.Itoa(rounds), all[fmt.Sprint("own", writer)])
	}
	require.Empty(t, head(t, stores[0], fmt.Sprint("main~", 2*writers*rounds)).Parents)
}

func TestATransactionThatKeepsLosingTakesTheLock(t *testing.T) {
	s := newStore(t)
	runs := 0
	_, err := s.Transact(ctx, Revision{}, func(ctx context.Context, txn *Txn) error {
		if runs++; runs <= optimisticAttempts {
			put(t, s, "main", "x", strconv.Itoa(10*runs))
		}
		return increment("x")(ctx, txn)
	})
	require.NoError(t, err)
	require.Equal(t, map[string]string{"x": "31"}, contents(t, s, "main"))
}

func TestAMergeRunsAgainAfterAnotherMerge(t *testing.T) {
	s := newStore(t)
	createRef(t, s, Branch, "dev", "main")
	source := put(t, s, "dev", "x", "1")
	merging := func(_ context.Context, txn *Txn) error {
		txn.Merges(source)
		return nil
	}
	runs := 0
	_, err := s.Transact(ctx, Revision{}, func(ctx context.Context, txn *Txn) error {
		switch runs++; runs {
		case 1:
			_, err := s.Transact(ctx, Revision{}, merging)
			require.NoError(t, err)
		case 2:
			put(t, s, "main", "unrelated", "1")
		}
		return merging(ctx, txn)
	})
	require.NoError(t, err)
	require.Equal(t, 2, runs)
}

func TestNothingToWriteMakesNoCommit(t *testing.T) {
	s := newStore(t)
	first := put(t, s, "main", "x", "1")
	commit, err := s.Transact(ctx, Revision{}, func(ctx context.Context, txn *Txn) error {
		value, err := txn.Get(ctx, "x")
		txn.Put("x", value)
		return err
	})
	require.NoError(t, err)
	require.Nil(t, commit)
	require.Equal(t, first.ID, head(t, s, "main").ID)
}

func TestAReceiptKeyCommitsOnce(t *testing.T) {
	s := newStore(t)
	withReceipt := func(key, writes string) func(context.Context, *Txn) error {
		return func(ctx context.Context, txn *Txn) error {
			txn.Receipt = &Receipt{Key: key, Data: []byte(writes)}
			return increment(writes)(ctx, txn)
		}
	}
	_, err := s.PutReceipt(ctx, Receipt{Key: "refused", Data: []byte("no")})
	require.NoError(t, err)
	verdicts := landTogether(t, s, "main", withReceipt("k", "a"), withReceipt("k", "b"), withReceipt("refused", "c"), increment("d"))
	require.ErrorIs(t, verdicts[2].err, ErrReceiptExists)
	_, err = s.Transact(ctx, Revision{}, withReceipt("k", "b"))
	require.ErrorIs(t, err, ErrReceiptExists)
	require.Equal(t, map[string]string{"a": "1", "d": "1"}, contents(t, s, "main"))
	stored, err := s.PutReceipt(ctx, Receipt{Key: "k", Data: []byte("late")})
	require.NoError(t, err)
	require.Equal(t, "a", string(stored))
}
