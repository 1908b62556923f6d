package export

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/export/internal/symlink"
)

// These texts are in users' databases: every later release must read them whole.
func TestStoredFormatsStayReadable(t *testing.T) {
	const settings = `{"kind":"symlink","rev":"main","to":"s3://b/x","tables":["a.b"],"namespaces":["c"],"exclude":["c.d"],` +
		`"materialize":true,"unpartitioned":true,"glue_database":"g","hms":"thrift://h:1","database":"d"}`
	for stored, into := range map[string]any{
		`{"settings":` + settings + `,"author":"ann","entries":"00ff","progress":{"stage":"writing","tables":1,"total_tables":2,` +
			`"partitions":3,"inspected_files":4,"rewritten_files":5},"notes":["n"],"error_kind":"invalid","error":"e"}`: &details{},
		`{"settings":` + settings + `,"author":"ann","interval_seconds":60,"keep":3,"last_commit":"ab","last_error":"e","last_export":7}`: &followed{},
		`{"source":["a","b"],"database":"a","name":"b","location":"l","partitions":1,"files":2,"materialized_files":3,` +
			`"written_manifests":4,"notes":["n"]}`: &tableSummary{},
		`{"definition":{"type":"EXTERNAL_TABLE"},"version":"v","reading":"r","manifests":[{"values":["eu"],"folder":"d/f","files":2,` +
			`"input":"i","content":"c","rewrites":[{"input":"j","files":["d/p"]},{"input":"k","needless":true}]}],"notes":["n"]}`: &symlink.Table{},
	} {
		decoder := json.NewDecoder(bytes.NewReader([]byte(stored)))
		decoder.DisallowUnknownFields()
		require.NoError(t, decoder.Decode(into))
		require.Equal(t, stored, string(encode(into)))
	}
}
