package metastore

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func sample() Table {
	return Table{
		Name: "t", PartitionKeys: []Column{{Name: "p", Type: "int", Comment: new("")}}, Parameters: map[string]string{"a": ""},
		Storage: Storage{
			Columns: []Column{}, BucketColumns: []string{}, SortColumns: []Order{},
			Skew: &Skew{Columns: []string{"p"}, Values: [][]string{{"1"}}, Locations: []SkewLocation{{[]string{"1"}, "x"}}},
		},
		Statistics: &Statistics{Columns: []ColumnStatistics{
			{Data: StatisticsData{Double: &RangeStatistics[float64]{Low: new(0.0), High: new(math.Inf(1)), Sketch: []byte{0xff}}}},
			{Data: StatisticsData{String: &StringStatistics{Lengths: Lengths{Longest: 3}, Distinct: 2}}},
		}},
	}
}

func TestWhatIsEmptyButPresentSurvives(t *testing.T) {
	var decoded Table
	require.NoError(t, Unmarshal(Marshal(sample()), &decoded))
	require.Equal(t, sample(), decoded)
}

func TestFieldsOfAnotherReleaseAreSkipped(t *testing.T) {
	var column Column
	require.NoError(t, Unmarshal(Marshal(Fields{"name", int64(7), nil, sample()}), &column))
	require.Equal(t, Column{Name: "name"}, column)
}

func FuzzUnmarshal(f *testing.F) {
	f.Add(Marshal(sample()))
	f.Fuzz(func(t *testing.T, data []byte) {
		var table, again Table
		if Unmarshal(data, &table) == nil {
			require.NoError(t, Unmarshal(Marshal(table), &again))
			require.Len(t, Marshal(again), len(Marshal(table)))
		}
	})
}
