package rows

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

func TestACountOfNullsProvesNothingInsideAnOptionalStruct(t *testing.T) {
	inside := func(id int, isRequired bool, inner *datatype.Field) *datatype.Field {
		return &datatype.Field{ID: id, Required: isRequired, Type: &datatype.Type{Kind: datatype.Struct, Fields: []*datatype.Field{inner}}}
	}
	leaf := &datatype.Field{ID: 1, Type: &datatype.Type{Primitive: "double"}}
	for field, want := range map[*datatype.Field]bool{
		leaf:                                    true,
		inside(2, true, leaf):                   true,
		inside(2, false, leaf):                  false,
		inside(3, true, inside(2, false, leaf)): false,
		inside(3, false, inside(2, true, leaf)): false,
	} {
		test, err := Compile([]*datatype.Field{field}, Condition{FieldID: 1, NotNull: true})
		require.NoError(t, err)
		require.Equal(t, want, test.IsProvedBy(datatype.Statistics{}, 10))
	}
}

func TestTimestampLiterals(t *testing.T) {
	v, err := parseLiteral("1970-01-01 02:00:01+02:00", "timestamptz")
	require.NoError(t, err)
	require.Equal(t, int64(1_000_000), v.number)
	for text, primitive := range map[string]string{"1970-01-01 02:00:01+02:00": "timestamp", "9999-12-31": "timestamp_ns", "0001-01-01": "timestamptz_ns"} {
		_, err := parseLiteral(text, primitive)
		require.ErrorContains(t, err, "is no value of its type", text)
	}
}
