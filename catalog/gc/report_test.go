package gc

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/internal/fileset"
)

func TestStoredFormatsArePinned(t *testing.T) {
	const stored = `{"options":{"dry_run":true,"keep_seconds":0,"grace_seconds":1,"confirmed":true},"author":"ann","erases":"a.b","stage":"deleting",` +
		`"finished_at":"2026-01-02T03:04:05Z","error":"e","expired_snapshots":1,"expired_commits":2,"manifests":3,"listed":{"files":4,"bytes":5},` +
		`"pruned_nodes":6,"deleted":{"files":7,"bytes":8},"waiting":{"files":9,"bytes":10},` +
		`"tables":[{"table":"a.b","deleted":{"files":7,"bytes":8},"waiting":{"files":9,"bytes":10}}],"notes":["n"],` +
		`"scheduled":true,"waits_for":"tarn gc --yes","retentions":{"*":11}}`
	var report Report
	require.NoError(t, json.Unmarshal([]byte(stored), &report))
	require.Equal(t, stored, string(report.row().Body))

	const storedUsage = `{"history":{"files":1,"bytes":2},"only_on":[{"ref":"dev","kind":"branch","table":["a","b"],"files":3,"bytes":4}]}`
	var usage tableUsage
	require.NoError(t, json.Unmarshal([]byte(storedUsage), &usage))
	require.Equal(t, storedUsage, string(usage.row("id").Body))

	const storedErasure = `{"table":["a","b"],"ids":["i"],"names":[["a","c"]],"wall_clock":"2026-01-02T03:04:05Z","views":["v"]}`
	var erasure erasureRecord
	require.NoError(t, json.Unmarshal([]byte(storedErasure), &erasure))
	again, err := json.Marshal(erasure)
	require.NoError(t, err)
	require.Equal(t, storedErasure, string(again))

	key := fileset.KeyOf("abc")
	require.Equal(t, "ba7816bf8f01cfea414140de5dae2223", hex.EncodeToString(key[:]))
}

// An erasure answers with this error, and must not pass for done.
func TestAStepThatPanicsFailsItsRun(t *testing.T) {
	panics := func(context.Context) error { panic("in a step") }
	require.ErrorContains(t, inOrder(t.Context(), panics), "in a step")
}
