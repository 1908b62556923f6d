package manifest

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	icebergtable "github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// tableOf returns a table with the columns n and c, whose default spec 1 has a field for each transform of c.
func tableOf(t *testing.T, version int, kind string, transforms ...string) *metadata.Table {
	var fields []string
	for i, transform := range transforms {
		fields = append(fields, fmt.Sprintf(`{"name":"%d é.😀","transform":%q,"source-id":2,"field-id":%d}`, i, transform, 1000+i))
	}
	table, err := metadata.ParseTable(fmt.Appendf(nil, `{"format-version":%d,"table-uuid":%q,"location":%q,
		"last-sequence-number":0,"last-updated-ms":1,"last-column-id":2,"next-row-id":0,"current-schema-id":0,
		"schemas":[{"type":"struct","schema-id":0,"fields":[
			{"id":1,"name":"n","required":false,"type":"string"},{"id":2,"name":"c","required":false,"type":%q}]}],
		"default-spec-id":1,"last-partition-id":1009,"partition-specs":[{"spec-id":0,"fields":[]},{"spec-id":1,"fields":[%s]}],
		"default-sort-order-id":0,"sort-orders":[{"order-id":0,"fields":[]}]}`,
		version, uuid.NewString(), t.TempDir(), kind, strings.Join(fields, ",")))
	require.NoError(t, err)
	return table
}

// added is a table with one snapshot, as Tarn reads it and as iceberg-go does.
type added struct {
	workspace *Workspace
	list      List
	entries   []*Entry
	theirs    *icebergtable.Table
}

// add commits files, and checks that they read back as NewFile.Entry says.
func add(t *testing.T, table *metadata.Table, files ...NewFile) added {
	table = table.Clone()
	snapshot := &metadata.Snapshot{ID: 7, SequenceNumber: int64(min(1, table.FormatVersion-1)), TimestampMS: 1, Summary: map[string]string{"operation": "append"}}
	w := NewWorkspace(nil)
	b := w.NewBuilder(table.Location, table.FormatVersion, snapshot, 0)
	require.NoError(t, b.Add(table, files))
	require.NoError(t, b.Finish(0))
	list, err := w.readList(t.Context(), snapshot.ManifestList)
	require.NoError(t, err)
	entries, err := w.Entries(t.Context(), list)
	require.NoError(t, err)
	var want, got []Entry
	for _, f := range files {
		want = append(want, *f.Entry())
	}
	for _, entry := range entries {
		e := *entry
		require.Equal(t, []int64{7, snapshot.SequenceNumber}, []int64{e.SnapshotID, e.Sequence})
		require.Equal(t, table.FormatVersion == 3 && e.Content == Data, e.FirstRowID != NoRowID)
		e.Manifest, e.position, e.SnapshotID, e.Sequence, e.FileSequence, e.FirstRowID = nil, 0, 0, 0, 0, NoRowID
		got = append(got, e)
	}
	require.ElementsMatch(t, want, got)

	for path, data := range w.unwritten {
		require.NoError(t, os.WriteFile(path, data, 0o600))
	}
	table.Snapshots, table.LastSequenceNumber, table.NextRowID = []*metadata.Snapshot{snapshot}, snapshot.SequenceNumber, b.nextRowID
	table.Refs[metadata.MainBranch] = metadata.Ref{SnapshotID: 7, Type: "branch"}
	parsed, err := icebergtable.ParseMetadataBytes(table.Marshal())
	require.NoError(t, err)
	local := func(context.Context) (icebergio.IO, error) { return icebergio.LocalFS{}, nil }
	return added{w, list, entries, icebergtable.New([]string{"t"}, parsed, "", local, nil)}
}

// plan returns the data files that iceberg-go would read, each with its delete files.
func (a added) plan(t *testing.T, filter iceberg.BooleanExpression) (paths []string) {
	tasks, err := a.theirs.Scan(icebergtable.WithRowFilter(filter)).PlanFiles(t.Context())
	require.NoError(t, err)
	for _, task := range tasks {
		path := task.File.FilePath()
		for _, deletes := range slices.Concat(task.DeleteFiles, task.DeletionVectorFiles) {
			path += " - " + deletes.FilePath()
		}
		paths = append(paths, path)
	}
	slices.Sort(paths)
	return paths
}

func fileIn(spec *metadata.Spec, path string, values ...*string) NewFile {
	return NewFile{Path: path, Rows: 3, Bytes: 40, Partition: NewPartition(spec, values)}
}

func TestPruningFindsNewFilesInPartitionsOfEveryType(t *testing.T) {
	type sample struct {
		text    string
		literal iceberg.Literal
	}
	cents := func(n int64) iceberg.Literal { return iceberg.DecimalLiteral{Val: decimal128.FromI64(n), Scale: 2} }
	id := func(text string) sample { return sample{text, iceberg.UUIDLiteral(uuid.MustParse(text))} }
	micros := []sample{{"-1", iceberg.TimestampLiteral(-1)}, {"256", iceberg.TimestampLiteral(256)}}
	nanos := []sample{{"-1", iceberg.TimestampNsLiteral(-1)}, {"256", iceberg.TimestampNsLiteral(256)}}
	periods := []sample{{"-1", iceberg.TimestampLiteral(-1)}, {"0", iceberg.TimestampLiteral(5)}}
	for _, c := range []struct {
		kind, transform string
		samples         []sample
	}{
		{"boolean", "", []sample{{"true", iceberg.BoolLiteral(true)}, {"false", iceberg.BoolLiteral(false)}}},
		{"int", "", []sample{{"256", iceberg.Int32Literal(256)}, {"-1", iceberg.Int32Literal(-1)}, {"1", iceberg.Int32Literal(1)}}},
		{"long", "", []sample{{"4294967296", iceberg.Int64Literal(1 << 32)}, {"-1", iceberg.Int64Literal(-1)}}},
		{"float", "", []sample{{"0.10000000149011612", iceberg.Float32Literal(0.1)}, {"-2", iceberg.Float32Literal(-2)}}},
		{"double", "", []sample{{"0.1", iceberg.Float64Literal(0.1)}, {"-1e+100", iceberg.Float64Literal(-1e100)}}},
		{"decimal(7, 2)", "", []sample{{"128", cents(128)}, {"-129", cents(-129)}, {"-9999999", cents(-9999999)}, {"9999999", cents(9999999)}}},
		{"decimal(38, 2)", "", []sample{{"128", cents(128)}, {"-129", cents(-129)}, {"0", cents(0)}}},
		{"date", "", []sample{{"20513", iceberg.DateLiteral(20513)}, {"-1", iceberg.DateLiteral(-1)}}},
		{"time", "", []sample{{"1", iceberg.TimeLiteral(1)}, {"86399999999", iceberg.TimeLiteral(86399999999)}}},
		{"timestamp", "", micros}, {"timestamptz", "", micros}, {"timestamp_ns", "", nanos}, {"timestamptz_ns", "", nanos},
		{"string", "", []sample{{"é<\"", iceberg.StringLiteral("é<\"")}, {"", iceberg.StringLiteral("")}, {"z", iceberg.StringLiteral("z")}}},
		{"uuid", "", []sample{id("f79c3e09677c4bbda4793f349cb785e7"), id("879c3e09677c4bbda4793f349cb785e7")}},
		{"uuid", "", []sample{id("f79c3e09677c4bbda4793f349cb785e7"), id("079c3e09677c4bbda4793f349cb785e7")}},
		{"fixed[2]", "", []sample{{"ff00", iceberg.FixedLiteral{0xff, 0}}, {"0001", iceberg.FixedLiteral{0, 1}}}},
		{"binary", "", []sample{{"ff", iceberg.BinaryLiteral{0xff}}, {"", iceberg.BinaryLiteral{}}}},
		{"long", "bucket[16]", []sample{{"3", iceberg.Int64Literal(34)}, {"4", iceberg.Int64Literal(1)}}},
		{"int", "truncate[10]", []sample{{"-10", iceberg.Int32Literal(-1)}, {"0", iceberg.Int32Literal(1)}}},
		{"string", "truncate[2]", []sample{{"ic", iceberg.StringLiteral("ice")}, {"b", iceberg.StringLiteral("b")}}},
		{"decimal(9, 2)", "truncate[50]", []sample{{"1050", cents(1065)}, {"-50", cents(-1)}}},
		{"timestamp", "year", periods}, {"timestamp", "month", periods}, {"timestamptz", "day", periods}, {"timestamp", "hour", periods},
	} {
		for version := 1; version <= 3; version++ {
			if strings.HasSuffix(c.kind, "_ns") && version < 3 {
				continue
			}
			t.Run(fmt.Sprint(c.kind, c.transform, version), func(t *testing.T) {
				table := tableOf(t, version, c.kind, "void", cmp.Or(c.transform, "identity"))
				files := []NewFile{fileIn(table.DefaultSpec(), "null", nil, nil)}
				for _, s := range c.samples {
					files = append(files, fileIn(table.DefaultSpec(), "="+s.text, nil, &s.text))
				}
				a := add(t, table, files...)
				require.Equal(t, []string{"null"}, a.plan(t, iceberg.IsNull(iceberg.Reference("c"))))
				for _, s := range c.samples {
					require.Equal(t, []string{"=" + s.text}, a.plan(t, iceberg.LiteralPredicate(iceberg.OpEQ, iceberg.Reference("c"), s.literal)))
				}
			})
		}
	}
}

func TestSummariesOfNewFiles(t *testing.T) {
	summaries := func(kind string, texts ...string) *[]iceberg.FieldSummary {
		table := tableOf(t, 2, kind, "identity")
		var files []NewFile
		for _, text := range texts {
			files = append(files, fileIn(table.DefaultSpec(), "="+text, &text))
		}
		return add(t, table, files...).list[0].Partitions
	}
	between := func(hasNaN bool, low, high string) *[]iceberg.FieldSummary {
		return &[]iceberg.FieldSummary{{ContainsNaN: &hasNaN, LowerBound: new([]byte(low)), UpperBound: new([]byte(high))}}
	}
	require.Equal(t, between(true, "\x00\x00\x00\x80", "\x00\x00\x00\x00"), summaries("float", "0", "NaN", "-0"))
	require.Equal(t, between(false, "\x80", "\x00\x80"), summaries("decimal(20, 2)", "128", "-128", "1"))
	require.Equal(t, between(false, "", ""), summaries("string", ""))
	require.Nil(t, summaries("uuid", "f79c3e09677c4bbda4793f349cb785e7", "079c3e09677c4bbda4793f349cb785e7"), "Java orders these the other way")
}

func TestNewDeletesApplyToTheirFileInAnySpec(t *testing.T) {
	for version := 2; version <= 3; version++ {
		table := tableOf(t, version, "int", "identity")
		long := strings.Repeat("folder/", 40)
		files := []NewFile{fileIn(table.Spec(0), "old"), fileIn(table.Spec(1), long+"a", new("1")), fileIn(table.Spec(1), long+"b", new("1"))}
		for i, data := range files[:2] {
			deletes := NewFile{Path: fmt.Sprint("deletes", i), Rows: 1, Bytes: 500, Content: PositionDeletes, Partition: data.Partition, Referenced: data.Path}
			if version == 3 {
				deletes.IsVector, deletes.Offset, deletes.VectorBytes = true, 4, 42
			}
			files = append(files, deletes)
		}
		a := add(t, table, files...)
		require.Len(t, a.list, 4)
		require.Equal(t, []string{long + "a - deletes1", long + "b", "old - deletes0"}, a.plan(t, iceberg.AlwaysTrue{}))
	}
}

func TestStatisticsOfNewFiles(t *testing.T) {
	table := tableOf(t, 2, "int")
	file := fileIn(table.DefaultSpec(), "f")
	file.Columns = map[int]Statistics{
		1: {Values: 3, Nulls: 1, NaNs: -1, Bytes: 20, Lower: []byte{}, Upper: []byte("b")},
		2: {NaNs: -1, Bytes: -1},
	}
	a := add(t, table, file)
	read, err := a.workspace.Statistics(t.Context(), a.entries, []int{1, 2})
	require.NoError(t, err)
	require.Equal(t, map[int]Statistics{1: file.Columns[1], 2: {Values: 3, NaNs: -1, Bytes: -1}}, read[a.entries[0]])
	require.Equal(t, []string{"f"}, a.plan(t, iceberg.EqualTo(iceberg.Reference("n"), "")))
	require.Equal(t, []string{"f"}, a.plan(t, iceberg.EqualTo(iceberg.Reference("c"), int32(1))))
	require.Empty(t, a.plan(t, iceberg.EqualTo(iceberg.Reference("n"), "c")))
}

func TestNewFilesInThePartitionOfADroppedColumn(t *testing.T) {
	table := tableOf(t, 2, "int", "identity")
	wide := tableOf(t, 2, "long").CurrentSchema()
	wide.ID = 1
	table.Schemas = []*metadata.Schema{wide, table.Schemas[0], {ID: 2, Fields: wide.Fields[:1]}}
	table.CurrentSchemaID, table.DefaultSpecID = 2, 0
	a := add(t, table, fileIn(table.Spec(1), "f", new("4294967296")))
	require.Equal(t, []string{"f"}, a.plan(t, iceberg.AlwaysTrue{}))
}

func TestAddRefuses(t *testing.T) {
	spec := tableOf(t, 2, "int", "identity").DefaultSpec()
	in := func(text string) Partition { return NewPartition(spec, []*string{&text}) }
	for _, c := range []struct {
		version    int
		kind, want string
		file       NewFile
	}{
		{2, "int", "it has no partition", NewFile{}},
		{2, "int", "no partition spec 5", NewFile{Partition: NewPartition(&metadata.Spec{ID: 5}, nil)}},
		{2, "int", `holds int, not "4294967296"`, NewFile{Partition: in("4294967296")}},
		{2, "float", `holds float, not "0.1"`, NewFile{Partition: in("0.1")}},
		{2, "decimal(2, 0)", `not "128"`, NewFile{Partition: in("128")}},
		{2, "fixed[2]", `not "ff"`, NewFile{Partition: in("ff")}},
		{1, "int", "format 1 has no delete files", NewFile{Content: PositionDeletes}},
		{2, "int", "need format 3", NewFile{Content: PositionDeletes, IsVector: true}},
		{3, "int", "only as deletion vectors", NewFile{Content: PositionDeletes, Rows: 1}},
	} {
		b := NewWorkspace(nil).NewBuilder("folder", c.version, &metadata.Snapshot{}, 0)
		require.ErrorContains(t, b.Add(tableOf(t, c.version, c.kind, "identity"), []NewFile{c.file}), c.want)
	}
}
