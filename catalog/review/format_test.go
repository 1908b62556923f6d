package review

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestStoredRequestsStillRead(t *testing.T) {
	const stored = `{"source":"etl","target":"main","message":"m","author":"a","created_at":"2026-01-02T03:04:05Z","squash":true,"source_created_at":"2026-01-01T00:00:00Z",` +
		`"footprint":{"within":[["sales"]],"namespaces":[["hr"]]},` +
		`"require":["ci"],"source_commit":"s","commit":"c","failure":"f","tried":"t","retry_at":"2026-01-03T00:00:00Z"}`
	var request Request
	require.NoError(t, json.Unmarshal([]byte(stored), &request))
	require.JSONEq(t, stored, string(request.row().Body))
}
