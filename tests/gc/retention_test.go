package gc

import (
	"net/http"
	"testing"
	"time"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestADroppedTableGoesAfterItsRetentionAndTheGrace(t *testing.T) {
	l := start(t)
	l.Rows("main", "sales.old").Create(columns).Append(`{"id":7}`)
	before := l.Head("main").ID
	l.REST("main").Drop("sales.old")
	files := l.filesWith("/old-")

	l.wait(29 * day)
	require.Zero(t, l.collect().Waiting)
	l.Rows(before, "sales.old").Has(7)

	l.wait(2 * day)
	dry := l.try(client.CollectRequest{DryRun: true})
	l.Rows(before, "sales.old").Has(7)
	first := l.collect()
	require.Equal(t, dry.Tables, first.Tables)
	require.Equal(t, "sales.old", first.Tables[0].Table)
	require.Len(t, files, int(first.Waiting.Files))
	l.wait(2 * day)
	require.Zero(t, l.collect().Deleted)
	require.Equal(t, files, l.filesWith("/old-"))

	l.wait(2 * day)
	last := l.collect()
	require.Equal(t, first.Waiting, last.Deleted)
	require.Positive(t, last.PrunedNodes)
	require.Empty(t, l.filesWith("/old-"))
	l.main.Has(1)
	l.isWhole()
}

func TestAnExpiredCommitIsOnlyInTheLog(t *testing.T) {
	l := start(t)
	old, then := l.Head("main").ID, time.Now()
	l.main.Delete(1).Append(`{"id":2}`)
	l.Branch("dev", "main")
	l.age()
	s, ctx := l.Another(), t.Context()

	_, load := s.Rows("main", orders+"@"+old).TryLoad()
	_, byTime := s.API.CreateRef(ctx, client.Tag, client.NewRef{Name: "then", From: "main@{" + then.UTC().Format(time.RFC3339Nano) + "}"})
	_, branch := s.API.CreateRef(ctx, client.Branch, client.NewRef{Name: "back", From: old})
	_, reset := s.API.Reset(ctx, client.ResetRequest{Branch: "dev", To: old})
	_, restore := s.API.Restore(ctx, client.RestoreRequest{All: true, From: old, Branch: "dev"})
	_, revert := s.API.Revert(ctx, client.RevertRequest{Commit: "dev", Branch: "dev"})
	for i, err := range []error{load, byTime, branch, reset, restore, revert} {
		require.ErrorContains(t, err, "has expired", "way %d", i)
	}
	require.Contains(t, string(s.Do(http.MethodGet, "/api/v1/log", nil).OK().Body), old)
	require.Contains(t, string(s.Do(http.MethodGet, "/api/v1/log?rev="+old, nil).OK().Body), "Create the catalog")
	s.Do(http.MethodGet, "/api/v1/log?table="+orders, nil).OK()
}

func TestRetentionFollowsThePattern(t *testing.T) {
	l := start(t)
	l.retain("main", 180*day)
	l.retain("EXP/*", 7*day)
	commits := map[string]string{}
	for _, name := range []string{"exp/a", "dev", "main"} {
		if name != "main" {
			l.Branch(name, "main")
		}
		rows := l.Rows(name, orders).Append(`{"id":2}`)
		commits[name] = l.Head(name).ID
		rows.Delete(2)
	}
	for _, step := range []struct {
		pause time.Duration
		gone  string
	}{{8 * day, "exp/a"}, {23 * day, "dev"}, {150 * day, "main"}} {
		l.wait(step.pause)
		l.collect()
		_, err := l.Rows("main", orders+"@"+commits[step.gone]).TryLoad()
		require.ErrorContains(t, err, "has expired")
		delete(commits, step.gone)
		for _, commit := range commits {
			l.Rows(commit, orders).Has(1, 2)
		}
	}
}

func TestTagsBasesAndExportsStay(t *testing.T) {
	l := start(t)
	l.Tag("v1", "main")
	l.main.Delete(1).Append(`{"id":2}`)
	exported := l.Head("main").ID
	export, err := l.API.Export(t.Context(), client.ExportRequest{ExportSettings: client.ExportSettings{Revision: "main", To: l.Config.Files.Warehouse + "/exports"}})
	require.NoError(t, err)
	l.main.Delete(2).Append(`{"id":3}`)
	dev := l.fork("dev").Append(`{"id":4}`).Append(`{"id":5}`)
	l.main.Append(`{"id":6}`).Append(`{"id":7}`)
	l.age()
	l.Rows("v1", orders).Has(1)
	l.Rows(exported, orders).Has(2)
	dev.Has(3, 4, 5)
	l.merge("dev", "main")
	l.main.Has(3, 4, 5, 6, 7)

	_, err = l.API.DeleteExport(t.Context(), export.ID, false)
	require.NoError(t, err)
	l.delete(client.Tag, "v1")
	l.delete(client.Branch, "dev")
	l.age()
	l.main.Has(3, 4, 5, 6, 7)
	require.Len(t, l.filesWith(".parquet"), 5)
	require.Len(t, l.main.Load().Metadata().Snapshots(), 1)
}

func TestADeletedBranchComesBackWithinItsRetention(t *testing.T) {
	l := start(t)
	l.fork("dev").Append(`{"id":2}`)
	l.main.Append(`{"id":3}`).Append(`{"id":4}`)
	l.age()
	head := l.Head("dev").ID
	l.delete(client.Branch, "dev")
	l.wait(20 * day)
	l.collect()
	l.Branch("dev", head)
	l.Rows("dev", orders).Has(1, 2)
	l.merge("dev", "main")
	l.main.Has(1, 2, 3, 4)
}

func TestAMergeNeverDropsTheRevertOfAnExpiredSnapshot(t *testing.T) {
	l := start(t, "history.expire.max-snapshot-age-ms", "1")
	l.main.Append(`{"id":666}`)
	bad := l.Head("main").ID
	l.main.Append(`{"id":3}`)
	l.wait(day)
	l.collect()
	fix := l.fork("fix")
	_, err := l.API.Revert(t.Context(), client.RevertRequest{Commit: bad, Branch: "fix"})
	require.NoError(t, err)
	fix.Has(1, 3)
	l.main.Append(`{"id":4}`)
	picked := l.fork("picked")
	_, err = l.API.CherryPick(t.Context(), client.CherryPickRequest{Commit: "fix", Branch: "picked"})
	require.NoError(t, err)
	picked.Has(1, 3, 4)
	l.merge("fix", "main")
	l.main.Has(1, 3, 4)
}

func TestSnapshotsExpireByTheTablesOwnRules(t *testing.T) {
	l := start(t, "history.expire.min-snapshots-to-keep", "2", "history.expire.max-snapshot-age-ms", "1000")
	first := l.main.Load().CurrentSnapshot().SnapshotID
	l.REST("main").Update(orders, stack.Object{"action": "set-snapshot-ref", "ref-name": "audit", "type": "tag", "snapshot-id": first},
		stack.Object{"action": "set-snapshot-ref", "ref-name": "brief", "type": "tag", "snapshot-id": first, "max-ref-age-ms": 1}).OK()
	l.main.Append(`{"id":2}`).Append(`{"id":3}`).Append(`{"id":4}`).Append(`{"id":5}`)
	l.Tag("v1", "main")
	_, err := l.API.Protect(t.Context(), client.Protection{Refs: "main"})
	require.NoError(t, err)
	_, err = l.API.ApplyChecks(t.Context(), client.ChecksFile{YAML: "checks: [{name: never, schema: {forbidden-columns: '*'}, direct: true}]"})
	require.NoError(t, err)

	l.wait(day)
	require.Equal(t, 2, l.collect().ExpiredSnapshots)
	loaded := l.main.Load()
	require.Len(t, loaded.Metadata().Snapshots(), 3)
	require.NotNil(t, loaded.SnapshotByName("audit"))
	require.Nil(t, loaded.SnapshotByName("brief"))
	require.Equal(t, "Expire snapshots of sales.orders", l.Head("main").Message)
	head := l.Head("main").ID
	l.collect()
	require.Equal(t, head, l.Head("main").ID)
}

func TestExpiryIsNoChangeToAMerge(t *testing.T) {
	l := start(t)
	l.Rows("main", "sales.other").Create(columns).Append(`{"id":1}`).Append(`{"id":2}`)
	l.main.Append(`{"id":2}`)
	dev := l.fork("dev")
	l.age()
	l.REST("dev").Drop("sales.other")
	dev.Append(`{"id":3}`).Alter(func(u *table.UpdateSchema) { u.RenameColumn([]string{"key"}, "code") })
	l.main.Append(`{"id":4}`)
	l.merge("dev", "main")
	l.main.Has(1, 2, 3, 4)
	l.merge("main", "dev")
	dev.Has(1, 2, 3, 4)
}

func TestAnIdleBranchMergesAfterMainsSnapshotsHaveGone(t *testing.T) {
	l := start(t)
	l.main.Append(`{"id":2},{"id":3},{"id":4}`)
	dev := l.fork("dev")
	l.main.Delete(2).Append(`{"id":5}`).Append(`{"id":6}`)
	l.age()
	l.age()
	require.Len(t, l.main.Load().Metadata().Snapshots(), 1)
	dev.Delete(3)
	l.merge("dev", "main")
	l.main.Has(1, 4, 5, 6)
	l.main.Delete(4)
	dev.Delete(1)
	l.merge("main", "dev")
	dev.Has(5, 6)
}
