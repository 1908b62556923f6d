package metadata

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestWithoutExpired(t *testing.T) {
	const owner, tag, branch = `"owner":"ana"`, `"type":"tag"`, `"type":"branch"`
	for name, test := range map[string]struct {
		edits  []string
		needed int64
		want   []int64
	}{
		"by the fallback age":      {want: []int64{1, 5, 6}},
		"by the table's age":       {edits: []string{owner, `"history.expire.max-snapshot-age-ms":"2500"`}, want: []int64{1, 4, 5, 6}},
		"never the current one":    {edits: []string{owner, `"history.expire.max-snapshot-age-ms":"0"`}, want: []int64{1, 6}},
		"a least number":           {edits: []string{owner, `"history.expire.min-snapshots-to-keep":"4"`}, want: []int64{1, 3, 4, 5, 6}},
		"a ref's own setting wins": {edits: []string{owner, `"history.expire.min-snapshots-to-keep":"4"`, branch, branch + `,"min-snapshots-to-keep":3`}, want: []int64{1, 4, 5, 6}},
		"an unreadable setting":    {edits: []string{owner, `"history.expire.max-snapshot-age-ms":"7 days"`}, want: []int64{1, 2, 3, 4, 5, 6}},
		"a tag past its age":       {edits: []string{tag, tag + `,"max-ref-age-ms":10`}, want: []int64{5, 6}},
		"no gap after a needed":    {needed: 3, want: []int64{1, 3, 4, 5, 6}},
	} {
		inFormats(t, name, 1, func(t *testing.T, format int) {
			table := mustParse(t, edited(t, tableJSON(format, 6), test.edits...))
			next := table.WithoutExpired(time.UnixMilli(snapshotTime(6)), 1500*time.Millisecond, func(s *Snapshot) bool { return s.ID == test.needed })
			var ids []int64
			for _, snapshot := range next.Snapshots {
				ids = append(ids, snapshot.ID)
			}
			require.Equal(t, test.want, ids)
			require.Equal(t, ids[0] == 1, len(next.Statistics) == 1)
			require.NoError(t, next.Validate())
			require.Len(t, table.Snapshots, 6)
		})
	}
}

func TestOfManySnapshotsTheOlderOnesStayFiveDays(t *testing.T) {
	const day = 24 * time.Hour
	kept := func(age time.Duration, edits ...string) int {
		table := mustParse(t, edited(t, tableJSON(2, 1100), edits...))
		now := time.UnixMilli(snapshotTime(1100)).Add(age)
		return len(table.WithoutExpired(now, 30*day, func(*Snapshot) bool { return false }).Snapshots)
	}
	const tagged = 1
	require.Equal(t, 1100, kept(4*day))
	require.Equal(t, 1000+tagged, kept(6*day))
	require.Equal(t, 1100, kept(6*day, `"owner":"ana"`, `"history.expire.max-snapshot-age-ms":"2592000000"`))
	require.Equal(t, 1+tagged, kept(31*day))
}
