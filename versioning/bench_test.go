package versioning

import (
	"context"
	"crypto/md5"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// Keys and values have the sizes of the catalog's, and keys are scattered as its ids are.
func benchKey(i int) string { return fmt.Sprintf("e%x", md5.Sum(fmt.Append(nil, i))) }

func benchValue() string { return fmt.Sprintf("%0200d", rand.Int64()) }

// BenchmarkStoreSize shows that cost does not follow the number of entries. Each operation picks its
// entries among 1,000 that are spread over the whole tree.
func BenchmarkStoreSize(b *testing.B) {
	for _, size := range []int{1_000, 1_000_000} {
		s := newStore(b)
		edits := make(map[string]string, size)
		for i := range size {
			edits[benchKey(i)] = benchValue()
		}
		_, err := s.Transact(ctx, Revision{}, writing(edits))
		require.NoError(b, err)
		change := func(count int) func(context.Context, *Txn) error {
			return func(ctx context.Context, txn *Txn) error {
				for range count {
					key := benchKey(rand.IntN(1_000))
					if _, err := txn.Get(ctx, key); err != nil {
						return err
					}
					txn.Put(key, benchValue())
				}
				return nil
			}
		}
		for range 100 { // warm the cache
			_, err = s.Transact(ctx, Revision{}, change(100))
			require.NoError(b, err)
		}
		branches := 0
		newBranch := func() string {
			branches++
			createRef(b, s, Branch, fmt.Sprint("b", branches), "main")
			return fmt.Sprint("b", branches)
		}

		b.Run(fmt.Sprintf("op=branch/entries=%d", size), func(b *testing.B) {
			for b.Loop() {
				newBranch()
			}
		})
		b.Run(fmt.Sprintf("op=commit/entries=%d", size), func(b *testing.B) {
			for b.Loop() {
				_, err := s.Transact(ctx, Revision{}, change(1))
				require.NoError(b, err)
			}
		})
		b.Run(fmt.Sprintf("op=merge10/entries=%d", size), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				branch := newBranch()
				_, err := s.Transact(ctx, rev(b, branch), change(10))
				require.NoError(b, err)
				_, err = s.Transact(ctx, Revision{}, change(1)) // the target moves too
				require.NoError(b, err)
				b.StartTimer()
				mergeInto(b, s, branch)
			}
		})
	}
}

func mergeInto(b *testing.B, s *Store, branch string) {
	source := head(b, s, branch)
	_, err := s.Transact(ctx, Revision{}, func(ctx context.Context, txn *Txn) error {
		bases, err := s.MergeBases(ctx, source, txn.Start().Commit)
		if err != nil {
			return err
		}
		incoming, err := Merge(ctx, []State{stateOf(b, s, bases[0])}, stateOf(b, s, source), txn)
		for _, in := range incoming {
			txn.Put(in.Key, in.Source)
		}
		txn.Merges(source)
		return err
	})
	require.NoError(b, err)
}
