package catalog

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestStoredCheckRunsStillRead(t *testing.T) {
	const stored = `{"id":"r","time":"2026-01-02T03:04:05Z","author":"a","branch":"main","source":"etl","source_commit":"s","commit":"c","trial":true,"outcome":"failed","reason":"why",` +
		`"results":[{"check":"k","kind":"sql","table":["s","t"],"outcome":"failed","rows":2,"message":"m","samples":[{"id":"1","key":null}],"reads":[["s","u"]]}]}`
	var run CheckRun
	require.NoError(t, json.Unmarshal([]byte(stored), &run))
	again, err := json.Marshal(run)
	require.NoError(t, err)
	require.JSONEq(t, stored, string(again))
}

func TestARunOfFormat1IsShownWholeOnlyToThoseWhoMayReadEverything(t *testing.T) {
	run := CheckRun{Branch: "main", Results: []CheckResult{{Table: Name{"sales", "t"}, Message: "of hr", Samples: []Sample{{}}}}}
	seenBy := func(namespace string) CheckResult {
		reader := &Principal{Name: "ann", Grants: []Grant{{Right: Read, Refs: "*", Namespace: Name{namespace}}}}
		return run.SeenBy(Caller{Principal: reader}).Results[0]
	}
	require.Equal(t, run.Results[0], seenBy("*"))
	require.Equal(t, CheckResult{Table: Name{"sales", "t"}, Message: "it reads a table that you may not"}, seenBy("sales"))
	run.NamesAllReads = true
	require.Equal(t, run.Results[0], seenBy("sales"))
}
