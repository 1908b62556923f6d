package access

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

type lock struct {
	ID    int64 `thrift:"1"`
	State int32 `thrift:"2"`
}

func lockTable(c *stack.Thrift, database, table string) lock {
	const exclusive, onTable = int32(3), int32(2)
	return stack.Ask[lock](c, "lock", ms.Fields{[]ms.Fields{{exclusive, onTable, database, table}}, nil, "user", "host"})
}

func TestALockIsItsPrincipalsOwn(t *testing.T) {
	const acquired, waiting = 1, 2
	l := start(t)
	l.Principal("ann", "write * sales")
	l.Principal("bob", "write * sales")
	ann, bob := l.ThriftAs("ann", "main"), l.ThriftAs("bob", "main")
	anns, bobs := lockTable(ann, "sales", "orders"), lockTable(bob, "sales", "orders")

	for _, call := range []string{"heartbeat", "check_lock", "unlock"} {
		assert.ErrorContains(t, bob.Call(t.Context(), call, nil, ms.Fields{anns.ID}), "another principal", call)
	}
	require.EqualValues(t, waiting, stack.Ask[lock](bob, "check_lock", ms.Fields{bobs.ID}).State)

	l.Another().ThriftAs("ann", "main").Do("unlock", ms.Fields{anns.ID})
	ann.Do("unlock", ms.Fields{anns.ID})
	require.EqualValues(t, acquired, stack.Ask[lock](bob, "check_lock", ms.Fields{bobs.ID}).State)

	l.ThriftAs("admin", "main").Do("unlock", ms.Fields{bobs.ID})
	bob.Throws(ms.NoSuchLock, "heartbeat", ms.Fields{bobs.ID})
}

func TestLocksNameNoTableThatTheCallerMayNotRead(t *testing.T) {
	l := start(t)
	l.Principal("ann", "read * hr.eu")
	lockTable(l.ThriftAs("admin", "main"), "hr", "pay")
	type shown struct {
		Locks []lock `thrift:"1"`
	}
	require.Len(t, stack.Ask[shown](l.ThriftAs("admin", "main"), "show_locks", ms.Fields{"hr"}).Locks, 1)
	require.Empty(t, stack.Ask[shown](l.ThriftAs("ann", "main"), "show_locks", ms.Fields{"hr"}).Locks)
}
