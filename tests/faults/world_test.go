//go:build faults

package faults

import (
	"context"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	api "github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// world is two servers on one database and one object store, and their clients.
type world struct {
	t        *testing.T
	random   *rand.Rand
	database *database
	store    *store
	servers  [2]*server

	history  *history
	lastID   atomic.Int64
	rounds   []*ledgers
	current  atomic.Pointer[ledgers]
	stopLoad func()
}

// newWorld starts both servers at once, on a database that is empty and that they reach at an address.
func newWorld(t *testing.T, d *database, address string) *world {
	w := &world{t: t, random: rand.New(rand.NewPCG(*seed, 0)), database: d, store: startStore(t), history: &history{began: time.Now()}}
	for i := range w.servers {
		w.servers[i] = newServer(t, address, []string{"AWS_ENDPOINT_URL=http://" + w.store.door.address},
			"--warehouse", "s3://"+warehouseBucket, "--allow-location", "s3://"+clientBucket)
	}
	for _, s := range w.servers {
		s.awaitReady()
	}
	w.servers[0].REST("main").CreateNamespace(namespace)
	w.newRound()
	return w
}

// newRound turns the clients to new tables, so that a long run does not slow down as tables grow.
func (w *world) newRound() {
	next, s := newLedgers(len(w.rounds)), w.servers[0]
	thrift := stack.DialThrift(w.t, s.thrift.address)
	defer thrift.Close()
	// A connection that an earlier fault broke can still fail one request.
	for _, l := range next.all() {
		for _, name := range l.tables {
			await(w.t, "a new Iceberg table", func() bool {
				reply, err := s.Try(http.MethodPost, "/iceberg/v1/main/namespaces/"+namespace+"/tables", stack.Object{"name": name, "schema": stack.Schema()})
				return err == nil && (reply.Err() == nil || reply.Status == http.StatusConflict)
			})
		}
		if l.tables == nil {
			await(w.t, "a new Hive table", func() bool {
				_ = thrift.Call(w.t.Context(), "create_table", nil, hiveTable(l.name))
				return thrift.Call(w.t.Context(), "get_table", new(ms.Table), namespace, l.name) == nil
			})
		}
	}
	w.rounds = append(w.rounds, next)
	w.current.Store(next)
}

// startLoad gives each server a client for each kind of operation.
func (w *world) startLoad() {
	ctx, cancel := context.WithCancel(w.t.Context())
	var clients sync.WaitGroup
	for i, s := range w.servers {
		for _, kind := range kinds {
			c, random := &client{world: w, server: s, index: i}, rand.New(rand.NewPCG(w.random.Uint64(), 0))
			clients.Go(func() { c.repeat(ctx, kind, random) })
		}
	}
	w.stopLoad = func() { cancel(); clients.Wait() }
	w.t.Cleanup(w.stopLoad)
}

// awaitOperation returns once an operation that started at a time or later has matched.
func (w *world) awaitOperation(what string, start time.Duration, matches func(operation) bool) {
	await(w.t, what, func() bool { return slices.ContainsFunc(w.history.since(start), matches) })
}

// awaitProgress returns once each server has acknowledged a new operation of every kind.
func (w *world) awaitProgress() {
	start := w.history.now()
	for i := range w.servers {
		for _, kind := range kinds {
			w.awaitOperation("an acknowledged "+string(kind), start, func(op operation) bool {
				return op.server == i && op.kind == kind && op.outcome == acknowledged
			})
		}
	}
}

// judge ends the load, and requires the history and the catalog to be sound.
func (w *world) judge() evidence {
	w.stopLoad()
	// Caches could hide what the database or the store has lost.
	s := w.servers[0]
	require.NoError(w.t, s.Kill())
	s.restart()
	e := evidence{final: map[string][]string{}, commits: map[string]int{}}
	c := &client{world: w, server: s}
	defer c.hangUp()
	for _, round := range w.rounds {
		for _, l := range round.all() {
			start := w.history.now()
			e.final[l.name] = c.read(l).seen
			for _, read := range w.history.since(start) {
				require.Equal(w.t, acknowledged, read.outcome, read.problem)
			}
		}
	}
	for _, commit := range stack.Collect(w.t, s.API.Log(w.t.Context(), api.LogQuery{})) {
		e.commits[commit.Author]++
	}
	e.operations = w.history.since(0)
	w.t.Logf("seed %d, %d operations:%s", *seed, len(e.operations), e)
	require.NoError(w.t, e.check())
	w.t.Log(s.tarn("verify"))
	return e
}
