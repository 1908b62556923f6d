package upkeep_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestManyFilesAreCompactedAtOnceAndFewAfterAnHour(t *testing.T) {
	l := start(t)
	many := l.fillAtOnce(l.Rows("main", "db.many").Create("id long"), 1, 100)
	few := l.fillAtOnce(l.Rows("main", "db.few").Create("id long"), 1, 10)
	fewer := l.fillAtOnce(l.Rows("main", "db.fewer").Create("id long"), 1, 9)
	_, err := l.API.Protect(l.Context(), client.Protection{Refs: "main"})
	require.NoError(t, err)
	l.Branch("idle", "main")
	counts := func() []int { return []int{len(l.dataFiles(many)), len(l.dataFiles(few)), len(l.dataFiles(fewer))} }

	var servers errgroup.Group
	for _, server := range []*stack.Server{l.Server, l.Another()} {
		servers.Go(func() error { return server.Upkeep.Round(t.Context()) })
	}
	require.NoError(t, servers.Wait())
	require.Equal(t, []int{1, 10, 9}, counts())

	// What is due is in the database, so any server goes on from there.
	l.ahead.Add(int64(time.Hour))
	require.NoError(t, l.Another().Upkeep.Round(t.Context()))
	require.Equal(t, []int{1, 1, 9}, counts())
	l.round(2 * time.Hour)
	require.Equal(t, []int{2, 0}, []int{l.compactions("main"), l.compactions("idle")})
	require.Equal(t, "tarn", l.Head("main").Author)
	require.Len(t, many.Read(), 100)
}

func TestAPropertyTurnsItOffForATableOrANamespace(t *testing.T) {
	l := start(t)
	main := l.REST("main")
	main.CreateNamespace("db.raw")
	setOnDB := func(value string) {
		main.Do(http.MethodPost, "/namespaces/db/properties", stack.Object{"updates": stack.Object{"tarn.compaction": value}}).OK()
	}
	setOnDB("off")
	nested := l.fillAtOnce(l.Rows("main", "db.raw.t").Create("id long"), 1, 10)
	on := l.fillAtOnce(l.Rows("main", "db.on").Create("id long", "tarn.compaction", "on"), 1, 10)
	off := l.fillAtOnce(l.Rows("main", "db.off").Create("id long", "tarn.compaction", " OFF"), 1, 10)
	unclear := l.fillAtOnce(l.Rows("main", "db.unclear").Create("id long", "tarn.compaction", "of"), 1, 10)
	counts := func() []int {
		l.round(0)
		l.round(time.Hour)
		return []int{len(l.dataFiles(nested)), len(l.dataFiles(on)), len(l.dataFiles(off)), len(l.dataFiles(unclear))}
	}

	require.Equal(t, []int{10, 1, 10, 10}, counts())
	require.Equal(t, "off: tarn.compaction is off on db", l.status("db.raw.t"))
	require.Contains(t, l.status("db.unclear"), "must be on or off")
	setOnDB("on")
	require.Equal(t, []int{1, 1, 10, 10}, counts())
	require.Len(t, l.compact("main", "db.off").Commits, 1)
}

func TestALargerFileIsNotWrittenAgainForAFewSmallOnes(t *testing.T) {
	l := start(t)
	var note strings.Builder
	for i := range 40_000 {
		fmt.Fprintf(&note, "%x", sha256.Sum256(fmt.Append(nil, i)))
	}
	rows := l.Rows("main", "db.t").Create("id long, note string").Append(fmt.Sprintf(`{"id":0,"note":%q}`, note.String()))
	large := l.dataFiles(rows)[0]
	l.fillAtOnce(rows, 1, 10)

	l.round(0)
	l.round(time.Hour)

	files := l.dataFiles(rows)
	require.Len(t, files, 2)
	require.Contains(t, []string{files[0].FilePath(), files[1].FilePath()}, large.FilePath())
}

func TestADamagedTableSaysSoAndHoldsUpNoOther(t *testing.T) {
	l := start(t)
	damaged := l.fillAtOnce(l.Rows("main", "db.damaged").Create("id long"), 1, 10)
	whole := l.fillAtOnce(l.Rows("main", "db.whole").Create("id long"), 1, 10)
	path := stack.LocalPath(l.dataFiles(damaged)[4].FilePath())
	require.NoError(t, os.Rename(path, path+".aside"))

	l.round(0)
	l.round(time.Hour)
	require.Len(t, l.dataFiles(whole), 1)
	require.Regexp(t, "^failing: .*"+path, l.status("db.damaged"))

	require.NoError(t, os.Rename(path+".aside", path))
	l.round(time.Hour)
	require.Len(t, l.dataFiles(damaged), 1)
	require.Equal(t, "on", l.status("db.damaged"))
}

func TestATableThatIsAlwaysBeingChangedIsCompactedBetweenStatements(t *testing.T) {
	l := start(t)
	rows := l.fillAtOnce(l.Rows("main", "db.t").Create("id long"), 1, 12)
	reportScan := func() {
		l.REST("main").Do(http.MethodPost, stack.TablePath("db.t")+"/metrics", stack.Object{
			"report-type": "scan-report", "snapshot-id": rows.Load().CurrentSnapshot().SnapshotID, "projected-field-ids": []int{1, 2147483646},
		}).OK()
	}
	reportScan()
	l.round(0)
	l.round(time.Hour)
	require.Contains(t, l.status("db.t"), "waiting: a Spark statement has been changing its rows")
	require.Len(t, l.dataFiles(rows), 12)

	rows.Delete(1)
	require.Len(t, l.dataFiles(rows), 1)

	// A statement that never commits is waited for only so long.
	l.fillAtOnce(rows, 13, 22)
	reportScan()
	l.round(5 * time.Hour)
	require.Len(t, l.dataFiles(rows), 11)
	l.round(2 * time.Hour)
	require.Len(t, rows.Read(), 21)
	require.Len(t, l.dataFiles(rows), 1)
}

func TestAQueryOfAnOldSnapshotUndoesNoCompaction(t *testing.T) {
	l := start(t)
	rows := l.fillAtOnce(l.Rows("main", "db.t").Create("id long"), 1, 3)
	old := rows.Load().CurrentSnapshot().SnapshotID
	l.compact("main", "db.t")
	l.ahead.Add(int64(7 * time.Hour))

	l.REST("main").Do(http.MethodPost, stack.TablePath("db.t")+"/metrics", stack.Object{
		"report-type": "scan-report", "snapshot-id": old, "projected-field-ids": []int{1, 2147483646},
	}).OK()

	require.Len(t, l.dataFiles(rows), 1)
}

func TestAWidenedColumnCanBeRevertedUntilTheNextWrite(t *testing.T) {
	l := start(t)
	rows := l.fillAtOnce(l.Rows("main", "db.t").Create("id int"), 1, 10)
	rows.Alter(func(schema *table.UpdateSchema) {
		schema.UpdateColumn([]string{"id"}, table.ColumnUpdate{FieldType: iceberg.Optional[iceberg.Type]{Val: iceberg.PrimitiveTypes.Int64, Valid: true}})
	})
	widening := l.Head("main").ID
	l.REST("main").Update("db.t", stack.SetProperties("owner", "ann")).OK()
	l.round(0)
	l.round(time.Hour)

	_, err := l.API.Revert(l.Context(), client.RevertRequest{Commit: widening, Branch: "main"})
	require.NoError(t, err)
	l.round(0)
	l.round(time.Hour)
	require.Len(t, l.dataFiles(rows), 1)
}

func TestCompactionGoesOnOnceAClockIsPutRight(t *testing.T) {
	const year = 365 * 24 * time.Hour
	l := start(t)
	rows := l.fillAtOnce(l.Rows("main", "db.t").Create("id long"), 1, 1)
	l.round(year)

	l.fillAtOnce(rows, 2, 10)
	l.round(-year)
	l.round(25 * time.Hour)
	require.Len(t, l.dataFiles(rows), 1)
}

func TestTheSnapshotBeforeACompactionStaysWhileAStatementMayNeedIt(t *testing.T) {
	l := start(t)
	rows := l.fillAtOnce(l.Rows("main", "db.t").Create("id long"), 1, 3)
	l.ahead.Add(int64(40 * 24 * time.Hour))
	l.compact("main", "db.t")
	snapshotsAfterCollection := func() int {
		_, err := l.GC.Collect(l.Context(), catalog.Server, client.CollectRequest{Confirm: true})
		require.NoError(t, err)
		return len(rows.Load().Metadata().Snapshots())
	}

	require.Equal(t, 2, snapshotsAfterCollection())
	l.ahead.Add(int64(7 * time.Hour))
	require.Equal(t, 1, snapshotsAfterCollection())
}
