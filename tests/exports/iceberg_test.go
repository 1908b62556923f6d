package exports

import (
	"os"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestAnExportHasTheRowsOfOneCommit(t *testing.T) {
	l := start(t)
	l.create("orders", true)
	l.create("plain", false)
	l.create("empty", true)
	l.create("void", false)
	l.REST("main").CreateView("sales.v", "select 1")
	long := strings.Repeat("%", 80)
	l.insert("orders", "1/eu", "2/a/b=c d", "3", "4/Zoë's", "5/"+long)
	l.insert("plain", "1/eu", "2")
	l.Tag("v1", "main")
	l.insert("plain", "3/late")

	export := l.export(func(r *client.ExportRequest) { r.Revision = "v1" })
	require.Equal(t, client.ExportDone, export.State)
	require.Equal(t, l.Head("v1").ID, export.Commit)
	require.Contains(t, export.Directory, l.to+"/"+export.Commit[:12])
	require.Equal(t, []string{"Left out: 1 of the views, which have no files."}, export.Notes)
	l.sees("orders", "1/eu", "2/a/b=c d", "3", "4/Zoë's", "5/"+long)
	l.sees("plain", "1/eu", "2")
	l.sees("empty")
	l.sees("void")
	require.Len(t, l.registered("orders").PartitionKeys, 1)
	require.FileExists(t, stack.LocalPath(export.Directory)+"/sales/orders/manifests/region=a%2Fb%3Dc d/manifest")
	ddl, err := os.ReadFile(stack.LocalPath(export.DDL))
	require.NoError(t, err)
	require.Equal(t, 4, strings.Count(string(ddl), "CREATE EXTERNAL TABLE"))
}

func TestAColumnThatCannotBeAKeyStaysAColumn(t *testing.T) {
	l := start(t)
	for name, value := range map[string]string{"blank": "", "slash_n": `\N`, "spaced": "eu ", "lines": "a\nb"} {
		l.create(name, true)
		l.insert(name, "1/"+value, "2", "3/eu")
		export := l.export(func(r *client.ExportRequest) { r.Tables = []string{"sales." + name} })
		require.Contains(t, strings.Join(export.Tables[0].Notes, ""), "region is not a partition key, because no Hive partition can have the value", name)
		l.sees(name, "1/"+value, "2", "3/eu")
	}
}

func TestAnEvolvedSpecAndTheUnpartitionedForm(t *testing.T) {
	l := start(t)
	l.create("orders", false)
	l.insert("orders", "1/eu", "2/us")
	l.change("orders", func(txn *table.Transaction) error {
		return txn.UpdateSpec(false).AddIdentity("region").AddField("id", iceberg.BucketTransform{NumBuckets: 4}, "bucket").Commit()
	})
	l.insert("orders", "3/eu", "4/eu", "5/us")
	require.Contains(t, l.export().Tables[0].Notes[0], "written before the table was partitioned by it")
	l.sees("orders", "1/eu", "2/us", "3/eu", "4/eu", "5/us")

	l.deleteID("orders", 1)
	l.deleteID("orders", 2)
	require.Equal(t, 2, l.export().Tables[0].Partitions)
	l.sees("orders", "3/eu", "4/eu", "5/us")

	require.Zero(t, l.export(func(r *client.ExportRequest) { r.Unpartitioned = true }).Tables[0].Partitions)
	l.sees("orders", "3/eu", "4/eu", "5/us")
}

func TestAReexportWritesOnlyWhatChangedOrIsLost(t *testing.T) {
	l := start(t)
	l.create("orders", true)
	l.insert("orders", "1/eu", "2/us", "3/asia", "4/africa")
	first := l.export()
	require.Equal(t, 4, first.Tables[0].WrittenManifests)
	require.Zero(t, l.export().Tables[0].WrittenManifests)

	l.insert("orders", "5/eu")
	l.deleteID("orders", 3)
	l.change("orders", func(txn *table.Transaction) error {
		return txn.UpdateSchema(true, false).AddColumn([]string{"note"}, iceberg.PrimitiveTypes.String, "", false, nil).Commit()
	})
	require.Equal(t, 1, l.export().Tables[0].WrittenManifests)
	l.sees("orders", "1/eu", "5/eu", "2/us", "4/africa")
	require.Len(t, l.registered("orders").Storage.Columns, 2)

	require.NoError(t, os.Remove(stack.LocalPath(first.Directory)+"/sales/orders/manifests/region=us/manifest"))
	require.Equal(t, 1, l.export().Tables[0].WrittenManifests)
	l.sees("orders", "1/eu", "5/eu", "2/us", "4/africa")
}

func TestWrongLinksAreRefusedOrMaterialized(t *testing.T) {
	l := start(t)
	l.create("deleted", true, "write.delete.mode", "merge-on-read")
	l.create("renamed", false)
	l.insert("deleted", "1/eu", "2/eu", "3/us")
	l.insert("renamed", "1/eu")
	l.export()
	before := l.exported()

	l.deleteID("deleted", 1)
	l.change("renamed", func(txn *table.Transaction) error {
		return txn.UpdateSchema(true, false).RenameColumn([]string{"id"}, "number").Commit()
	})
	l.insert("renamed", "2/us")
	message := l.refused("cannot export 2 tables:\nsales.deleted: plain links would give wrong rows: row-level deletes")
	require.Regexp(t, `sales.renamed: .*number.*renamed.*--materialize`, message)
	require.Equal(t, before, l.exported())
	l.sees("deleted", "1/eu", "2/eu", "3/us")

	for _, exported := range l.export(materialize).Tables {
		require.Equal(t, []int{2, 1}, []int{exported.Files, exported.MaterializedFiles}, exported.Name)
	}
	l.sees("deleted", "2/eu", "3/us")
	l.sees("renamed", "1/eu", "2/us")

	l.insert("deleted", "4/eu")
	l.insert("renamed", "3/us")
	again := l.export(materialize)
	for _, path := range l.exported() {
		require.False(t, strings.HasPrefix(path, stack.LocalPath(again.Directory)) && strings.HasSuffix(path, ".parquet"), "%s was rewritten again", path)
	}
	l.sees("deleted", "2/eu", "3/us", "4/eu")
	l.sees("renamed", "1/eu", "2/us", "3/us")
	l.refused("cannot export 2 tables")

	l.deleteID("deleted", 2)
	l.export(materialize)
	l.sees("deleted", "3/us", "4/eu")
}

func TestAMergeCanBringFilesThatNoSchemaOfTheTableDescribes(t *testing.T) {
	l := start(t)
	l.create("orders", false)
	l.Branch("dev", "main")
	l.insert("orders", "1/eu")
	l.branch = "dev"
	rename := func(from, to string) {
		l.change("orders", func(txn *table.Transaction) error {
			return txn.UpdateSchema(true, false).RenameColumn([]string{from}, to).Commit()
		})
	}
	rename("id", "number")
	l.insert("orders", "2/us")
	rename("number", "id")
	_, err := l.API.Merge(t.Context(), client.MergeRequest{Source: "dev", Target: "main"})
	require.NoError(t, err)

	l.refused("the column id was renamed from number")
	l.export(materialize)
	l.sees("orders", "1/eu", "2/us")
}
