package metadata

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const bucketField = `{"name":"id_bucket","transform":"bucket[8]","source-id":1,"field-id":1001}`

var acceptedUpdates = []struct {
	name    string
	from    int
	updates string
	observe func(*Table) any
	want    any
}{
	{"upgrade", 1, `{"action":"upgrade-format-version","format-version":3}`, func(t *Table) any { return t.FormatVersion }, 3},
	{"location", 1, `{"action":"set-location","location":"s3://b/u/"}`, func(t *Table) any { return t.Location }, "s3://b/u"},
	{"set properties", 1, setProperty("a", "<é>"), func(t *Table) any { return t.Properties }, map[string]string{"owner": "ana", "a": "<é>"}},
	{"remove properties", 1, `{"action":"remove-properties","removals":["owner","x"]}`, func(t *Table) any { return len(t.Properties) }, 0},
	{"schema gets the next id", 1, addSchema(baseFields+`,{"id":6,"name":"n","required":false,"type":"int"}`) + "," + useAddedSchema,
		func(t *Table) any { return []int{t.CurrentSchemaID, t.LastColumnID} }, []int{2, 6}},
	{"last-column-id never goes down", 1, `{"action":"add-schema","last-column-id":1,"schema":{"type":"struct","fields":[{"id":1,"name":"n","required":true,"type":"long"}]}}`,
		func(t *Table) any { return []int{len(t.Schemas), t.LastColumnID} }, []int{3, 5}},
	{"remove schemas", 1, `{"action":"remove-schemas","schema-ids":[1,9]}`, func(t *Table) any { return len(t.Schemas) }, 1},
	{"spec gets the next id", 1, addSpec(dayField+","+bucketField) + "," + useAddedSpec,
		func(t *Table) any { return []int{t.DefaultSpecID, t.LastPartitionID} }, []int{2, 1001}},
	{"equal spec is reused", 1, addSpec("") + "," + useAddedSpec,
		func(t *Table) any { return []int{t.DefaultSpecID, len(t.Specs), t.LastPartitionID} }, []int{0, 2, 1000}},
	{"void spec is unpartitioned", 1, addSpec(strings.Replace(dayField, `"day"`, `"void"`, 1)) + "," + useAddedSpec,
		func(t *Table) any { return t.DefaultSpec().IsUnpartitioned() }, true},
	{"remove specs", 1, `{"action":"remove-partition-specs","spec-ids":[0]}`, func(t *Table) any { return len(t.Specs) }, 1},
	{"old spec and order may lose their columns", 1, `{"action":"set-default-spec","spec-id":0},{"action":"set-current-schema","schema-id":1}`,
		func(t *Table) any { return t.CurrentSchemaID }, 1},
	{"order gets the next id", 1, addSortOrder(strings.Replace(sortField, "asc", "DESC", 1)) + "," + useAddedOrder,
		func(t *Table) any { return t.SortOrder(t.DefaultSortOrderID).Fields[0].Direction }, "desc"},
	{"equal order is reused", 1, addSortOrder(sortField) + "," + useAddedOrder,
		func(t *Table) any { return []int{t.DefaultSortOrderID, len(t.SortOrders)} }, []int{1, 2}},
	{"branch with retention", 1, `{"action":"set-snapshot-ref","ref-name":"b","type":"branch","snapshot-id":2,"min-snapshots-to-keep":4}`,
		func(t *Table) any { return t.Refs["b"] }, Ref{SnapshotID: 2, Type: "branch", MinSnapshotsToKeep: new(4)}},
	{"rollback is logged now", 1, setMain(1), func(t *Table) any { return t.SnapshotLog[3:] }, []SnapshotLogEntry{{TimestampMS: nowMS, SnapshotID: 1}}},
	{"remove main", 1, `{"action":"remove-snapshot-ref","ref-name":"main"}`, func(t *Table) any { return t.CurrentSnapshot() == nil }, true},
	{"removal takes refs and statistics", 1, removeSnapshot(1),
		func(t *Table) any {
			return []int{len(t.Snapshots), len(t.Refs), len(t.Statistics), len(t.PartitionStatistics)}
		}, []int{2, 1, 0, 0}},
	{"removal leaves no gap in the log", 1, removeSnapshot(2),
		func(t *Table) any { return t.SnapshotLog }, []SnapshotLogEntry{{TimestampMS: snapshotTime(3), SnapshotID: 3}}},
	{"removal keeps counters", 3, removeSnapshot(3), func(t *Table) any { return []int64{t.LastSequenceNumber, t.NextRowID} }, []int64{3, 30}},
	{"parentless snapshot keeps the counter", 2, addSnapshot(`{"snapshot-id":9,"sequence-number":1,"timestamp-ms":1,"manifest-list":"m","first-row-id":35,"added-rows":1}`),
		func(t *Table) any { return t.LastSequenceNumber }, int64(3)},
	{"set statistics", 1, `{"action":"set-statistics","statistics":` + statisticsJSON(1) + `},{"action":"set-statistics","snapshot-id":2,"statistics":` + statisticsJSON(2) + `}`,
		func(t *Table) any { return []any{len(t.Statistics), t.Statistics[1].Path} }, []any{2, "s3://b/t/2.stats"}},
	{"remove statistics", 1, `{"action":"remove-statistics","snapshot-id":1}`,
		func(t *Table) any { return []int{len(t.Statistics), len(t.PartitionStatistics)} }, []int{0, 1}},
	{"set partition statistics", 1, `{"action":"set-partition-statistics","partition-statistics":` + partitionStatisticsJSON(2) + `}`,
		func(t *Table) any { return t.PartitionStatistics[1].SnapshotID }, int64(2)},
	{"remove partition statistics", 1, `{"action":"remove-partition-statistics","snapshot-id":1}`,
		func(t *Table) any { return []int{len(t.Statistics), len(t.PartitionStatistics)} }, []int{1, 0}},
	{"add key once", 3, addKey + "," + addKey, func(t *Table) any { return len(t.EncryptionKeys) }, 1},
	{"remove key", 3, addKey + `,{"action":"remove-encryption-key","key-id":"k"}`, func(t *Table) any { return len(t.EncryptionKeys) }, 0},
	{"metadata log is trimmed", 1, setProperty(previousVersionsProperty, "1"),
		func(t *Table) any { return t.MetadataLog }, []MetadataLogEntry{{TimestampMS: 1_700_000_000_000, MetadataFile: baseLocation}}},
}

func TestUpdates(t *testing.T) {
	for _, c := range acceptedUpdates {
		inFormats(t, c.name, c.from, func(t *testing.T, format int) {
			require.Equal(t, c.want, c.observe(mustCommit(t, mustParse(t, tableJSON(format, 3)), c.updates)))
		})
	}
}

// invalidUpdates maps updates that every format refuses to a part of the message.
var invalidUpdates = map[string]string{
	`{"action":"vacuum"}`:           "Unknown table update action: vacuum",
	`{"action":"add-view-version"}`: "Unknown table update action",
	`null`:                          "expected an object",
	`{"Action":"set-location"}`:     "missing field: action",
	`{"action":"add-snapshot"}`:     "missing field: snapshot",
	`{"action":"assign-uuid","uuid":"00000000-0000-0000-0000-000000000000"}`: "Cannot reassign uuid",
	`{"action":"upgrade-format-version","format-version":4}`:                 "Unsupported format version",
	`{"action":"upgrade-format-version","format-version":0}`:                 "Cannot downgrade",
	`{"action":"set-location","location":""}`:                                "location is required",
	`{"action":"set-properties","updates":{"a":null}}`:                       "Cannot parse a: expected a string",
	setProperty("commit.retry.num-retries", "x"):                             "non negative integer",
	useAddedSchema: "no schema has been added",
	useAddedSpec:   "no spec has been added",
	useAddedOrder:  "no sort order has been added",
	`{"action":"set-current-schema","schema-id":9}`:                                                        "unknown schema: 9",
	`{"action":"set-current-schema","schema-id":2147483648}`:                                               "32-bit integer",
	`{"action":"set-current-schema","schema-id":1}`:                                                        "Cannot find source column for partition field",
	`{"action":"set-default-spec","spec-id":9}`:                                                            "unknown spec: 9",
	`{"action":"set-default-sort-order","sort-order-id":9}`:                                                "unknown order: 9",
	`{"action":"remove-schemas","schema-ids":[0]}`:                                                         "Cannot remove the current schema",
	`{"action":"remove-partition-specs","spec-ids":[1]}`:                                                   "Cannot remove the default partition spec",
	addSchema(baseFields+`,{"id":6,"name":"at_day","required":false,"type":"int"}`) + "," + useAddedSchema: "a column other than its source",
	addSpec("null"):                                                                            "expected an object",
	addSpec(dayField + "," + dayField):                                                         "partition name more than once",
	addSpec(`{"name":"p","transform":"day","source-id":1}`):                                    "Invalid source type long for transform: day",
	addSpec(`{"name":"p","transform":"zorder","source-id":1}`):                                 "Unknown transform: zorder",
	addSpec(`{"name":"p","transform":"bucket[N]","source-id":1}`):                              "Unknown transform",
	addSpec(`{"name":"p","transform":"bucket[0]","source-id":1}`):                              "positive 32-bit integer",
	addSpec(`{"name":"p","transform":"identity","source-id":9}`):                               "Cannot find source column",
	addSortOrder(strings.Replace(sortField, "asc", "up", 1)):                                   "Invalid sort direction",
	addSortOrder(strings.Replace(sortField, ":1", ":9", 1)):                                    "Cannot find source column for sort field",
	addSnapshot(snapshotJSON(3, 3)):                                                            "Snapshot already exists for id: 3",
	addSnapshot(`{"snapshot-id":9,"timestamp-ms":1,"Manifest-List":"m"}`):                      "missing field: manifest-list",
	addSnapshot(`{"snapshot-id":9,"snapshot-i\u0064":8,"timestamp-ms":1,"manifest-list":"m"}`): "duplicate key",
	addSnapshot(`{"snapshot-id":-1,"timestamp-ms":1,"manifest-list":"m"}`):                     "means no snapshot",
	setMain(9): "Cannot set main to unknown snapshot: 9",
	`{"action":"set-snapshot-ref","ref-name":"main","type":"tag","snapshot-id":1}`:                        "Cannot set main to a tag",
	`{"action":"set-snapshot-ref","ref-name":"x","type":"tag","snapshot-id":1,"min-snapshots-to-keep":1}`: "only a branch takes",
	`{"action":"set-snapshot-ref","ref-name":"x","type":"branch","snapshot-id":1,"max-ref-age-ms":0}`:     "greater than 0",
	`{"action":"set-statistics","snapshot-id":2,"statistics":` + statisticsJSON(1) + `}`:                  "of snapshot 1 for snapshot 2",
	strings.Replace(addKey, "a2V5", "a2V5=", 1):                                                           "not base64",
}

func TestInvalidUpdates(t *testing.T) {
	for updates, message := range invalidUpdates {
		inFormats(t, message, 1, func(t *testing.T, format int) {
			_, err := commitTo(mustParse(t, tableJSON(format, 3)), "", updates)
			requireRefusal(t, err, ErrInvalid, message)
		})
	}
}

func TestRefusalsOfOneFormat(t *testing.T) {
	next := func(format int, oldNew ...string) string {
		return addSnapshot(edited(t, snapshotJSON(format, 4), oldNew...))
	}
	for _, c := range []struct {
		format  int
		updates string
		kind    error
		message string
	}{
		{1, next(2), ErrInvalid, "Sequence number must be 0 in v1"},
		{1, addSpec(bucketField), ErrInvalid, "sequential IDs"},
		{2, addSpec(edited(t, bucketField, "1001", "1000")), ErrInvalid, "Conflicting partition fields"},
		{2, next(2, `"sequence-number":4`, `"sequence-number":3`), ErrConflict, "sequence number 3 older than last sequence number 3"},
		{2, next(2, `"manifest-list":"s3://b/t/snap-4.avro"`, `"manifests":[]`), ErrInvalid, "manifest-list is required"},
		{2, next(2, `"schema-id":0`, `"schema-id":7`), ErrConflict, "has no schema 7"},
		{2, next(2, `"schema-id":0`, `"schema-id":1`) + `,{"action":"remove-schemas","schema-ids":[1]}`, ErrConflict, "snapshot 4 uses it"},
		{2, addKey, ErrInvalid, "not supported until v3"},
		{2, addSchema(`{"id":9,"name":"v","required":false,"type":"variant"}`), ErrInvalid, "variant is not supported until v3"},
		{2, addSchema(`{"id":9,"name":"v","required":false,"type":"int","initial-default":1}`), ErrInvalid, "Invalid initial default for v"},
		{2, addSchema(`{"id":9,"name":"v","required":false,"type":"int","write-default":1}`), ErrInvalid, "Invalid write default for v"},
		{3, next(2), ErrInvalid, "first-row-id is null"},
		{3, next(3, `"first-row-id":30`, `"first-row-id":29`), ErrConflict, "behind table next-row-id: 29 < 30"},
		{3, next(3, `"added-rows":10`, `"added-rows":9223372036854775807`), ErrInvalid, "do not fit 64 bits"},
		{3, next(3, `,"added-rows":10`, ``), ErrInvalid, "added-rows is required"},
	} {
		t.Run(c.message, func(t *testing.T) {
			_, err := commitTo(mustParse(t, tableJSON(c.format, 3)), "", c.updates)
			requireRefusal(t, err, c.kind, c.message)
		})
	}
}

// requirements maps each to its failure on the fixture, or to nothing if it holds.
var requirements = map[string]string{
	`{"type":"assert-create"}`: "table already exists",
	`{"type":"assert-table-uuid","uuid":"` + strings.ToUpper(testUUID) + `"}`:        "",
	`{"type":"assert-table-uuid","uuid":"x"}`:                                        "UUID does not match: expected " + testUUID + " != x",
	`{"type":"assert-ref-snapshot-id","ref":"main","snapshot-id":3}`:                 "",
	`{"type":"assert-ref-snapshot-id","ref":"new","snapshot-id":null}`:               "",
	`{"type":"assert-ref-snapshot-id","ref":"main","snapshot-id":2}`:                 "branch main has changed: expected id 2 != 3",
	`{"type":"assert-ref-snapshot-id","ref":"main","snapshot-id":null}`:              "branch main was created concurrently",
	`{"type":"assert-ref-snapshot-id","ref":"first"}`:                                "tag first was created concurrently",
	`{"type":"assert-ref-snapshot-id","ref":"new","snapshot-id":2}`:                  "branch or tag new is missing, expected 2",
	`{"type":"assert-last-assigned-field-id","last-assigned-field-id":5}`:            "",
	`{"type":"assert-last-assigned-field-id","last-assigned-field-id":3}`:            "last assigned field id changed: expected id 3 != 5",
	`{"type":"assert-current-schema-id","current-schema-id":0}`:                      "",
	`{"type":"assert-current-schema-id","current-schema-id":1}`:                      "current schema changed: expected id 1 != 0",
	`{"type":"assert-last-assigned-partition-id","last-assigned-partition-id":1000}`: "",
	`{"type":"assert-last-assigned-partition-id","last-assigned-partition-id":999}`:  "last assigned partition id changed: expected id 999 != 1000",
	`{"type":"assert-default-spec-id","default-spec-id":1}`:                          "",
	`{"type":"assert-default-spec-id","default-spec-id":0}`:                          "default partition spec changed: expected id 0 != 1",
	`{"type":"assert-default-sort-order-id","default-sort-order-id":0}`:              "",
	`{"type":"assert-default-sort-order-id","default-sort-order-id":1}`:              "default sort order changed: expected id 1 != 0",
}

func TestRequirements(t *testing.T) {
	for requirement, failure := range requirements {
		inFormats(t, requirement, 1, func(t *testing.T, format int) {
			_, err := commitTo(mustParse(t, tableJSON(format, 3)), requirement, "")
			if failure == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorIs(t, err, ErrConflict)
			require.EqualError(t, err, "Requirement failed: "+failure)
		})
	}
	_, err := ParseTableCommit(array(`{"type":"assert-luck"}`), nil)
	requireRefusal(t, err, ErrInvalid, "assert-luck")
	_, err = ParseTableCommit(array(`{"type":"assert-default-spec-id"}`), nil)
	requireRefusal(t, err, ErrInvalid, "missing field: default-spec-id")
}

func TestAppend(t *testing.T) {
	inFormats(t, "two snapshots", 1, func(t *testing.T, format int) {
		base := mustParse(t, tableJSON(format, 3))
		updates := []string{addSnapshot(snapshotJSON(format, 4)), setMain(4), addSnapshot(snapshotJSON(format, 5)), setMain(5)}
		next := mustCommit(t, base, updates...)
		require.Equal(t, "append", next.CurrentSnapshot().Operation())
		require.Equal(t, []SnapshotLogEntry{{TimestampMS: snapshotTime(5), SnapshotID: 5}}, next.SnapshotLog[3:], "4 was never visible")
		require.Equal(t, []int64{0, 5, 5}[format-1], next.LastSequenceNumber)
		require.Equal(t, []int64{0, 0, 50}[format-1], next.NextRowID)
		require.EqualValues(t, nowMS, next.LastUpdatedMS)

		commit, err := ParseTableCommit(nil, array(strings.Join(updates, ",")))
		require.NoError(t, err)
		require.Len(t, commit.AddedSnapshots(), 2)
		require.True(t, commit.LandedIn(next))
		require.False(t, commit.LandedIn(base))
		require.False(t, commit.LandedIn(mustParse(t, edited(t, string(next.Marshal()), "snap-5", "other"))))
	})
}

func TestSkewedClocksAreClamped(t *testing.T) {
	for clientMS, want := range map[int64]int64{-5: snapshotTime(3), 1: snapshotTime(3), 1 << 62: nowMS} {
		snapshot := edited(t, snapshotJSON(2, 4), fmt.Sprint(snapshotTime(4)), fmt.Sprint(clientMS))
		next := mustCommit(t, mustParse(t, tableJSON(2, 3)), addSnapshot(snapshot), setMain(4))
		require.Equal(t, clientMS, next.CurrentSnapshot().TimestampMS)
		require.Equal(t, want, next.SnapshotLog[3].TimestampMS)
		require.EqualValues(t, nowMS, next.LastUpdatedMS)
	}
	fromTheFuture := mustParse(t, edited(t, tableJSON(2, 3), "1700000000000", "1900000000000"))
	require.EqualValues(t, 1900000000000, mustCommit(t, fromTheFuture, setMain(1)).LastUpdatedMS)
}

func TestCommitThatChangesNothingReturnsBase(t *testing.T) {
	base := mustParse(t, tableJSON(2, 3))
	require.Same(t, base, mustCommit(t, base, `{"action":"assign-uuid","uuid":"`+testUUID+`"}`, setProperty("owner", "ana"),
		addSchema(baseFields), useAddedSchema, addSpec(dayField), useAddedSpec, setMain(3), removeSnapshot(9)))
}

func TestCommitDescribesItself(t *testing.T) {
	commit, err := ParseTableCommit(nil, array(setProperty("a", "1")+","+setProperty("b", "2")+`,{"action":"remove-properties","removals":["a"]}`))
	require.NoError(t, err)
	require.Equal(t, []string{"set-properties", "set-properties", "remove-properties"}, commit.Actions())
	require.False(t, commit.Creates())
	require.False(t, commit.LandedIn(mustParse(t, tableJSON(2, 3))))
}

func TestRunOfRemovalsIsOnePass(t *testing.T) {
	run := removeSnapshot(1) + `,{"action":"remove-statistics","snapshot-id":1},` + removeSnapshot(2)
	commit, err := ParseTableCommit(nil, array(run))
	require.NoError(t, err)
	require.Len(t, commit.updates, 2)
	next := mustCommit(t, mustParse(t, tableJSON(2, 3)), run, addSnapshot(snapshotJSON(2, 4)), removeSnapshot(4))
	require.Len(t, next.Snapshots, 1)
}

func stagedCreate(format int) string {
	return strings.Join([]string{
		`{"action":"assign-uuid","uuid":"` + testUUID + `"}`,
		fmt.Sprintf(`{"action":"upgrade-format-version","format-version":%d}`, format),
		addSchema(baseFields), useAddedSchema, addSpec(dayField), useAddedSpec, addSortOrder(""), useAddedOrder,
		`{"action":"set-location","location":"s3://b/t"}`, addSnapshot(snapshotJSON(format, 1)), setMain(1),
	}, ",")
}

func TestStagedCreate(t *testing.T) {
	inFormats(t, "create", 1, func(t *testing.T, format int) {
		commit, err := ParseTableCommit(array(`{"type":"assert-create"}`), array(stagedCreate(format)))
		require.NoError(t, err)
		require.True(t, commit.Creates())
		table, err := commit.Apply(nil, "", now)
		require.NoError(t, err)
		requireStable(t, table)
		require.Equal(t, []any{format, testUUID, 0, 0, 3}, []any{table.FormatVersion, table.UUID, table.CurrentSchemaID, table.DefaultSpecID, table.LastColumnID})
		require.Empty(t, table.MetadataLog)
	})
	_, err := commitTo(nil, "", stagedCreate(2))
	requireRefusal(t, err, ErrConflict, "table does not exist")
	_, err = commitTo(nil, `{"type":"assert-create"}`, `{"action":"set-location","location":"s3://b/t"}`)
	requireRefusal(t, err, ErrInvalid, "Cannot find schema")
}
