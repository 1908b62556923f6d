package hive

import (
	"net/http"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const comeAndGo = "working directory of an isolated Hive table"

// addFile does to sales.ice what an engine's add_files does.
func (l *lake) addFile(location string) error {
	return l.Rows("main", "sales.ice").TryChange(func(ice *table.Table, txn *table.Transaction) error {
		mapping := iceberg.Properties{"schema.name-mapping.default": `[{"field-id": 1, "names": ["id"]}]`}
		require.NoError(l.t, txn.SetProperties(mapping))
		file, err := iceberg.NewDataFileBuilder(ice.Spec(), iceberg.EntryContentData, location, iceberg.ParquetFile, nil, nil, nil, 1, 1)
		require.NoError(l.t, err)
		return txn.AddDataFiles(l.t.Context(), []iceberg.DataFile{file.Build()}, nil)
	})
}

func TestAnIcebergTableTakesNoFileFromAWorkingDirectory(t *testing.T) {
	l := start(t)
	l.main.create("t")
	l.main.insert("t", "", "a")
	placed := l.Config.Files.Warehouse + "/placed"
	l.main.Do("create_database", ms.Database{Name: "placed", Location: placed})
	elsewhere := definition("t")
	elsewhere.Database = "placed"
	l.main.Do("create_table", elsewhere)
	l.Rows("main", "sales.ice").Create("id long")
	directories := []string{l.main.folder("t", ""), l.branch("dev").folder("t", ""), l.tag("v1").folder("t", ""), "file:" + placed + "/t"}

	for _, directory := range directories {
		require.ErrorContains(t, l.addFile(directory+"/p=1/part-0.parquet"), comeAndGo, directory)
		create := stack.Object{"name": "inside", "schema": stack.Schema(), "location": directory}
		require.ErrorContains(t, l.REST("main").Do(http.MethodPost, "/namespaces/sales/tables", create).Err(), comeAndGo, directory)
	}

	require.Nil(t, l.Rows("main", "sales.ice").Load().CurrentSnapshot())
	l.main.sees("t", "a")
	require.NoError(t, l.addFile(l.Config.Files.Warehouse+"/landing/part-0.parquet"))
}

func TestRegisteringATableOfFilesInAWorkingDirectoryIsRefused(t *testing.T) {
	l := start(t)
	directory := stack.Ask[ms.Database](l.main.Thrift, "get_database", "sales").Location + "/t"
	l.Rows("main", "sales.ice").Create("id long")
	require.NoError(t, l.addFile(directory+"/part-0.parquet"))
	l.main.create("t")
	ice := l.REST("main").Load("sales.ice")

	register := stack.Object{"name": "copy", "metadata-location": ice.MetadataLocation}
	require.ErrorContains(t, l.REST("main").Do(http.MethodPost, "/namespaces/sales/register", register).Err(), comeAndGo)

	pointer := ms.Table{Database: "sales", Name: "copy", Parameters: map[string]string{"table_type": "ICEBERG", "metadata_location": ice.MetadataLocation}}
	require.Contains(t, l.main.Throws(ms.InvalidObject, "create_table", pointer), comeAndGo)

	// A table that has such a file from before goes on taking commits.
	l.Rows("main", "sales.ice").Append(`{"id":1}`)
}
