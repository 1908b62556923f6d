//go:build faults

package faults

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fault returns once it has certainly struck, and has been mended. Some need no victim.
type fault struct {
	name   string
	strike func(w *world, victim *server)
}

var (
	lostStatements = []fault{
		{"a move is lost", atStatement(loneMove, requestLost)},
		{"a move's reply is lost", atStatement(loneMove, replyLost)},
		{"a move arrives late", atStatement(loneMove, deliveredLate)},
		{"a COMMIT is lost", atStatement(moveCommit, requestLost)},
		{"a COMMIT's reply is lost", atStatement(moveCommit, replyLost)},
		{"a COMMIT arrives late", atStatement(moveCommit, deliveredLate)},
	}
	allFaults = append([]fault{
		{"a server is killed", killServer},
		{"a server is killed as it commits", killCommittingServer},
		{"a server is frozen while it holds main", freezeServer},
		{"Postgres is killed", killPostgres},
		{"a server is cut off from Postgres", cutOffDatabase},
		{"clients are cut off", cutOffClients},
		{"replies to clients are lost", loseReplies},
		{"the store is away", cutOffStore},
		{"a reply of the store is lost", func(w *world, _ *server) { w.store.door.spring(writeRequest, replyLost, nil) }},
		{"the store is full", fillStore},
	}, lostStatements...)
)

func TestNoFaultLosesOrRepeatsAWrite(t *testing.T) {
	t.Parallel()
	d := startDatabase(t)
	w := newWorld(t, d, d.door.address)
	w.startLoad()
	w.awaitProgress()
	for w.suffer(allFaults); w.history.now() < *duration && !t.Failed(); w.suffer(allFaults) {
		w.newRound()
	}
	e := w.judge()
	require.True(t, slices.ContainsFunc(e.operations, func(op operation) bool {
		return op.outcome == unknown && slices.Contains(e.final[op.ledger], op.id)
	}), "no write landed unknown to its client")
	rejectsDoctoring(t, e)
}

// suffer strikes with each fault once, in a random order, and requires service to resume after each.
func (w *world) suffer(faults []fault) {
	for _, i := range w.random.Perm(len(faults)) {
		w.pause()
		victim := w.random.IntN(len(w.servers))
		w.t.Logf("%6.1fs, server %d: %s", w.history.now().Seconds(), victim, faults[i].name)
		faults[i].strike(w, w.servers[victim])
		w.awaitProgress()
	}
}

func (w *world) pause() { time.Sleep(time.Duration(w.random.Int64N(int64(longestPause)))) }

// awaitFailure returns once a write has failed with a text in its message.
func (w *world) awaitFailure(start time.Duration, text string) {
	w.awaitOperation("a write to fail with "+text, start, func(op operation) bool {
		return op.kind != reading && op.outcome == unknown && strings.Contains(op.problem, text)
	})
}

func atStatement(at event, fate fate) func(*world, *server) {
	return func(_ *world, s *server) { s.postgres.spring(at, fate, nil) }
}

func killServer(w *world, s *server) {
	require.NoError(w.t, s.Kill())
	s.restart()
}

func killCommittingServer(w *world, s *server) {
	at := []event{loneMove, lockedMove, moveCommit}[w.random.IntN(3)]
	s.postgres.spring(at, replyLost, func() { assert.NoError(w.t, s.Kill()) })
	s.restart()
}

func freezeServer(w *world, s *server) {
	const eviction = "terminating connection due to idle-in-transaction timeout"
	evictions := w.database.logged(eviction)
	s.postgres.spring(lockedMove, delivered, func() {
		assert.NoError(w.t, s.Signal(syscall.SIGSTOP))
		time.Sleep(lateness) // a signal takes a moment to stop every thread
	})
	frozen := w.history.now()
	await(w.t, "Postgres to end the frozen session", func() bool { return w.database.logged(eviction) > evictions })
	w.awaitOperation("the other server to write main", frozen, func(op operation) bool {
		return op.kind != reading && op.outcome == acknowledged && w.servers[op.server] != s
	})
	require.NoError(w.t, s.Signal(syscall.SIGCONT))
}

func killPostgres(w *world, s *server) {
	start := w.history.now()
	s.postgres.spring(loneMove, delivered, nil) // so that writes are under way
	w.database.kill()
	w.awaitFailure(start, "database is unavailable")
	w.database.start()
	require.Positive(w.t, w.database.logged("automatic recovery in progress"))
}

func cutOffDatabase(w *world, s *server) {
	start := w.history.now()
	s.postgres.spring(loneMove, replyLost, func() { s.postgres.locked(func() { s.postgres.isDown = true }) })
	s.postgres.cut()
	w.awaitFailure(start, "database is unavailable")
	s.postgres.setDown(false)
}

func cutOffClients(w *world, s *server) {
	s.rest.spring(writeRequest, delivered, nil)
	require.Positive(w.t, s.rest.cut())
	s.thrift.spring(writeRequest, delivered, nil)
	require.Positive(w.t, s.thrift.cut())
}

// loseReplies goes on until a client of each protocol is left in doubt about a write that has landed.
func loseReplies(w *world, s *server) {
	c := &client{world: w, server: s, index: slices.Index(w.servers[:], s)}
	defer c.hangUp()
	for _, door := range []struct {
		*link
		ledger ledger
	}{{s.rest, w.current.Load().single}, {s.thrift, w.current.Load().parameter}} {
		start := w.history.now()
		await(w.t, "a write to land without a reply", func() bool {
			door.spring(writeRequest, replyLost, nil)
			landed := c.read(door.ledger).seen
			return slices.ContainsFunc(w.history.since(start), func(op operation) bool { return op.outcome == unknown && slices.Contains(landed, op.id) })
		})
	}
}

func cutOffStore(w *world, _ *server) {
	start := w.history.now()
	w.store.door.setDown(true)
	w.awaitFailure(start, "gave up after")
	w.store.door.setDown(false)
}

func fillStore(w *world, _ *server) {
	start := w.history.now()
	w.store.setQuota(1)
	w.awaitFailure(start, "QuotaExceeded")
	w.store.setQuota(0)
}
