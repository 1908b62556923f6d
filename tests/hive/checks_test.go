package hive

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
)

func TestADirectContractJudgesColumnsAndNotFiles(t *testing.T) {
	l := start(t)
	l.main.create("old")
	l.main.insert("old", "", "a")
	l.branch("dev").Do("create_database", ms.Database{Name: "more"})
	file := "checks: [{name: contract, direct: true, schema: {compatible: true, forbidden-columns: [row, ssn]}}]"
	_, err := l.API.ApplyChecks(t.Context(), client.ChecksFile{YAML: file})
	require.NoError(t, err)

	// The table broke the contract before there was one, and a merge records its new file first.
	l.main.insert("old", "", "b")
	l.merge("dev")

	wider := l.main.table("old")
	wider.Storage.Columns = append(wider.Storage.Columns, ms.Column{Name: "ssn", Type: "string"})
	require.ErrorContains(t, l.main.Call(t.Context(), "alter_table", nil, "sales", "old", wider), "the column ssn matches")
	require.ErrorContains(t, l.main.Call(t.Context(), "drop_table", nil, "sales", "old", true), "the table is dropped")
	l.main.sees("old", "a", "b")
}
