//go:build faults

package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	ms "github.com/tarn-catalog/tarn/storage/metastore"
)

const (
	namespace = "db"
	// longestPause, between a client's operations, keeps the load light.
	longestPause = 200 * time.Millisecond
)

// ledger names a list of writes, and the Iceberg tables that each hold all of it. One with none is a Hive table.
type ledger struct {
	name   string
	tables []string
	// isPartitions tells the two sorts of Hive ledger apart.
	isPartitions bool
}

// ledgers says where each kind of write goes. Merges share theirs with multi-table commits.
type ledgers struct{ single, pair, parameter, partitions ledger }

func newLedgers(round int) *ledgers {
	name := func(stem string) string { return fmt.Sprint(stem, round) }
	return &ledgers{
		single:     ledger{name: name("single"), tables: []string{name("single")}},
		pair:       ledger{name: name("pair"), tables: []string{name("left"), name("right")}},
		parameter:  ledger{name: name("parameter")},
		partitions: ledger{name: name("partitions"), isPartitions: true},
	}
}

func (l *ledgers) all() []ledger { return []ledger{l.single, l.pair, l.parameter, l.partitions} }

// client makes one request at a time, to one server.
type client struct {
	*world
	server    *server
	index     int // of the server
	metastore *ms.Client
}

func (c *client) newID() string { return fmt.Sprint("w", c.lastID.Add(1)) }

func (c *client) record(op operation, request func(*operation)) operation {
	op.server = c.index
	return c.history.record(op, request)
}

func (c *client) repeat(ctx context.Context, kind kind, random *rand.Rand) {
	defer c.hangUp()
	for ; ctx.Err() == nil; time.Sleep(time.Duration(random.Int64N(int64(longestPause)))) {
		switch l := c.current.Load(); kind {
		case appending:
			c.commit(kind, l.single)
		case transacting:
			c.commit(kind, l.pair)
		case merging:
			c.merge(l.pair)
		case altering:
			c.alter(l.parameter)
		case adding:
			c.addPartition(l.partitions)
		case reading:
			for _, i := range random.Perm(len(l.all())) {
				c.read(l.all()[i])
			}
			c.compareAtHead(l.pair)
		}
	}
}

// read reads each table of a ledger in a request of its own. The model has one list for all of them, so a
// change that reached one table before the other is not linearizable.
func (c *client) read(l ledger) (last operation) {
	switch {
	case l.isPartitions:
		last = c.listPartitions(l)
	case l.tables == nil:
		_, last = c.getTable(l)
	}
	for _, name := range l.tables {
		_, last = c.load(l, name)
	}
	return last
}
