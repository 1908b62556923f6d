package process

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

var stride = flag.Int("stride", 11, "kill a collection at every so many requests to Postgres")

var everything = client.CollectRequest{KeepSeconds: new(int64), GraceSeconds: new(int64), Confirm: true}

// victims starts servers to be killed, beside one that lives and judges.
type victims struct {
	*stack.Server
	t    *testing.T
	gate *stack.Gate
	url  string
}

func newVictims(t *testing.T) *victims {
	t.Parallel()
	v := &victims{Server: stack.New(t), t: t}
	v.gate, v.url = stack.NewDatabaseGate(t, v.Config.DatabaseURL)
	v.REST("main").CreateNamespace("db")
	v.Rows("main", "db.t").Create("id long").Append(`{"id":1}`)
	v.Tag("v1", "main")
	v.Branch("dev", "main")
	v.Rows("dev", "db.t").Append(`{"id":2}`)
	return v
}

func (v *victims) start() *server {
	return serve(v.t, v.t.TempDir(), "--database-url", v.url, "--warehouse", v.Config.Files.Warehouse, "--hms-listen", "off")
}

func (v *victims) kill(s *server) {
	require.EqualError(v.t, s.signal(syscall.SIGKILL), "signal: killed")
	db, err := pgx.Connect(v.t.Context(), v.Config.DatabaseURL)
	require.NoError(v.t, err)
	defer db.Close(v.t.Context())
	// As if its leases had run out.
	_, err = db.Exec(v.t.Context(), `DELETE FROM tarn_locks; UPDATE tarn_collections SET alive_at = alive_at - interval '1 hour'`)
	require.NoError(v.t, err)
}

func (v *victims) requireWhole(onMain ...any) {
	verdict, err := v.API.Verify(v.t.Context(), "")
	require.NoError(v.t, err)
	require.Empty(v.t, verdict.Problems)
	v.Rows("main", "db.t").Has(onMain...)
	v.Rows("dev", "db.t").Has(1, 2)
	v.Rows("v1", "db.t").Has(1)
}

func (v *victims) finish() (dataFiles int) {
	done, err := v.API.Collect(v.t.Context(), everything)
	require.NoError(v.t, err)
	require.Equal(v.t, client.CollectionDone, done.State, done.Error)
	return len(slices.DeleteFunc(v.Files(), func(path string) bool { return !strings.Contains(path, "/data/") }))
}

// Each collection has new garbage, and whatever those before it left undone.
func TestAKillAtAnyStepOfACollectionLosesNothing(t *testing.T) {
	v := newVictims(t)
	churned, wasReadable := v.Rows("main", "db.churned").Create("id long"), map[bool]bool{}
	for requests, isOver := 0, false; !isOver; requests += *stride {
		churned.Append(`{"id":3}`).Delete(3)
		v.Rows("main", "db.dropped").Create("id long").Append(`{"id":4}`)
		old := v.Head("main").ID
		v.REST("main").Drop("db.dropped")

		s, ended := v.start(), make(chan client.Collection, 1)
		reached, cut := v.gate.Hold("", requests)
		go func() {
			collection, _ := s.API.Collect(t.Context(), everything)
			ended <- collection
		}()
		select {
		case <-reached:
		case collection := <-ended:
			require.Equal(t, client.CollectionDone, collection.State, collection.Error)
			isOver = true
		}
		v.kill(s)
		cut()

		v.requireWhole(1)
		churned.Has()
		rows, err := v.Rows("main", "db.dropped@"+old).TryRead()
		if wasReadable[err == nil] = true; err != nil {
			require.ErrorContains(t, err, "has expired")
		} else {
			require.Equal(t, []string{"4"}, rows)
		}
		if requests%3 == 0 { // else the work would grow faster than the steps
			require.Equal(t, 2, v.finish())
		}
	}
	require.Len(t, wasReadable, 2, "kills came before the expiry, and after it")
	require.Equal(t, 2, v.finish())
	_, err := v.API.Merge(t.Context(), client.MergeRequest{Source: "dev", Target: "main"})
	require.NoError(t, err)
	v.requireWhole(1, 2)
}

func TestAKillAmidDeletionsLosesNothing(t *testing.T) {
	const strays = 5000
	v := newVictims(t)
	folder := stack.LocalPath(v.Rows("main", "db.t").Folder()) + "/data/failed"
	left := func() int {
		entries, _ := os.ReadDir(folder)
		return len(entries)
	}
	untilKilledMidway(t, func() bool {
		for i := range strays {
			require.NoError(t, stack.WriteFile(fmt.Sprint(folder, "/", i), nil))
		}
		s := v.start()
		go func() { _, _ = s.API.Collect(t.Context(), everything) }()
		for deadline := time.Now().Add(patience); left() == strays; {
			require.True(t, time.Now().Before(deadline), "no file was deleted")
		}
		v.kill(s)
		v.requireWhole(1)
		return left() > 0
	})
	require.Equal(t, "interrupted", stack.Collect(t, v.API.Collections(t.Context()))[0].State)
	require.Equal(t, 2, v.finish())
	v.requireWhole(1)
}
