package gc

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func startDaily(t *testing.T) *lake {
	t.Parallel()
	return startWith(t, stack.Config{GCEvery: day})
}

// after lets time pass, runs a round of the schedule, and returns the newest collection.
func (l *lake) after(pause time.Duration) client.Collection {
	l.t.Helper()
	l.wait(pause)
	require.NoError(l.t, l.GC.CollectIfDue(l.t.Context()))
	for newest, err := range l.API.Collections(l.t.Context()) {
		require.NoError(l.t, err)
		return newest
	}
	return client.Collection{}
}

func (l *lake) waitsFor() string {
	l.t.Helper()
	waiting, err := l.API.WaitingCollection(l.t.Context())
	require.NoError(l.t, err)
	if waiting.Collection == nil {
		return ""
	}
	return waiting.Collection.WaitsFor
}

// makeHistory leaves over a hundred commits, and as many files that only they name.
func (l *lake) makeHistory() {
	rest := l.REST("main")
	rest.Update(orders, stack.SetProperties("write.metadata.previous-versions-max", "1")).OK()
	for i := range 110 {
		rest.Update(orders, stack.SetProperties("n", fmt.Sprint(i))).OK()
	}
	l.main.Delete(1).Append(`{"id":2}`)
}

func TestAnOldHistoryIsUntouchedUntilSomeoneConfirms(t *testing.T) {
	l := startDaily(t)
	first := l.Head("main").ID
	l.makeHistory()
	head, files := l.Head("main").ID, l.Files()
	for _, pause := range []time.Duration{90 * day, 4 * day} {
		stopped := l.after(pause)
		require.Equal(t, client.CollectionStopped, stopped.State)
		require.Contains(t, stopped.Error, "and 2 snapshots")
		require.Equal(t, "tarn gc --yes", l.waitsFor())
	}
	require.Equal(t, client.CollectionStopped, l.try(client.CollectRequest{}).State)
	require.Contains(t, l.try(client.CollectRequest{DryRun: true}).Notes[0], "takes --yes")
	require.Equal(t, "tarn gc --yes", l.waitsFor())
	require.Equal(t, head, l.Head("main").ID)
	require.Equal(t, files, l.Files())
	l.Rows(first, orders).Has(1)
	health := l.health("main")
	require.Positive(t, health.Storage.History.Bytes)
	require.Nil(t, health.LastCollection)

	l.collect()
	require.Empty(t, l.waitsFor())
	require.Zero(t, l.after(4*day).Deleted.Files) // it is overdue, as after a jump of the clock
	require.Greater(t, l.after(day).Deleted.Files, int64(100))
	l.main.Has(2)
}

func TestASmallOldCatalogIsCollectedUnaskedAndOnlyWhenDue(t *testing.T) {
	l := startDaily(t)
	l.main.Delete(1).Append(`{"id":2}`)
	require.Zero(t, l.after(day-time.Hour).ID)
	first := l.after(90 * day)
	require.Equal(t, client.CollectionDone, first.State, first.Error)
	require.Equal(t, 2, first.ExpiredSnapshots)
	require.Equal(t, first.ID, l.after(day-time.Hour).ID)

	l.wait(time.Hour)
	l.Another() // as after a restart, which does not wait for a tick
	require.Eventually(t, func() bool {
		next, err := l.API.Collection(t.Context(), first.ID+1)
		return err == nil && next.State == client.CollectionDone
	}, 50*time.Second, 20*time.Millisecond)
}

func TestTheScheduleGivesUpWhatTheRetentionSaysHoweverMuchItIs(t *testing.T) {
	l := startDaily(t)
	l.makeHistory()
	l.after(day)
	l.after(20 * day)
	routine := l.after(11 * day)
	require.Equal(t, client.CollectionDone, routine.State, routine.Error)
	require.Greater(t, routine.Waiting.Files, max(100, routine.Listed.Files/2))
	require.Empty(t, l.waitsFor())
}

func TestTheScheduleAsksBeforeItKeepsLessThanTheLastCollection(t *testing.T) {
	l := startDaily(t)
	l.makeHistory()
	l.after(day)
	l.retain("main", 2*time.Hour)
	require.Contains(t, l.after(day).Error, "it would give up")
	l.retain("main", 30*day)

	long := new(int64((400 * day).Seconds()))
	require.Equal(t, client.CollectionDone, l.try(client.CollectRequest{GraceSeconds: long}).State)
	require.Contains(t, l.after(day).Error, "--gc-grace")

	_, err := l.API.Unretain(t.Context(), "main")
	require.NoError(t, err)
	require.Equal(t, client.CollectionDone, l.try(client.CollectRequest{KeepSeconds: long}).State)
	head := l.Head("main").ID
	require.Contains(t, l.after(31*day-time.Hour).Error, "the first collection with this retention")
	require.Equal(t, head, l.Head("main").ID)
}

func TestAClockThatJumpsAheadGivesUpNeitherHistoryNorAWriteInProgress(t *testing.T) {
	l := startDaily(t)
	first := l.Head("main").ID
	l.makeHistory()
	uncommitted := l.plant(l.main.Folder() + "/data/uncommitted.parquet")
	l.after(day)

	require.Equal(t, client.CollectionDone, l.after(5*day).State)
	require.FileExists(t, uncommitted)

	require.Contains(t, l.after(366*day).Error, "365 days overdue")
	require.Equal(t, "tarn gc --yes", l.waitsFor())
	l.Rows(first, orders).Has(1)
}

func TestTheScheduleGoesOnOnceAClockIsPutRight(t *testing.T) {
	l := start(t)
	ahead := l.after(365 * day)
	require.Equal(t, ahead.ID, l.after(-365*day).ID)

	l.execute(`UPDATE tarn_collections SET alive_at = started_at`) // the database had that clock too
	next := l.after(0)
	require.Equal(t, []any{ahead.ID + 1, client.CollectionDone}, []any{next.ID, next.State})
	require.Equal(t, next.ID, l.after(time.Hour).ID)
}

func TestManyOrphansWaitAndHoldNothingElseUp(t *testing.T) {
	l := startDaily(t)
	l.Rows("main", "sales.gone").Create(columns).Append(`{"id":1}`)
	l.REST("main").Drop("sales.gone")
	for i := range 150 {
		l.plant(fmt.Sprint(l.main.Folder(), "/data/orphan", i))
	}
	for _, pause := range []time.Duration{day, 20 * day, 11 * day, 4 * day, day} {
		require.Equal(t, client.CollectionDone, l.after(pause).State)
		require.Equal(t, "tarn gc --yes", l.waitsFor())
	}
	require.Empty(t, l.filesWith("/gone-"))
	require.Len(t, l.filesWith("/orphan"), 150)

	l.collect()
	l.after(4 * day)
	l.after(day)
	require.Empty(t, l.filesWith("/orphan"))
	require.Empty(t, l.waitsFor())
}

func TestACollectionReportsALostDataFile(t *testing.T) {
	l := start(t)
	inHistory := l.filesWith(".parquet")[0]
	l.main.Delete(1)
	l.fork("dev").Append(`{"id":2}`)
	require.NoError(t, os.Remove(inHistory))
	require.Empty(t, l.collect().Notes)

	onDev := l.filesWith(".parquet")[0]
	require.NoError(t, os.Remove(onDev))
	notes := l.collect().Notes
	require.Len(t, notes, 1)
	require.Contains(t, notes[0], "sales.orders at dev has lost 1 file")
	require.Contains(t, notes[0], onDev)
}
