package metadata

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const oldV1Table = `{"format-version":1,"location":"/t","last-updated-ms":5,"last-column-id":3,
	"schema":{"type":"struct","fields":[` + baseFields + `]},
	"partition-spec":[{"name":"id","transform":"Identity","source-id":1}],
	"current-snapshot-id":7,"snapshots":[{"snapshot-id":7,"timestamp-ms":4,"manifests":["/t/m.avro"]}]}`

func TestOldV1Table(t *testing.T) {
	table := mustParse(t, oldV1Table)
	require.Empty(t, table.UUID)
	require.Equal(t, []PartitionField{{SourceID: 1, FieldID: 1000, Name: "id", Transform: "identity"}}, table.DefaultSpec().Fields)
	require.Equal(t, 1000, table.LastPartitionID)
	require.Equal(t, []string{"/t/m.avro"}, table.CurrentSnapshot().Manifests)
	require.Contains(t, string(table.Marshal()), `"partition-spec":[{`)

	upgraded := mustCommit(t, table, `{"action":"upgrade-format-version","format-version":2}`)
	require.True(t, validUUID(upgraded.UUID))
	require.NotContains(t, string(upgraded.Marshal()), `"partition-spec":`)
}

func TestUnknownFieldsAndBigNumbersSurvive(t *testing.T) {
	const big = `{"n":123456789012345678901234567890.10}`
	places := []string{`"location"`, `"schema-id":0,"fields"`, `"name":"note"`, `"spec-id":1,"fields"`, `"name":"at_day"`, `"order-id":1,"fields"`,
		`"direction"`, `"type":"tag"`, `"manifest-list"`, `"metadata-file"`, `"blob-metadata"`, `"type":"ndv"`, `"snapshot-id":2}`}
	text := tableJSON(3, 3)
	for _, place := range places {
		text = edited(t, text, place, `"x-new":`+big+`,`+place)
	}
	const defaults = `"initial-default":9007199254740993,"write-default":-9223372036854775808`
	text = edited(t, text, `"type":"long"`, `"type":"long",`+defaults, `"added-rows"`, `"key-id":"k","added-rows"`)

	next := mustCommit(t, mustParse(t, text), addSnapshot(snapshotJSON(3, 4)), setMain(4))
	out := string(next.Marshal())
	require.Equal(t, len(places), strings.Count(out, `"x-new":`+big))
	require.Contains(t, out, defaults)
	require.Contains(t, out, `"key-id":"k"`)
	require.Equal(t, "k", next.Snapshot(1).KeyID)
	require.NotContains(t, out, ":null", "Java wants arrays and objects, even empty ones")
}

// unreadable lists edits of the format 3 fixture, and a part of the message that each earns.
var unreadable = [][3]string{
	{`"format-version":3`, `"format-version":4`, "Unsupported format version"},
	{`"format-version":3`, `"format-version":3.0`, "32-bit integer"},
	{`"location"`, `"LOCATION"`, "missing field: location"},
	{`"location"`, `"location":"x","location"`, "duplicate key"},
	{`"table-uuid"`, `"x"`, "UUID is required"},
	{`"next-row-id"`, `"x"`, "missing field: next-row-id"},
	{`"schemas"`, `"x"`, "missing field: schemas"},
	{`"spec-id":0,`, ``, "missing field: spec-id"},
	{`"schema-id":1`, `"schema-id":0`, "schema id 0 is used more than once"},
	{`"fields":[]`, `"fields":null`, "expected an array"},
	{`"fields":[1]`, `"fields":[1],"properties":null`, "Cannot parse properties: expected an object"},
	{`{"owner":"ana"}`, `null`, "expected an object"},
	{`"ana"`, "\"\xff\"", "UTF-8"},
	{`"added-records":"10"`, `"added-records":10`, "expected a string"},
	{`"parent-snapshot-id":1`, `"parent-snapshot-id":null`, "64-bit integer"},
	{`{"snapshot-id":2,"t`, `{"snapshot-id":1,"x":0,"t`, "its own parent"},
	{`"default-spec-id":1`, `"default-spec-id":2`, "Cannot find partition spec"},
	{`"order-id":1,`, `"order-id":0,`, "id 0 is for the unsorted order"},
	{`"last-sequence-number":3`, `"last-sequence-number":2`, "greater than last sequence number"},
	{`"current-snapshot-id":3`, `"current-snapshot-id":2`, "does not match main branch"},
	{`"snapshot-id":1,"type":"tag"`, `"snapshot-id":8,"type":"tag"`, "Snapshot 8 for reference first does not exist"},
	{`"type":"branch"`, `"type":"tag"`, "Cannot set main to a tag"},
	{`{"timestamp-ms":1600000002000`, `{"timestamp-ms":1500000000000`, "out of order"},
	{`"last-updated-ms":1700000000000`, `"last-updated-ms":5`, "Invalid update timestamp"},
	{`"location"`, `"x":` + strings.Repeat("[", 600) + strings.Repeat("]", 600) + `,"location"`, "nested more than 500"},
	{`"location"`, `"x":` + strings.Repeat("1", 1001) + `,"location"`, "a number is longer"},
}

func TestParseTableRefusesWhatJavaCannotRead(t *testing.T) {
	for _, c := range unreadable {
		t.Run(c[2], func(t *testing.T) {
			_, err := ParseTable([]byte(edited(t, tableJSON(3, 3), c[0], c[1])))
			requireRefusal(t, err, ErrInvalid, c[2])
		})
	}
}

func TestReferencedSnapshotsOnly(t *testing.T) {
	table := mustParse(t, tableJSON(2, 3))
	slim := table.WithReferencedSnapshotsOnly()
	requireStable(t, slim)
	require.Equal(t, []*Snapshot{table.Snapshot(1), table.Snapshot(3)}, slim.Snapshots)
	require.Len(t, slim.SnapshotLog, 3)
	require.Len(t, table.Snapshots, 3)
}

func TestEditedClone(t *testing.T) {
	base := mustParse(t, tableJSON(2, 3))
	next := base.Clone()
	copied := *base.Snapshot(3)
	copied.ID = 4
	literal := &Snapshot{ID: 5, ParentID: new(int64(4)), SequenceNumber: 4, TimestampMS: nowMS, ManifestList: "m", Summary: map[string]string{"operation": "delete"}}
	next.Snapshots = append(next.Snapshots, &copied, literal)
	next.Refs[MainBranch] = Ref{SnapshotID: 5, Type: "branch"}
	next.Succeed(base, baseLocation, now)
	requireRefusal(t, next.Validate(), ErrInvalid, "greater than last sequence number")

	next.LastSequenceNumber = 4
	stored := mustParse(t, string(next.Marshal()))
	require.Equal(t, base.Snapshot(3).ManifestList, stored.Snapshot(4).ManifestList)
	require.Equal(t, "delete", stored.CurrentSnapshot().Operation())
	require.EqualValues(t, 5, stored.SnapshotLog[3].SnapshotID)
	require.EqualValues(t, 3, base.CurrentSnapshot().ID)
}

func BenchmarkAppendTo10000Snapshots(b *testing.B) {
	base := mustParse(b, tableJSON(2, 10_000))
	updates := addSnapshot(snapshotJSON(2, 10_001)) + "," + setMain(10_001)
	for b.Loop() {
		next, err := commitTo(base, "", updates)
		require.NoError(b, err)
		b.SetBytes(int64(len(next.Marshal())))
	}
}

func BenchmarkRemove10000SnapshotsOneByOne(b *testing.B) {
	base := mustParse(b, tableJSON(2, 10_001))
	updates := make([]string, 10_000)
	for i := range updates {
		updates[i] = removeSnapshot(i + 1)
	}
	for b.Loop() {
		_, err := commitTo(base, "", strings.Join(updates, ","))
		require.NoError(b, err)
	}
}

func BenchmarkParse10000Snapshots(b *testing.B) {
	text := tableJSON(2, 10_000)
	for b.Loop() {
		mustParse(b, text)
	}
}
