package metadata

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestParseUnseenLeavesOutOnlySnapshotsWithTheSameText(t *testing.T) {
	inFormats(t, "seen", 1, func(t *testing.T, format int) {
		stored := func(snapshots int) []byte { return mustParse(t, tableJSON(format, snapshots)).Marshal() }
		parse := func(data []byte, seen SeenSnapshots) (ids []int64, _ SeenSnapshots) {
			table, all, err := ParseUnseen(data, seen)
			require.NoError(t, err)
			for _, snapshot := range table.Snapshots {
				ids = append(ids, snapshot.ID)
			}
			require.Equal(t, mustParse(t, string(data)).MetadataLog, table.MetadataLog)
			require.Equal(t, mustParse(t, string(data)).Statistics, table.Statistics)
			return ids, all
		}
		require.Equal(t, HistoryKey(stored(3)), HistoryKey(stored(6)))

		ids, three := parse(stored(3), nil)
		require.Equal(t, []int64{1, 2, 3}, ids)
		ids, six := parse(stored(6), three)
		require.Equal(t, []int64{4, 5, 6}, ids)
		ids, _ = parse(stored(5), six)
		require.Equal(t, []int64{5}, ids)

		other := mustParse(t, tableJSON(format, 6))
		moved := *other.Snapshots[2]
		moved.ManifestList = "s3://lake/elsewhere.avro"
		other.Snapshots[2] = &moved
		ids, _ = parse(other.Marshal(), six)
		require.Equal(t, []int64{3, 4, 5, 6}, ids)

		whole := stored(6)
		_, _, err := ParseUnseen(whole[:len(whole)-1], six)
		require.Error(t, err)
	})
}
