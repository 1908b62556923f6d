package stack

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
)

// Stream is a streaming writer, which finds its last batch by the rule of one of Iceberg's sinks.
type Stream struct {
	Name string
	// identity is what a snapshot's summary has if it is this writer's. format makes the value of progressKey.
	identity            map[string]string
	progressKey, format string
}

const flinkProgress = "flink.max-committed-checkpoint-id"

// Streams has a writer of each sink. Two belong to one Flink job.
var Streams = []Stream{
	{"Spark", map[string]string{"spark.sql.streaming.queryId": "q"}, "spark.sql.streaming.epochId", "%d"},
	{"Flink", map[string]string{"flink.job-id": "j", "flink.operator-id": "a"}, flinkProgress, "%d"},
	{"Flink2", map[string]string{"flink.job-id": "j", "flink.operator-id": "b"}, flinkProgress, "%d"},
	{"Kafka", nil, "kafka.connect.offsets.control-iceberg.connect-orders", `{"0":%d}`},
}

// Summary returns what the writer adds to the summary of a batch's snapshot.
func (s Stream) Summary(batch int) map[string]string {
	summary := map[string]string{s.progressKey: fmt.Sprintf(s.format, batch)}
	for key, value := range s.identity {
		summary[key] = value
	}
	return summary
}

// LastBatch walks the ancestors of a snapshot, which may be nil, and returns -1 if none tells.
func (s Stream) LastBatch(t *table.Table, snapshot *table.Snapshot) (int, error) {
	for snapshot != nil {
		progress, isOwn := snapshot.Summary.Properties[s.progressKey]
		for key, value := range s.identity {
			isOwn = isOwn && snapshot.Summary.Properties[key] == value
		}
		switch {
		case isOwn && s.identity == nil && progress == "{}":
			return -1, nil
		case isOwn:
			return strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(progress, `{"0":`), "}"))
		case snapshot.ParentSnapshotID == nil:
			return -1, nil
		}
		snapshot = t.SnapshotByID(*snapshot.ParentSnapshotID)
	}
	return -1, nil
}

// Deliver appends rows as a batch of a stream, unless the table says that it has had that batch.
func (r *Rows) Deliver(s Stream, batch int, rows string) *Rows {
	r.tb.Helper()
	require.NoError(r.tb, r.TryChange(func(t *table.Table, txn *table.Transaction) error {
		last, err := s.LastBatch(t, t.CurrentSnapshot())
		if err != nil || batch <= last {
			return err
		}
		data, err := arrowTable(t, "["+rows+"]")
		if err != nil {
			return err
		}
		defer data.Release()
		return txn.AppendTable(r.tb.Context(), data, data.NumRows(), s.Summary(batch))
	}))
	return r
}
