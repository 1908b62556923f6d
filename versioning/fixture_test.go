package versioning

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var ctx = context.Background()

// openStore is one server's view of a database: its own pool, caches and queues.
func openStore(t testing.TB, url string, options Options) *Store {
	db, err := postgres.Open(ctx, url)
	require.NoError(t, err)
	t.Cleanup(db.Close)
	store, err := Open(ctx, Stores{
		RefStore: db.Refs, ObjectStore: db.Objects, ReceiptStore: db.Receipts,
	}, options)
	require.NoError(t, err)
	return store
}

func newStore(t testing.TB) *Store { return openStore(t, pgtest.NewDatabase(t), Options{}) }

func rev(t require.TestingT, text string) Revision {
	parsed, err := ParseRevision(text)
	require.NoError(t, err)
	return parsed
}

func head(t require.TestingT, s *Store, text string) *Commit {
	version, err := s.Resolve(ctx, rev(t, text))
	require.NoError(t, err)
	return version.Commit
}

func stateOf(t require.TestingT, s *Store, commit *Commit) State {
	state, err := s.State(ctx, commit)
	require.NoError(t, err)
	return state
}

func contents(t require.TestingT, s *Store, text string) map[string]string {
	all := map[string]string{}
	for item, err := range stateOf(t, s, head(t, s, text)).Scan(ctx, "", "") {
		require.NoError(t, err)
		all[item.Key] = item.Value
	}
	return all
}

func writing(edits map[string]string) func(context.Context, *Txn) error {
	return func(_ context.Context, txn *Txn) error {
		for key, value := range edits {
			txn.Put(key, value)
		}
		return nil
	}
}

func put(t require.TestingT, s *Store, branch, key, value string) *Commit {
	commit, err := s.Transact(ctx, rev(t, branch), writing(map[string]string{key: value}))
	require.NoError(t, err)
	return commit
}

func createRef(t require.TestingT, s *Store, kind RefKind, name, from string) {
	_, err := s.CreateRef(ctx, NewRef{Name: name, Kind: kind, From: rev(t, from)})
	require.NoError(t, err)
}

// landTogether prepares transactions on one head and writes them as one batch.
func landTogether(t require.TestingT, s *Store, branch string, fns ...func(context.Context, *Txn) error) []verdict {
	start, err := s.Branch(ctx, rev(t, branch))
	require.NoError(t, err)
	txns := make([]*Txn, len(fns))
	for i, fn := range fns {
		txns[i], err = s.prepare(ctx, start, false, fn)
		require.NoError(t, err)
	}
	b, err := s.land(ctx, &queue{}, txns)
	require.NoError(t, err)
	return b.verdicts
}
