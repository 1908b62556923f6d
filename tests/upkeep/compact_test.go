package upkeep_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestACompactionChangesNoRowAndLeavesNothingToDo(t *testing.T) {
	l := start(t)
	rows := l.Rows("main", "db.t").Create("id long, part string", "write.delete.mode", "merge-on-read")
	rows.Append(`{"id":1,"part":"a"},{"id":2,"part":"a"},{"id":3,"part":"b"}`).Append(`{"id":4,"part":"a"},{"id":5}`)
	rows.Append(`{"id":6}`).Delete(1)
	head, files := l.Head("main"), l.Files()

	foreseen, err := l.API.Compact(l.Context(), client.CompactRequest{Table: "db.t", DryRun: true})
	require.NoError(t, err)
	require.Equal(t, files, l.Files())
	done := l.compact("main", "db.t")

	require.Equal(t, foreseen.Removed, done.Removed)
	require.Equal(t, []int64{4, 1, 2, 0}, []int64{done.Removed.DataFiles, done.Removed.DeleteFiles, done.Added.DataFiles, done.Added.DeleteFiles})
	require.Equal(t, []string{head.ID}, l.Head("main").Parents)
	rows.Has(2, 3, 4, 5, 6)
	l.Rows(head.ID, "db.t").Has(2, 3, 4, 5, 6)
	summary := rows.Load().CurrentSnapshot().Summary
	require.Equal(t, table.OpReplace, summary.Operation)
	require.Equal(t, []string{"3", "5", "0"}, []string{summary.Properties["total-data-files"], summary.Properties["total-records"], summary.Properties["total-delete-files"]})
	require.Empty(t, l.compact("main", "db.t").Commits)
}

func TestFilesFollowTheTablesSettings(t *testing.T) {
	l := start(t)
	const target = 40_000
	rows := l.Rows("main", "db.t").Create("id long, name string, secret string, note string",
		"write.target-file-size-bytes", fmt.Sprint(target), "write.parquet.compression-codec", "gzip",
		"write.metadata.metrics.column.secret", "none", "write.metadata.metrics.column.note", "truncate(2)")
	var files []string
	for part := range 20 {
		var objects []string
		for id := part; id < 3000; id += 20 {
			name := strings.Repeat("n", id%2)
			objects = append(objects, fmt.Sprintf(`{"id":%d,"name":%q,"secret":"%x","note":"abc"}`, id, name, sha256.Sum256(fmt.Append(nil, id))))
		}
		files = append(files, strings.Join(objects, ","))
	}
	require.NoError(t, rows.TryAppendEach(files...))
	byID := stack.Object{"source-id": 1, "transform": "identity", "direction": "desc", "null-order": "nulls-last"}
	l.REST("main").Update("db.t", stack.Object{"action": "add-sort-order", "sort-order": stack.Object{"order-id": 1, "fields": []any{byID}}},
		stack.Object{"action": "set-default-sort-order", "sort-order-id": -1}).OK()
	before := rows.Read("id", "name", "secret")

	l.compact("main", "db.t")

	require.Equal(t, before, rows.Read("id", "name", "secret"))
	written, highest := l.dataFiles(rows), int64(2999)
	require.Greater(t, len(written), 2)
	for i, data := range written {
		require.Less(t, data.FileSizeBytes(), int64(target*3/2))
		require.True(t, data.FileSizeBytes() >= target || i == len(written)-1)
		require.Equal(t, 1, *data.SortOrderID())
		require.NotContains(t, data.ValueCounts(), 3)
		require.Equal(t, "ac", string(data.UpperBoundValues()[4]))
		reader, err := file.OpenParquetFile(stack.LocalPath(data.FilePath()), false)
		require.NoError(t, err)
		require.Len(t, data.SplitOffsets(), reader.NumRowGroups())
		for _, group := range reader.MetaData().RowGroups {
			id, name := group.Columns[0].MetaData, group.Columns[1].MetaData
			require.EqualValues(t, compress.Codecs.Gzip, id.Codec)
			require.EqualValues(t, highest, int64(id.Statistics.MaxValue[0])|int64(id.Statistics.MaxValue[1])<<8)
			require.Equal(t, [][]byte{{}, {'n'}}, [][]byte{name.Statistics.MinValue, name.Statistics.MaxValue})
			highest -= group.NumRows
		}
		require.NoError(t, reader.Close())
	}
	require.Empty(t, l.compact("main", "db.t").Commits)
}

func TestManifestsArePackedWithBoundsThatHold(t *testing.T) {
	l := start(t)
	rows := l.Rows("main", "db.t").Create("id long, part string")
	rows.Append(`{"id":1,"part":"m"}`).Append(`{"id":2,"part":"z"}`).Append(`{"id":3}`).Append(`{"id":4,"part":"a"}`)

	done := l.compact("main", "db.t")

	require.Equal(t, []client.CompactedFiles{{Manifests: 4}, {Manifests: 1}}, []client.CompactedFiles{done.Removed, done.Added})
	loaded := rows.Load()
	storage, err := loaded.FS(l.Context())
	require.NoError(t, err)
	manifests, err := loaded.CurrentSnapshot().Manifests(storage)
	require.NoError(t, err)
	bounds := manifests[0].Partitions()[0]
	require.Equal(t, []any{"a", "z", true}, []any{string(*bounds.LowerBound), string(*bounds.UpperBound), bounds.ContainsNull})
	rows.Has(1, 2, 3, 4)
}

func TestABranchCompactsOnlyWhatItWrote(t *testing.T) {
	l := start(t)
	fill(l.Rows("main", "db.t").Create("id long"), 1, 3)
	l.Branch("dev", "main")
	require.Empty(t, l.compact("dev", "db.t").Commits)
	fill(l.Rows("dev", "db.t"), 4, 5)
	l.Branch("child", "dev")
	child := fill(l.Rows("child", "db.t"), 6, 8)

	done := l.compact("child", "db.t")

	require.EqualValues(t, 3, done.Removed.DataFiles)
	require.Contains(t, done.Notes[0], "Left 5 small files: an older branch has the same files")
	require.EqualValues(t, 2, l.compact("dev", "db.t").Removed.DataFiles)
	require.EqualValues(t, 3, l.compact("main", "db.t").Removed.DataFiles)
	for _, branch := range []string{"dev", "child"} {
		_, err := l.API.Merge(l.Context(), client.MergeRequest{Source: branch, Target: "main"})
		require.NoError(t, err)
	}
	require.Equal(t, child.Read(), l.Rows("main", "db.t").Read())
}

func TestACompactionIsNoChangeToAMergeOrARevert(t *testing.T) {
	l := start(t)
	for _, name := range []string{"dropped", "replaced", "strict"} {
		fill(l.Rows("main", "db."+name).Create("id long"), 1, 3)
	}
	l.Branch("dev", "main")
	l.REST("dev").Drop("db.dropped")
	l.REST("dev").Update("db.replaced", stack.Object{"action": "remove-snapshot-ref", "ref-name": "main"}).OK()
	fill(l.Rows("dev", "db.replaced"), 7, 7)
	l.Rows("dev", "db.strict").Delete(2)
	for _, name := range []string{"dropped", "replaced", "strict"} {
		l.compact("main", "db."+name)
	}

	merged, err := l.API.Merge(l.Context(), client.MergeRequest{Source: "dev", Target: "main", MergeOptions: client.MergeOptions{Strict: true}})
	require.NoError(t, err)
	l.Rows("main", "db.replaced").Has(7)
	l.Rows("main", "db.strict").Has(1, 3)
	l.REST("main").Do(http.MethodGet, stack.TablePath("db.dropped"), nil).Fails(http.StatusNotFound, "NoSuchTableException", "db.dropped")

	l.compact("main", "db.strict")
	_, err = l.API.Revert(l.Context(), client.RevertRequest{Commit: merged.Commit.ID, Branch: "main"})
	require.NoError(t, err)
	for _, name := range []string{"dropped", "replaced", "strict"} {
		l.Rows("main", "db."+name).Has(1, 2, 3)
	}
}

func TestADroppedColumnKeepsItsValuesForARevert(t *testing.T) {
	l := start(t)
	rows := l.Rows("main", "db.t").Create("id long, note string").Append(`{"id":1,"note":"a"}`).Append(`{"id":2,"note":"b"}`)
	rows.Alter(func(schema *table.UpdateSchema) { schema.DeleteColumn([]string{"note"}) })
	drop := l.Head("main")
	fill(rows, 3, 4)

	done := l.compact("main", "db.t")

	require.EqualValues(t, 2, done.Removed.DataFiles)
	require.Contains(t, done.Notes[0], "the column note was dropped lately")
	_, err := l.API.Revert(l.Context(), client.RevertRequest{Commit: drop.ID, Branch: "main"})
	require.NoError(t, err)
	require.Subset(t, rows.Read("id", "note"), []string{"1 a", "2 b"})
}

func TestAnOpenMergeRequestKeepsItsSource(t *testing.T) {
	l := start(t)
	l.Branch("dev", "main")
	fill(l.Rows("dev", "db.t").Create("id long"), 1, 2)
	_, err := l.API.OpenReview(l.Context(), client.NewReview{Source: "dev", Target: "main"})
	require.NoError(t, err)

	_, err = l.API.Compact(l.Context(), client.CompactRequest{Table: "db.t", Branch: "dev"})
	require.ErrorContains(t, err, "a merge request from its branch is open")
	done, err := l.API.Compact(l.Context(), client.CompactRequest{Table: "db.t", Branch: "dev", Force: true})
	require.NoError(t, err)
	require.Len(t, done.Commits, 1)
}

func TestWhatCannotBeCompactedIsLeftAsItIs(t *testing.T) {
	l := start(t)
	rows := fill(l.Rows("main", "db.t").Create("id long"), 1, 3)
	fill(l.Rows("main", "db.orc").Create("id long"), 1, 2)
	l.REST("main").Update("db.orc", stack.SetProperties("write.format.default", "ORC")).OK()
	l.REST("main").Do(http.MethodPost, "/namespaces/db/register", stack.Object{"name": "theirs", "metadata-location": rows.Load().MetadataLocation()}).OK()
	l.Tag("v1", "main")
	damaged := stack.LocalPath(l.dataFiles(rows)[1].FilePath())
	require.NoError(t, os.WriteFile(damaged, []byte("not Parquet"), 0o600))
	head, files := l.Head("main"), l.Files()

	for table, reason := range map[string]string{
		"db.t": damaged, "db.orc": "Tarn reads only Parquet and Avro", "db.theirs": "tarn table adopt db.theirs",
		"db.t@v1": "v1", "db.none": "does not exist",
	} {
		_, err := l.API.Compact(l.Context(), client.CompactRequest{Table: table})
		require.ErrorContains(t, err, reason)
	}
	require.Equal(t, head, l.Head("main"))
	require.Equal(t, files, l.Files())
}

func TestADiffLeavesOutATableThatHasOnlyHadUpkeep(t *testing.T) {
	l := start(t)
	for _, name := range []string{"a", "b", "c", "d"} {
		fill(l.Rows("main", "db."+name).Create("id long"), 1, 2)
	}
	l.Tag("before", "main")
	l.ahead.Add(int64(31 * 24 * time.Hour))
	collection, err := l.API.Collect(l.Context(), client.CollectRequest{Confirm: true})
	require.NoError(t, err)
	require.Equal(t, 4, collection.ExpiredSnapshots)
	fill(l.Rows("main", "db.d"), 3, 3)
	l.compact("main", "db.d")
	l.compact("main", "db.a")
	names := func(query client.DiffQuery) (names []string) {
		for _, difference := range stack.Collect(t, l.API.Diff(l.Context(), query)) {
			names = append(names, difference.Name)
		}
		return names
	}

	require.Equal(t, []string{"db.d"}, names(client.DiffQuery{From: "before", To: "main"}))
	require.Equal(t, []string{"db.d"}, names(client.DiffQuery{From: "main", To: "before"}))
	require.Equal(t, []string{"db.a"}, names(client.DiffQuery{From: "before", To: "main", Table: "db.a"}))
	require.Equal(t, []string{"db.a"}, names(client.DiffQuery{From: "main~1", To: "main"}))
}
