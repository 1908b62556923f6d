package manifest

import (
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"
)

func TestBoundsNarrowOnlyWhereTheOrderIsCertain(t *testing.T) {
	between := func(low, high string) iceberg.FieldSummary {
		return iceberg.FieldSummary{LowerBound: new([]byte(low)), UpperBound: new([]byte(high))}
	}
	old := between("old", "old")
	fields := []partitionField{{name: "text"}, {name: "int"}, {name: "long"}, {name: "null"}, {name: "float"}, {name: "id", logicalType: "uuid"}}
	narrow := narrowBounds(&[]iceberg.FieldSummary{old, old, old, old, old, old}, fields, []record{
		{"text": "é", "int": int32(-1), "long": int64(256), "float": 1.5, "id": "a"},
		{"text": "", "int": int32(2), "long": nil},
	})
	const long = "\x00\x01\x00\x00\x00\x00\x00\x00"
	require.Equal(t, []iceberg.FieldSummary{
		between("", "é"), between("\xff\xff\xff\xff", "\x02\x00\x00\x00"), between(long, long), {ContainsNull: true}, old, old,
	}, *narrow)
}
