package readers

import (
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const mapping = `[{"field-id":1,"names":["id"]},{"field-id":2,"names":["until"]},` +
	`{"field-id":3,"names":["size"]},{"field-id":4,"names":["region"]}]`

// writers have, beside their habits, why a plain link to their files would read wrong rows.
var writers = map[string]struct {
	habits
	misread string
}{
	"the usual":                      {},
	"a name that Avro forbids":       {habits: habits{name: "größe"}},
	"that name escaped":              {habits{name: "größe", avroName: "gr_xF6_xDFe", storedName: "gr_xF6_xDFe"}, "gr_xF6_xDFe"},
	"no partition columns":           {habits{omitsPartitions: true}, "size is not stored"},
	"migrated from Hive":             {habits{omitsPartitions: true, omitsIDs: true, mapping: mapping}, "size is not stored"},
	"values unlike the partition's":  {habits{storedValue: "us"}, "other values than its Iceberg partition"},
	"other names beside field ids":   {habits{storedName: "col-4"}, "col-4"},
	"no field ids and no mapping":    {habits: habits{omitsIDs: true}},
	"INT96":                          {habits: habits{hasInt96: true, omitsIDs: true, mapping: mapping}},
	"a default in format 2":          {habits{hasDefault: true}, "was added with a default"},
	"nullable manifests":             {habits: habits{allNullable: true}},
	"null defaults of other types":   {habits: habits{hasOddDefaults: true}},
	"other names in manifests":       {habits: habits{hasOtherNames: true}},
	"fields in another order":        {habits: habits{reversesFields: true}},
	"field ids in quotes":            {habits: habits{quotesIDs: true, reversesFields: true}},
	"a snapshot without a list":      {habits: habits{omitsList: true}},
	"a manifest list without counts": {habits: habits{omitsCounts: true}},
}

func TestEveryReaderGivesTheRowsThatJavaDoes(t *testing.T) {
	t.Parallel()
	for name, writer := range writers {
		t.Run(name, func(t *testing.T) {
			l := start(t, writer.habits)
			l.append("main", "eu", 1, 2)
			require.Equal(t, []string{row(1, "eu"), row(2, "eu")}, l.head(tableName))
			l.testChecks()
			l.testExports(writer.misread)
			l.testMergesAndQuarantine()
			l.testCollectionAndVerification()
		})
	}
}

func (l *lake) testChecks() {
	require.NoError(l.t, l.trial(fmt.Sprintf("not-null: [id, until, size, %s]", l.column())))
	require.NoError(l.t, l.trial("row-count: {min: 2, max: 2}"))
	require.NoError(l.t, l.trial("freshness: {column: until, max-age: 1h}"))
	require.EqualValues(l.t, 2, l.offenders(l.trial(fmt.Sprintf("allowed-values: {column: %s, values: us}", l.column()))))
}

func (l *lake) testExports(misread string) {
	rows, err := l.exported(false)
	if misread != "" {
		require.ErrorContains(l.t, err, misread)
		rows, err = l.exported(true)
	}
	require.NoError(l.t, err)
	require.Equal(l.t, []string{"1/7/eu", "2/7/eu"}, rows)
}

func (l *lake) testMergesAndQuarantine() {
	l.fork("clean")
	l.fork("dirty")
	l.append("main", "eu", 3)
	l.append("clean", "ch", 4)
	l.append("dirty", "no", 5, 600)
	l.apply("range: {column: id, max: 100}, severity: quarantine")
	require.NoError(l.t, l.merge("clean"))
	require.NoError(l.t, l.merge("dirty"))
	want := []string{row(1, "eu"), row(2, "eu"), row(3, "eu"), row(4, "ch"), row(5, "no")}
	require.ElementsMatch(l.t, want, l.head(tableName))
	require.Equal(l.t, []string{row(600, "no")}, l.head(tableName+"_quarantine"))
}

func (l *lake) testCollectionAndVerification() {
	ctx := l.t.Context()
	_, err := l.API.Adopt(ctx, client.AdoptRequest{ShareRequest: client.ShareRequest{Table: tableName}})
	require.NoError(l.t, err)
	for range 2 {
		collection, err := l.API.Collect(ctx, client.CollectRequest{GraceSeconds: new(int64(0)), Confirm: true})
		require.NoError(l.t, err)
		require.Equal(l.t, client.CollectionDone, collection.State, collection.Error)
	}
	verdict, err := l.API.Verify(ctx, "main")
	require.NoError(l.t, err)
	require.Empty(l.t, verdict.Problems)

	require.NoError(l.t, os.Remove(stack.LocalPath(l.dataFiles[0])))
	verdict, err = l.API.Verify(ctx, "main")
	require.NoError(l.t, err)
	require.Len(l.t, verdict.Problems, 1)
}

func TestADefaultInFormat2SurvivesChangesOfTheSchema(t *testing.T) {
	l := start(t, habits{hasDefault: true})
	l.append("main", "eu", 1)
	schema := l.metadata()["schemas"].([]object)[0]
	schema["fields"] = append(schema["fields"].([]object), object{"id": 5, "name": "n", "type": "int", "required": false})
	l.REST("main").Update(tableName,
		object{"action": "add-schema", "schema": schema}, object{"action": "set-current-schema", "schema-id": -1}).OK()
	require.Equal(t, []string{row(1, "eu")}, l.head(tableName))
}

func TestAFileThatIsListedUnderAnotherPartitionHasOtherRows(t *testing.T) {
	l := start(t, habits{omitsPartitions: true})
	l.append("main", "eu", 1)
	_, err := l.exported(true)
	require.NoError(t, err)
	l.fork("dev")
	file, err := os.Stat(stack.LocalPath(l.dataFiles[0]))
	require.NoError(t, err)
	commit := l.REST("dev").Load(tableName).NextAppend()
	commit.Snapshot.Summary["operation"] = "overwrite"
	l.writeList(commit, []object{l.listFile(commit.Snapshot, "us", l.dataFiles[0], 1, int(file.Size()))})
	l.REST("dev").Do(http.MethodPost, stack.TablePath(tableName), commit).OK()
	l.append("main", "ch", 2)

	l.apply("allowed-values: {column: region, values: [eu, ch]}")
	require.EqualValues(t, 1, l.offenders(l.merge("dev")))
	l.apply("not-null: id")
	require.NoError(t, l.merge("dev"))
	require.ElementsMatch(t, []string{row(1, "us"), row(2, "ch")}, l.head(tableName))
	rows, err := l.exported(true)
	require.NoError(t, err)
	require.ElementsMatch(t, []string{"1/7/us", "2/7/ch"}, rows)

	_, err = l.API.Revert(t.Context(), client.RevertRequest{Commit: "main", Branch: "main"})
	require.NoError(t, err)
	require.ElementsMatch(t, []string{row(1, "eu"), row(2, "ch")}, l.head(tableName))
}

func TestOneFileWithAnotherSchemaIsFoundAmongMany(t *testing.T) {
	l := start(t, habits{})
	for id := range 40 {
		l.append("main", "eu", id)
	}
	export := func(to string) error {
		settings := client.ExportSettings{Revision: "main", To: l.Config.Files.Warehouse + "/" + to}
		_, err := l.API.Export(t.Context(), client.ExportRequest{ExportSettings: settings})
		return err
	}
	require.NoError(t, export("first"))
	l.omitsIDs, l.omitsPartitions = true, true
	l.append("main", "us", 40)
	require.NoError(t, export("keys"), "its partition columns are keys")
	l.REST("main").Update(tableName, stack.SetProperties(mappingProperty, `[{"field-id":2,"names":["until"]}]`)).OK()
	require.ErrorContains(t, export("second"), "has no field id")
}
