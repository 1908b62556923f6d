package merge

import (
	"context"
	"crypto/rand"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/versioning"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

type idleCollector struct{ catalog.Collector }

func (idleCollector) NoteCommit(context.Context) {}

type countedWork struct{ closed int }

func (*countedWork) Write(context.Context) error { return nil }
func (w *countedWork) Close()                    { w.closed++ }

// Each attempt commits to the branch itself, and so loses. Under the lock, that commit can only land, and the attempt
// only end, once the lock has been given up.
func TestAnAttemptThatOutlastsItsBudgetGivesUpTheLock(t *testing.T) {
	defer func(usual []time.Duration) { lockBudgets = usual }(lockBudgets)
	lockBudgets = []time.Duration{time.Millisecond, time.Millisecond}
	db, err := postgres.Open(t.Context(), pgtest.NewDatabase(t))
	require.NoError(t, err)
	defer db.Close()
	store, err := versioning.Open(t.Context(), versioning.Stores{RefStore: db.Refs, ObjectStore: db.Objects, ReceiptStore: db.Receipts}, versioning.Options{})
	require.NoError(t, err)
	noRules := func(context.Context) (catalog.Rules, error) { return catalog.Rules{}, nil }
	c := catalog.New(store, &catalog.Hooks{Rules: noRules, Collector: idleCollector{}})
	main, err := versioning.ParseRevision("main")
	require.NoError(t, err)
	busy := catalog.Name{"busy"}
	change := func(ctx context.Context, w *catalog.Writer) error {
		return w.Put(ctx, catalog.Entry{Kind: catalog.Namespace, Name: busy, Properties: map[string]string{"k": rand.Text()}})
	}
	source, err := c.Write(t.Context(), catalog.Server, main, change)
	require.NoError(t, err)

	apply := func(losses int, lateFailure error) (Result, error) {
		var works []*countedWork
		plan := Plan{Publication: catalog.Publication{Source: source}, carryOut: func(ctx context.Context, a *attempt) error {
			target, err := a.writer.FindNamespace(ctx, busy)
			a.include(&item{Incoming: catalog.Incoming{Target: target}})
			works = append(works, &countedWork{})
			a.work.keep("id", works[len(works)-1])
			if err == nil && len(works) <= losses {
				_, err = c.Write(ctx, catalog.Server, main, change)
			}
			if err == nil && a.writer.HoldsBranch() {
				err = lateFailure
			}
			return errors.Join(err, change(ctx, a.writer))
		}}
		result, err := New(c, format.List{}, fileaccess.Policy{}, nil).Apply(t.Context(), catalog.Server, plan, versioning.CommitID{}, Options{Branch: main})
		for _, work := range works {
			require.Equal(t, 1, work.closed)
		}
		return result, err
	}

	result, err := apply(5, nil)
	require.NoError(t, err)
	require.NotNil(t, result.Commit, "the second round lands")

	_, err = apply(100, nil)
	require.Equal(t, catalog.Conflict, catalog.KindOf(err))
	require.ErrorContains(t, err, "busy: it keeps changing on main")

	diskFull := errors.New("the disk is full")
	_, err = apply(4, diskFull)
	require.ErrorIs(t, err, diskFull, "work that failed is not used again")
}
