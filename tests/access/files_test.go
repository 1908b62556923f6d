package access

import (
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const (
	salary   = "SALARY-OF-BOB"
	notYours = "is not a file of sales.notes"
)

// twoTeams has a row in each of hr.salaries and sales.notes, and a branch dev. ann may merge sales, and read no more.
type twoTeams struct {
	*lake
	ann *stack.Client
}

func startTwoTeams(t *testing.T) twoTeams {
	l := start(t)
	const columns = "id long, part string"
	l.admin.Rows("main", "hr.salaries").Create(columns).Append(`{"id":7,"part":"` + salary + `"}`)
	l.admin.Rows("main", "sales.notes").Create(columns).Append(`{"id":1,"part":"a"}`)
	ann := l.as("ann", "merge * sales")
	ann.Branch("dev", "main")
	return twoTeams{l, ann}
}

// nameTheirDataFile has ann add the data file of hr.salaries to sales.notes on dev, under a name for its partition.
func (l twoTeams) nameTheirDataFile() {
	tasks, err := l.admin.Rows("main", "hr.salaries").Load().Scan().PlanFiles(l.t.Context())
	require.NoError(l.t, err)
	theirs := tasks[0].File
	require.NoError(l.t, l.ann.Rows("dev", "sales.notes").TryChange(func(notes *table.Table, txn *table.Transaction) error {
		file, err := iceberg.NewDataFileBuilder(notes.Spec(), iceberg.EntryContentData, theirs.FilePath(),
			iceberg.ParquetFile, map[int]any{1000: "b"}, nil, nil, theirs.Count(), theirs.FileSizeBytes())
		require.NoError(l.t, err)
		return txn.AddDataFiles(l.t.Context(), []iceberg.DataFile{file.Build()}, nil)
	}))
}

// nameTheirManifest has ann add the manifest of hr.salaries to sales.notes on dev.
func (l twoTeams) nameTheirManifest() {
	salaries := l.admin.Rows("main", "hr.salaries").Load()
	storage, err := salaries.FS(l.t.Context())
	require.NoError(l.t, err)
	theirs, err := salaries.CurrentSnapshot().Manifests(storage)
	require.NoError(l.t, err)
	notes := l.ann.REST("dev").Load("sales.notes")
	commit := notes.NextAppend()
	asAdded := iceberg.NewManifestFile(2, theirs[0].FilePath(), theirs[0].Length(), 0, commit.Snapshot.ID).
		SequenceNum(commit.Snapshot.SequenceNumber, commit.Snapshot.SequenceNumber).AddedFiles(1).AddedRows(1).Build()
	require.NoError(l.t, notes.WriteList(commit.Snapshot, asAdded))
	l.ann.REST("dev").Do(http.MethodPost, stack.TablePath("sales.notes"), commit).OK()
}

func (l twoTeams) check(yaml string) {
	_, err := l.admin.API.ApplyChecks(l.t.Context(), client.ChecksFile{YAML: yaml})
	require.NoError(l.t, err)
}

func mergeDev(c *stack.Client) stack.Reply {
	return post(c, "merge", object{"source": "dev", "target": "main"})
}

// refused requires a reply to say why, and to show nothing of hr.
func refused(t *testing.T, reply stack.Reply) {
	t.Helper()
	assert.Contains(t, string(reply.Body), notYours)
	assert.NotContains(t, strings.ReplaceAll(string(reply.Body), "part="+salary+"/", ""), salary)
}

func TestChecksReadNoFileOfAnotherTeamsTable(t *testing.T) {
	l := startTwoTeams(t)
	l.check("checks: [{name: ids, tables: sales.notes, range: {column: id, max: 5}}]")
	l.nameTheirDataFile()
	const theirRow = `"id":"7"`

	for _, reply := range []stack.Reply{
		get(l.ann, "table/rows?table=sales.notes&rev=dev"),
		post(l.ann, "check-runs", object{"source": "dev"}),
		mergeDev(l.ann),
	} {
		refused(t, reply)
		assert.NotContains(t, string(reply.Body), theirRow)
	}

	// Whoever may read both tables is shown the row, and ann does not find it among the results.
	auditor := l.as("auditor", "merge * sales", "read * hr")
	require.Contains(t, string(get(auditor, "table/rows?table=sales.notes&rev=dev").OK().Body), "7")
	require.Contains(t, string(mergeDev(auditor).Body), theirRow)
	require.Contains(t, string(mergeDev(l.admin).Body), theirRow)
	require.NotContains(t, string(get(l.ann, "check-runs").OK().Body), theirRow)
}

func TestChecksReadTheFilesOfATableThatTheMergeBrings(t *testing.T) {
	l := startTwoTeams(t)
	l.check("checks: [{name: small, tables: sales.notes, range: {column: id, max: 5}}]")
	donor := l.ann.Rows("dev", "sales.donor").Create("id long, part string").Append(`{"id":9,"part":"b"}`)
	tasks, err := donor.Load().Scan().PlanFiles(t.Context())
	require.NoError(t, err)
	require.NoError(t, l.ann.Rows("dev", "sales.notes").TryChange(func(_ *table.Table, txn *table.Transaction) error {
		return txn.AddDataFiles(t.Context(), []iceberg.DataFile{tasks[0].File}, nil)
	}))
	require.Contains(t, string(mergeDev(l.ann).Body), `"id":"9"`)
}

func TestQuarantineCopiesNoRowOfAnotherTeamsTable(t *testing.T) {
	l := startTwoTeams(t)
	l.check("checks: [{name: ids, tables: sales.notes, range: {column: id, max: 5}, severity: quarantine}]")
	l.nameTheirDataFile()
	head := l.admin.Head("main").ID

	refused(t, mergeDev(l.ann))
	require.Contains(t, string(mergeDev(l.admin).Body), notYours)
	require.Equal(t, head, l.admin.Head("main").ID)
}

func TestDiffsAndMergesReadNoManifestOfAnotherTeamsTable(t *testing.T) {
	l := startTwoTeams(t)
	l.nameTheirManifest()
	l.admin.Rows("main", "sales.notes").Append(`{"id":2,"part":"a"}`)
	head := l.admin.Head("main").ID

	refused(t, get(l.ann, "diff?from=main&to=dev"))
	refused(t, get(l.ann, "table/partitions?table=sales.notes&rev=dev"))
	refused(t, mergeDev(l.ann))
	// A merge would copy the manifest's entries, with their statistics, to where ann reads them.
	refused(t, mergeDev(l.admin))
	require.Equal(t, head, l.admin.Head("main").ID)
	require.Contains(t, string(get(l.admin, "diff?from=main&to=dev").OK().Body), salary)
}

func TestATableThatHasMovedKeepsItsEarlierFiles(t *testing.T) {
	l := startTwoTeams(t)
	l.check("checks: [{name: ids, tables: sales.notes, range: {column: id, min: 2}, severity: warn}]")
	rest := l.ann.REST("dev")
	location := rest.Load("sales.notes").Folder()
	moved := strings.TrimSuffix(location, path.Base(location)) + "notes-" + strings.Repeat("0f", 16)
	rest.Update("sales.notes", object{"action": "set-location", "location": moved}).OK()
	l.ann.Rows("dev", "sales.notes").Append(`{"id":2,"part":"b"}`)
	l.ann.Rows("main", "sales.notes").Append(`{"id":3,"part":"c"}`)

	mergeDev(l.ann).OK()

	l.ann.Rows("main", "sales.notes").Has(1, 2, 3)
	require.Contains(t, string(get(l.ann, "table/rows?table=sales.notes").OK().Body), `[1,"a"]`)
	require.Contains(t, string(post(l.ann, "check-runs", object{"source": "main"}).OK().Body), `"id":"1"`)
}

// countQueries makes a SQL check on sales.notes, and returns how many queries have been sent to its Trino.
func (l twoTeams) countQueries() *atomic.Int32 {
	var queries atomic.Int32
	trino := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		queries.Add(1)
		_, _ = w.Write([]byte(`{"columns": [{"name": "id"}], "stats": {"state": "FINISHED"}}`))
	}))
	l.t.Cleanup(trino.Close)
	l.check("trino: {url: '" + trino.URL + "', user: tarn, catalog: lake, hive-catalog: hive}\n" +
		"checks: [{name: ids, sql: 'SELECT * FROM {{sales.notes}}'}]")
	return &queries
}

func TestASQLCheckHasTrinoReadNothingThatItsCallerChose(t *testing.T) {
	replaceByHive := func(table ms.Table) func(twoTeams) {
		table.Database, table.Name = "sales", "notes"
		return func(l twoTeams) {
			l.ann.REST("dev").Drop("sales.notes")
			l.ThriftAs("ann", "dev").Do("create_table", table)
		}
	}
	const query = "SELECT * FROM hr.salaries"
	for name, c := range map[string]struct {
		change func(twoTeams)
		reason string
	}{
		"an Iceberg view": {func(l twoTeams) {
			l.ann.REST("dev").Drop("sales.notes")
			l.ann.REST("dev").CreateView("sales.notes", query)
		}, "is a view"},
		"a Hive view": {replaceByHive(ms.Table{Type: ms.VirtualView, OriginalText: query}), "is a view"},
		"a table of links": {replaceByHive(ms.Table{
			Type: ms.ManagedTable, Storage: ms.Storage{InputFormat: "org.apache.hadoop.hive.ql.io.SymlinkTextInputFormat"},
		}), "links to files"},
		"another table's file": {twoTeams.nameTheirDataFile, notYours},
	} {
		t.Run(name, func(t *testing.T) {
			l := startTwoTeams(t)
			queries := l.countQueries()
			l.ann.Rows("dev", "sales.notes").Append(`{"id":2,"part":"b"}`)
			mergeDev(l.ann).OK()
			require.EqualValues(t, 1, queries.Load())

			c.change(l)

			assert.Contains(t, string(mergeDev(l.ann).Body), c.reason)
			assert.EqualValues(t, 1, queries.Load())
		})
	}
}
