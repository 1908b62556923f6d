package hive

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const shared, exclusive = int32(1), int32(3)

type lock struct {
	ID    int64 `thrift:"1"`
	State int32 `thrift:"2"`
}

func (l lock) granted() bool { return l.State == 1 }

func ask(c *stack.Thrift, kind int32, database, table string) lock {
	return stack.Ask[lock](c, "lock", ms.Fields{[]ms.Fields{{kind, int32(2), database, table}}, nil, "user", "host"})
}

func (l lock) check(c *stack.Thrift) bool {
	return stack.Ask[lock](c, "check_lock", ms.Fields{l.ID}).granted()
}

func TestLocksArePerBranchAndGrantedInOrder(t *testing.T) {
	l := start(t)
	one, two := l.main.Thrift, l.Another().Thrift("main")
	l.branch("dev")
	first := ask(one, shared, "sales", "t")
	second, third := ask(two, exclusive, "Sales", "T"), ask(one, shared, "sales@main", "t")
	require.Equal(t, []bool{true, false, false}, []bool{first.granted(), second.granted(), third.granted()})
	require.True(t, ask(two, exclusive, "sales__dev", "t").granted())
	require.True(t, ask(two, exclusive, "sales", "t2").granted())
	require.False(t, ask(two, exclusive, "sales", "").granted())

	two.Do("unlock", ms.Fields{first.ID})
	require.Equal(t, []bool{true, false}, []bool{second.check(one), third.check(one)})
	one.Do("unlock", ms.Fields{second.ID})
	require.True(t, third.check(two))
	one.Throws(ms.NoSuchLock, "check_lock", ms.Fields{second.ID})
}

func TestADeadClientsLockExpires(t *testing.T) {
	l := startWith(t, stack.Config{LockTimeout: 2 * time.Second})
	dying := l.Thrift("main")
	held := ask(dying, exclusive, "sales", "t")
	waiting := ask(l.main.Thrift, exclusive, "sales", "t")
	require.NoError(t, dying.Close())
	for deadline := time.Now().Add(2 * time.Minute); !waiting.check(l.main.Thrift); time.Sleep(50 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "the lock never expired")
	}
	require.Contains(t, l.main.Throws(ms.NoSuchLock, "heartbeat", ms.Fields{held.ID}), "expired")
}

func TestADatabaseShowsTheLocksOfItsTables(t *testing.T) {
	l := start(t)
	l.main.Do("create_database", ms.Database{Name: "sales2"})
	want := []int64{ask(l.main.Thrift, shared, "sales", "").ID, ask(l.main.Thrift, exclusive, "sales", "t").ID}
	ask(l.main.Thrift, exclusive, "sales2", "t")
	var got []int64
	for _, shown := range stack.Ask[struct {
		Locks []lock `thrift:"1"`
	}](l.main.Thrift, "show_locks", ms.Fields{"sales"}).Locks {
		got = append(got, shown.ID)
	}
	require.ElementsMatch(t, want, got)
}
