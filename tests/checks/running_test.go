package checks

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// These tests make a merge long by holding it at a webhook check, or at a gate in front of the database.

type answered struct {
	client.Result
	err error
}

func later[T any](ctx context.Context, send func(context.Context, T) (client.Result, error), request T) <-chan answered {
	done := make(chan answered, 1)
	go func() {
		result, err := send(ctx, request)
		done <- answered{result, err}
	}()
	return done
}

func awaitRunning(t *testing.T, s *stack.Server, count int) (merges []client.RunningMerge) {
	t.Helper()
	require.Eventually(t, func() bool {
		merges, _ = s.API.RunningMerges(t.Context())
		return merges != nil && len(merges) == count
	}, patience, 20*time.Millisecond)
	return merges
}

var etlIntoMain = client.MergeRequest{Source: "etl", Target: "main"}

func TestALongMergeIsCancelledFromAnotherServerAndOutlivesItsClient(t *testing.T) {
	l := start(t, "")
	questions, other, head := l.hook("timeout: 5m"), l.Another(), l.Head("main").ID
	l.etl.Append(`{"id":2}`)

	done := later(t.Context(), l.API.Merge, etlIntoMain)
	receive(t, questions)
	listed := awaitRunning(t, other, 1)[0]
	require.Equal(t, client.RunningMerge{ID: listed.ID, Kind: "merge", Source: "etl", Target: "main", Author: stack.Author, StartedAt: listed.StartedAt}, listed)
	_, err := other.As("bob").CancelMerge(t.Context(), listed.ID)
	require.NoError(t, err)
	require.Equal(t, &client.Error{Code: 409, Type: "cancelled", Message: "bob cancelled this merge, and nothing was changed"}, receive(t, done).err)
	require.Equal(t, head, l.Head("main").ID)
	other.Do(http.MethodDelete, "/api/v1/running-merges/"+listed.ID, nil).Fails(404, "not_found", "it has ended")

	connection, hangUp := context.WithCancel(t.Context())
	done = later(connection, l.API.Merge, etlIntoMain)
	asked := receive(t, questions)
	hangUp()
	require.ErrorIs(t, receive(t, done).err, client.ErrNoReply)
	awaitRunning(t, other, 1)
	asked.answer <- yes
	awaitRunning(t, other, 0)
	l.main.Has(1, 2)
}

func TestARepeatWithItsKeyGetsTheFirstOutcome(t *testing.T) {
	l := start(t, "")
	questions, other := l.hook("timeout: 5m"), l.Another()
	l.main.Append(`{"id":2}`)
	request := client.RevertRequest{Commit: l.Head("main").ID, Branch: "main"}
	for _, answer := range []string{`{"allow":false,"message":"not today"}`, yes} {
		keyed := client.WithKey(t.Context(), uuid.NewString())
		first := later(keyed, l.API.Revert, request)
		asked := receive(t, questions)
		second := later(keyed, other.API.Revert, request)
		awaitRunning(t, other, 1)
		asked.answer <- answer
		outcome := receive(t, first)
		require.Equal(t, answer == yes, outcome.Commit != nil, outcome.err)
		require.Equal(t, outcome, receive(t, second))
		require.Equal(t, outcome, receive(t, later(keyed, other.API.Revert, request)))
		require.Empty(t, questions, "the work was done once")
		_, err := other.API.Merge(keyed, etlIntoMain)
		require.ErrorContains(t, err, "already used for a different request")
	}
	l.main.Has(1)
	l.Do(http.MethodPost, "/api/v1/merge", etlIntoMain, client.KeyHeader, "1").Fails(400, "invalid", "must be a UUID")
}

func TestACancelStopsACommitThatIsOnItsWayAndDeadServersVanish(t *testing.T) {
	l := start(t, "")
	l.etl.Append(`{"id":2}`)
	config := l.Config
	var gate *stack.Gate
	gate, config.DatabaseURL = stack.NewDatabaseGate(t, config.DatabaseURL)
	slow := stack.Start(t, config)
	reached, resume := gate.Pause("Merge etl into main")
	defer resume()
	keyed := client.WithKey(t.Context(), uuid.NewString())
	done := later(keyed, slow.API.Merge, etlIntoMain)
	receive(t, reached)
	_, err := l.API.CancelMerge(t.Context(), awaitRunning(t, l.Server, 1)[0].ID)
	require.NoError(t, err)
	resume()
	require.ErrorContains(t, receive(t, done).err, "cancelled this merge")
	_, err = l.API.Merge(keyed, etlIntoMain)
	require.ErrorContains(t, err, "cancelled this merge", "a repeat does not revive it")
	l.main.Has(1)

	db, err := postgres.Open(t.Context(), l.Config.DatabaseURL)
	require.NoError(t, err)
	defer db.Close()
	key := uuid.NewString()
	dead := postgres.RunningMerge{Try: "dead", ID: uuid.NewString(), Receipt: "merge " + key, Body: []byte("{}")}
	_, err = db.RunningMerges.PutRunningMerge(t.Context(), dead, -time.Second)
	require.NoError(t, err)
	awaitRunning(t, l.Server, 0)
	require.NoError(t, receive(t, later(client.WithKey(t.Context(), key), l.API.Merge, etlIntoMain)).err)
	l.main.Has(1, 2)
}
