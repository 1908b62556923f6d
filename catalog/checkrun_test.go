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
