package gc

import (
	"archive/zip"
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func erasing(table, column string) client.EraseRequest {
	return client.EraseRequest{Table: table, Where: new(fmt.Sprintf("%s = '%s'", column, person)), Confirm: true}
}

// traces returns all that has the person: files, also decoded, the names of files and folders, and tables of Postgres.
func (l *lake) traces() []string {
	found := l.holders()
	require.NoError(l.t, filepath.WalkDir(stack.LocalPath(l.Config.Files.Warehouse), func(path string, _ fs.DirEntry, err error) error {
		if strings.Contains(path, person) || strings.HasSuffix(path, ".parquet") && strings.Contains(l.decoded(path), person) {
			found = append(found, path)
		}
		return err
	}))
	var backup bytes.Buffer
	_, err := postgres.Dump(l.t.Context(), l.Config.DatabaseURL, &backup)
	require.NoError(l.t, err)
	tables, err := zip.NewReader(bytes.NewReader(backup.Bytes()), int64(backup.Len()))
	require.NoError(l.t, err)
	for _, file := range tables.File {
		text, err := fs.ReadFile(tables, file.Name)
		require.NoError(l.t, err)
		if bytes.Contains(text, []byte(person)) || bytes.Contains(text, hex.AppendEncode(nil, []byte(person))) {
			found = append(found, file.Name)
		}
	}
	return found
}

func (l *lake) decoded(path string) string {
	data, err := os.ReadFile(path)
	require.NoError(l.t, err)
	rows, err := pqarrow.ReadTable(l.t.Context(), bytes.NewReader(data), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	require.NoError(l.t, err)
	defer rows.Release()
	return fmt.Sprint(rows)
}

type lockedBuffer struct {
	sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(data)
}

func TestErasedRowsLeaveNoTraceAndBranchesStillMerge(t *testing.T) {
	for _, version := range []string{"1", "2", "3"} {
		t.Run("format "+version, func(t *testing.T) {
			t.Parallel()
			ctx, log := t.Context(), &lockedBuffer{}
			l := startWith(t, stack.Config{Log: io.MultiWriter(log, t.Output())}, "format-version", version)
			cached := l.Another()
			_, err := l.API.ApplyChecks(ctx, client.ChecksFile{YAML: "checks: [{name: ids, tables: sales.orders, range: {column: id, max: 99}, severity: quarantine}]"})
			require.NoError(t, err)
			l.fork("etl").Append(fmt.Sprintf(`{"id":2},{"id":3,"key":%q},{"id":4,"key":"a"},{"id":100,"key":%[1]q},{"id":101}`, person))
			l.Do(http.MethodPost, "/api/v1/merge", client.MergeRequest{Source: "etl", Target: "main"}, "Idempotency-Key", uuid.NewString()).OK()
			l.Tag("v1", "main")
			cached.Rows("v1", orders).Has(1, 2, 3, 4)
			open := l.fork("open").Append(fmt.Sprintf(`{"id":5},{"id":6,"key":%q}`, person)).Delete(2)
			l.main.Alter(func(s *table.UpdateSchema) { s.RenameColumn([]string{"key"}, "email") }).Append(`{"id":7}`)
			follow := client.ExportRequest{ExportSettings: client.ExportSettings{Revision: "main", To: l.Config.Files.Warehouse + "/exports", Materialize: true}, Follow: true}
			exported, err := l.API.Export(ctx, follow)
			require.NoError(t, err)
			require.Contains(t, l.traces(), "tarn_check_runs.tsv")
			cached.REST("main").Load("tarn.checks")

			before, head, request := l.Files(), l.Head("main").ID, erasing(orders, "email")
			request.Confirm = false
			plan, err := l.API.Erase(ctx, request)
			require.NoError(t, err)
			var kinds []string
			for _, pin := range plan.Pins {
				kinds = append(kinds, pin.Kind)
			}
			require.Subset(t, kinds, []string{"branch", "tag", "history", "export", "quarantine", "samples"})
			require.Equal(t, before, l.Files())

			erased, err := l.API.Erase(ctx, erasing(orders, "email"))
			require.NoError(t, err)
			require.Equal(t, plan.Rows, erased.Rows)
			require.Empty(t, l.traces())
			require.Equal(t, head, l.Head("main").ID)
			require.Equal(t, orders, l.Head("v1").Erased[0].Table)
			require.Empty(t, l.Head("v1~1").Erased)
			cached.Rows("v1", orders).Has(1, 2, 4)
			l.Rows("main", orders+"_quarantine").Has(101)
			l.Rows("etl", orders).Has(1, 2, 4, 101)
			follows, err := l.API.Follows(ctx)
			require.NoError(t, err)
			require.Greater(t, follows[0].LastExport, exported.ID)
			require.Empty(t, follows[0].LastError)
			l.isWhole()

			// A version that is stored again is still the same.
			l.REST("open").Rename(orders, "sales.away")
			l.REST("open").Rename("sales.away", orders)
			require.Empty(t, stack.Collect(t, l.API.Diff(ctx, client.DiffQuery{From: "open~2", To: "open"})))

			_, err = l.API.Erase(ctx, client.EraseRequest{Table: orders, Where: new("email = 'a'"), Confirm: true})
			require.NoError(t, err)
			open.Has(1, 5)
			l.merge("open", "main")
			l.main.Has(1, 5, 7)
			_, err = cached.API.Revert(ctx, client.RevertRequest{Commit: "main", Branch: "main"})
			require.NoError(t, err)
			l.age()
			l.main.Has(1, 2, 7)
			l.Rows("v1", orders).Has(1, 2)

			_, err = l.API.Erase(ctx, client.EraseRequest{Table: orders, Where: new(" "), Confirm: true})
			require.ErrorContains(t, err, "the filter is empty")
			log.Lock()
			defer log.Unlock()
			require.NotContains(t, log.text.String(), person)
		})
	}
}

func TestErasedRowsTakeTheirPartitionAlong(t *testing.T) {
	l := start(t)
	rows := fmt.Sprintf(`{"id":1,"part":"a"},{"id":2,"part":%q},{"id":3,"part":%[1]q}`, person)
	create := func() *stack.Rows {
		return l.Rows("main", "sales.people").Create("id long, part string", "write.summary.partition-limit", "10", "write.delete.mode", "merge-on-read")
	}
	// One table of the name is in expired commits, whose files wait for the end of their grace, and one under a tag.
	people := create().Append(rows)
	l.Tag("v1", "main")
	people.Append(rows)
	l.REST("main").Drop("sales.people")
	l.wait(31 * day)
	require.NotZero(t, l.collect().Waiting.Files)
	people = create().Append(rows).Delete(2)
	// A revert keeps the partition of a file that it leaves out within the bounds of a manifest.
	people.Append(fmt.Sprintf(`{"id":4,"part":"b"},{"id":5,"part":%q}`, person)).Delete(4)
	for range 3 {
		_, err := l.API.Revert(t.Context(), client.RevertRequest{Commit: "main", Branch: "main"})
		require.NoError(t, err)
	}

	l.Thrift("main").Do("get_table", "sales", "people")
	require.NotEmpty(t, l.filesWith("guarded-metadata"))

	_, err := l.API.Erase(t.Context(), erasing("sales.people", "part"))
	require.NoError(t, err)
	require.Empty(t, l.traces())
	people.Has(1, 4)
	l.Rows("v1", "sales.people").Has(1)
	require.Equal(t, "2", people.Load().CurrentSnapshot().Summary.Properties["total-records"])
	l.isWhole()
}

// gated returns a server whose statements to Postgres can be held back.
func (l *lake) gated() (*stack.Server, *stack.Gate) {
	config := l.Config
	var gate *stack.Gate
	gate, config.DatabaseURL = stack.NewDatabaseGate(l.t, config.DatabaseURL)
	return stack.Start(l.t, config), gate
}

func eraseInBackground(t *testing.T, server *stack.Server) <-chan error {
	outcome := make(chan error, 1)
	go func() {
		_, err := server.API.Erase(t.Context(), erasing(orders, "key"))
		outcome <- err
	}()
	return outcome
}

func TestAnErasureOfRowsThatIsCutShortIsFinished(t *testing.T) {
	for statement, hasSwitched := range map[string]bool{
		"INSERT INTO tarn_rewritten_versions": false, "FROM tarn_check_runs": false,
		"SELECT key, path, is_garbage": true, "SET path = NULL": true,
	} {
		t.Run(statement, func(t *testing.T) {
			l := start(t)
			l.main.Append(fmt.Sprintf(`{"id":2,"key":%q},{"id":3}`, person))
			dying, gate := l.gated()
			reached, cut := gate.Hold(statement, 0)
			outcome := eraseInBackground(t, dying)
			<-reached
			cut()
			require.Error(t, <-outcome)
			dying.Jobs.Stop()
			l.isWhole()
			if hasSwitched {
				l.wait(time.Hour)
				require.Eventually(t, func() bool {
					last := stack.Collect(t, l.API.Collections(t.Context()))[0]
					return last.State == client.CollectionDone
				}, time.Minute, 100*time.Millisecond)
			} else {
				l.main.Has(1, 2, 3)
				require.NoError(t, <-eraseInBackground(t, l.Server))
			}
			require.Empty(t, l.traces())
			l.main.Append(`{"id":4}`).Has(1, 3, 4)
		})
	}
}

func TestWritesDuringAnErasureKeepTheirRowsAndBringNoneBack(t *testing.T) {
	l := start(t)
	l.main.Append(fmt.Sprintf(`{"id":2,"key":%q},{"id":3}`, person))
	l.fork("dev").Append(fmt.Sprintf(`{"id":4,"key":%q},{"id":5}`, person))
	l.main.Append(`{"id":6}`)
	merging := l.Gated()
	finishMerge := merging.HoldMerge(merging.API, "dev", "main")
	eraser, gate := l.gated()
	reached, resume := gate.Pause("INSERT INTO tarn_paused_tables")
	outcome := eraseInBackground(t, eraser)
	<-reached
	// This lands after the table was rewritten, and before the switch.
	l.Rows("dev", orders).Delete(3).Append(fmt.Sprintf(`{"id":7,"key":%q},{"id":8}`, person))
	resume()
	require.NoError(t, <-outcome)
	require.NoError(t, finishMerge())
	require.Empty(t, l.traces())
	l.merge("dev", "main")
	l.main.Has(1, 5, 6, 8)
	l.isWhole()
}

func TestWritersWaitForAnErasuresSwitchOrTheEndOfItsPause(t *testing.T) {
	l := start(t)
	l.main.Append(fmt.Sprintf(`{"id":2,"key":%q},{"id":3}`, person))
	eraser, gate := l.gated()
	reached, resume := gate.Pause("some of its rows") // the audit event, just before the switch
	outcome := eraseInBackground(t, eraser)
	<-reached
	l.Rows("main", "sales.other").Create(columns).Append(`{"id":9}`)
	written := make(chan error, 1)
	go func() { written <- l.REST("main").Update(orders, stack.SetProperties("owner", "ann")).Err() }()
	require.Never(t, func() bool { return len(written) > 0 }, 300*time.Millisecond, 50*time.Millisecond)
	resume()
	require.NoError(t, <-outcome)
	require.NoError(t, <-written)
	require.Equal(t, "ann", l.main.Load().Properties()["owner"])
	l.main.Has(1, 3)

	// A server has died in its pause.
	db, err := postgres.Open(t.Context(), l.Config.DatabaseURL)
	require.NoError(t, err)
	defer db.Close()
	ids := []string{l.main.Load().Metadata().TableUUID().String()}
	require.NoError(t, db.Erasures.PauseTables(t.Context(), ids, "dead", 0))
	require.NoError(t, l.Store.WaitForFileReuse(t.Context()))
	l.main.Append(`{"id":4}`).Has(1, 3, 4)
	require.ErrorIs(t, db.Erasures.SwitchVersions(t.Context(), postgres.Switch{Tables: ids, Token: "dead"}), postgres.ErrPauseOver)
}

func TestBusyWritersLoseNoRowToErasures(t *testing.T) {
	l := start(t)
	l.Branch("dev", "main")
	want := map[string][]any{"main": {1}, "dev": {1}}
	var writers sync.WaitGroup
	for branch := range want {
		for id := 100; id < 120; id++ {
			want[branch] = append(want[branch], id)
		}
		rows := l.Another().Rows(branch, orders)
		writers.Go(func() {
			for id, tries := 100, 0; id < 120 && tries < 200; tries++ {
				if rows.TryAppend(fmt.Sprintf(`{"id":%d,"key":%q},{"id":%d}`, -id, person, id)) == nil {
					id++
				}
			}
		})
	}
	for range 5 {
		require.NoError(t, <-eraseInBackground(t, l.Server))
	}
	writers.Wait()
	require.NoError(t, <-eraseInBackground(t, l.Server))
	for branch, ids := range want {
		l.Rows(branch, orders).Has(ids...)
	}
	l.isWhole()
}

func TestAnErasureReachesTheManifestsOfACommitThatWasMovedPastACompaction(t *testing.T) {
	l := start(t)
	stale := l.main.Append(`{"id":2}`).Load()
	_, err := l.API.Compact(t.Context(), client.CompactRequest{Table: orders})
	require.NoError(t, err)
	moved := stack.AppendRows(t, stale, fmt.Sprintf(`[{"id":3,"key":%q}]`, person))
	require.NotEmpty(t, moved.CurrentSnapshot().Summary.Properties["tarn.written-list"])

	_, err = l.API.Erase(t.Context(), erasing(orders, "key"))
	require.NoError(t, err)
	require.Empty(t, l.traces())
	l.main.Has(1, 2)
	l.isWhole()
}

func TestOverThriftAWriteFromBeforeAnErasureIsAConflict(t *testing.T) {
	l := start(t)
	l.main.Append(fmt.Sprintf(`{"id":2,"key":%q},{"id":3}`, person))
	thrift := l.Thrift("main")
	served := stack.Ask[metastore.Table](thrift, "get_table", "sales", "orders")
	stale, err := os.ReadFile(stack.LocalPath(served.Parameters["metadata_location"]))
	require.NoError(t, err)
	logged := served.Parameters["previous_metadata_location"]
	l.eraseWhere("id = 2")

	// The writer has loaded the table again, and kept its snapshots.
	served = stack.Ask[metastore.Table](thrift, "get_table", "sales", "orders")
	location := l.main.Folder() + "/metadata/00009-late.metadata.json"
	require.NoError(t, stack.WriteFile(location, bytes.ReplaceAll(stale, []byte(logged), []byte(served.Parameters["metadata_location"]))))
	served.Parameters["previous_metadata_location"] = served.Parameters["metadata_location"]
	served.Parameters["metadata_location"] = location
	refusal := thrift.Throws(metastore.Meta, "alter_table", "sales", "orders", served)
	require.Contains(t, refusal, "The table has been modified. The parameter value for key 'metadata_location' is")
	require.Contains(t, refusal, "rows were erased from sales.orders")
	l.main.Has(1, 3)
}
