package deltalog

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"
)

func TestACheckpointHoldsTheWholeState(t *testing.T) {
	actions := []string{
		`{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":[],"writerFeatures":["rowTracking"]}}`,
		`{"metaData":{"id":"t","format":{"provider":"parquet","options":{}},"schemaString":"{}","partitionColumns":["p","q"],"configuration":{"k":"v"}}}`,
		`{"txn":{"appId":"stream","version":9007199254740993}}`,
		`{"domainMetadata":{"domain":"d","configuration":"{}","removed":false}}`,
		`{"add":{"path":"a%20b","partitionValues":{"p":null,"q":"(null)"},"size":1,"modificationTime":1800000000000,"dataChange":false,"stats":"{}",` +
			`"tags":{"x":"y"},"baseRowId":0,"deletionVector":{"storageType":"i","pathOrInlineDv":"x","sizeInBytes":2,"cardinality":3}}}`,
		`{"remove":{"path":"c","deletionTimestamp":5,"dataChange":false}}`,
	}
	checkpoint, err := stateOf(t, actions...).Checkpoint()
	require.NoError(t, err)
	table, err := pqarrow.ReadTable(t.Context(), bytes.NewReader(checkpoint), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	require.NoError(t, err)
	batches := array.NewTableReader(table, 0)
	require.True(t, batches.Next())
	rows := array.RecordToStructArray(batches.RecordBatch())
	require.Equal(t, len(actions), rows.Len())
	for i, action := range actions {
		row, err := json.Marshal(valueAt(rows, i))
		require.NoError(t, err)
		require.JSONEq(t, action, string(row))
	}
}
