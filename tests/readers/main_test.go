// Package readers tests that samples, checks, quarantine, merges, exports, verification and collection read the
// tables of other tools as Iceberg's Java reader does. It writes their files itself, each with one tool's habit.
package readers

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

type object = stack.Object

const tableName = "db.t"

// lake has one registered table of id, size, a string and until. It is partitioned by size and the string.
type lake struct {
	*stack.Server
	habits
	t        *testing.T
	location string
	// manifests holds the rows of each branch's manifest list.
	manifests map[string][]object
	dataFiles []string
}

func start(t *testing.T, h habits) *lake {
	t.Parallel()
	l := &lake{Server: stack.New(t), habits: h, t: t, manifests: map[string][]object{}}
	l.location = "file://" + l.Config.Files.Warehouse + "/foreign"
	l.REST("main").CreateNamespace("db")
	text, err := json.Marshal(l.metadata())
	require.NoError(t, err)
	request := object{"name": "t", "metadata-location": l.store("metadata", ".metadata.json", text)}
	l.REST("main").Do(http.MethodPost, "/namespaces/db/register", request).OK()
	return l
}

func (l *lake) metadata() object {
	columns := []object{
		{"id": 1, "name": "id", "type": "long", "required": false},
		{"id": 2, "name": "until", "type": "timestamptz", "required": false},
		{"id": 3, "name": "size", "type": "int", "required": false},
		{"id": 4, "name": l.column(), "type": "string", "required": false},
	}
	if l.hasDefault {
		columns[1]["initial-default"] = "9999-12-31T00:00:00+00:00"
	}
	properties := object{}
	if l.mapping != "" {
		properties[mappingProperty] = l.mapping
	}
	return object{
		"format-version": l.version(), "table-uuid": uuid.NewString(), "location": l.location,
		"last-sequence-number": 0, "last-updated-ms": time.Now().UnixMilli(), "properties": properties,
		"last-column-id": 4, "current-schema-id": 0,
		"schemas":           []object{{"type": "struct", "schema-id": 0, "fields": columns}},
		"last-partition-id": 1001, "default-spec-id": 0,
		"partition-specs": []object{{"spec-id": 0, "fields": []object{
			{"source-id": 3, "field-id": 1000, "name": "size", "transform": "identity"},
			{"source-id": 4, "field-id": 1001, "name": l.column(), "transform": "identity"},
		}}},
		"default-sort-order-id": 0, "sort-orders": []object{{"order-id": 0, "fields": []object{}}},
	}
}

func (l *lake) store(folder, suffix string, data []byte) string {
	location := fmt.Sprintf("%s/%s/%s%s", l.location, folder, uuid.NewString(), suffix)
	require.NoError(l.t, stack.WriteFile(location, data))
	return location
}

func (l *lake) fork(branch string) {
	l.Branch(branch, "main")
	l.manifests[branch] = append([]object{}, l.manifests["main"]...)
}

// append commits one file of rows with these ids, in the partition with the size 7 and a string.
func (l *lake) append(branch, partition string, ids ...int) {
	rest := l.REST(branch)
	commit := rest.Load(tableName).NextAppend()
	l.manifests[branch] = append(l.manifests[branch], l.writeManifest(commit.Snapshot, partition, ids))
	l.writeList(commit, l.manifests[branch])
	rest.Do(http.MethodPost, stack.TablePath(tableName), commit).OK()
}

func row(id int, partition string) string {
	return fmt.Sprintf(`[%d,"9999-12-31T00:00:00Z",7,%q]`, id, partition)
}

func (l *lake) head(table string) (rows []string) {
	l.t.Helper()
	shown, err := l.API.Rows(l.t.Context(), "main", table, 100)
	require.NoError(l.t, err)
	for _, values := range shown.Rows {
		text, err := json.Marshal(values[:4])
		require.NoError(l.t, err)
		rows = append(rows, string(text))
	}
	return rows
}

// apply takes one check, in YAML's flow style without the outer braces.
func (l *lake) apply(check string) {
	l.t.Helper()
	file := client.ChecksFile{YAML: "checks: [{name: c, tables: db.t, " + check + "}]"}
	_, err := l.API.ApplyChecks(l.t.Context(), file)
	require.NoError(l.t, err)
}

// trial runs one check on all rows of main.
func (l *lake) trial(check string) error {
	l.apply(check)
	_, err := l.API.RunChecks(l.t.Context(), client.TrialRequest{Source: "main"})
	return err
}

func (l *lake) merge(source string) error {
	_, err := l.API.Merge(l.t.Context(), client.MergeRequest{Source: source, Target: "main"})
	return err
}

// offenders requires that a check has failed, and returns its count.
func (l *lake) offenders(err error) int64 {
	l.t.Helper()
	require.True(l.t, client.IsCheckFailure(err), "%v", err)
	refusal, _ := errors.AsType[*client.Error](err)
	return refusal.Checks.Results[0].Rows
}

// exported exports main without partitions, and reads the linked files by their columns' names, as Hive does.
func (l *lake) exported(materialize bool) (rows []string, err error) {
	export, err := l.API.Export(l.t.Context(), client.ExportRequest{ExportSettings: client.ExportSettings{
		Revision: "main", To: l.Config.Files.Warehouse + "/exports", Unpartitioned: true, Materialize: materialize,
	}})
	if err != nil {
		return nil, err
	}
	links, err := os.ReadFile(stack.LocalPath(export.Tables[0].Location) + "/manifest")
	require.NoError(l.t, err)
	for link := range strings.FieldsSeq(string(links)) {
		rows = append(rows, l.readByName(link)...)
	}
	return rows, nil
}

func (l *lake) readByName(location string) (rows []string) {
	stored, err := os.Open(stack.LocalPath(location))
	require.NoError(l.t, err)
	defer stored.Close()
	reader, err := file.NewParquetReader(stored)
	require.NoError(l.t, err)
	var columns []int // Arrow cannot hold a late INT96 timestamp
	for i, column := range reader.MetaData().Schema.Columns() {
		if column.Name() != "until" {
			columns = append(columns, i)
		}
	}
	converter, err := pqarrow.NewFileReader(reader, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	require.NoError(l.t, err)
	data, err := converter.ReadRowGroups(l.t.Context(), columns, []int{0})
	require.NoError(l.t, err)
	for batches := array.NewTableReader(data, 0); batches.Next(); {
		text, err := json.Marshal(batches.RecordBatch())
		require.NoError(l.t, err)
		var records []object
		require.NoError(l.t, json.Unmarshal(text, &records))
		for _, record := range records {
			rows = append(rows, fmt.Sprint(record["id"], "/", record["size"], "/", record[l.column()]))
		}
	}
	return rows
}
