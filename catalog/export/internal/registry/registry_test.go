package registry

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// exported returns a table in a directory, with the partitions from first up to end. An end of 0 gives it no keys.
func exported(directory string, first, end int) *Table {
	table := &Table{Database: "sales", Name: "orders", Definition: metastore.Table{
		Type: metastore.ExternalTable, Parameters: map[string]string{format.ExportParameter: "s3://b/out"},
		Storage: metastore.Storage{
			Location: "s3://b/out/" + directory, Columns: []metastore.Column{{Name: "id", Type: "int"}},
			InputFormat: "In", OutputFormat: "Out", SerDe: metastore.SerDe{Library: "SerDe"},
		},
	}}
	if end > 0 {
		table.Definition.PartitionKeys = []metastore.Column{{Name: "n", Type: "int"}}
	}
	for n := first; n < end; n++ {
		table.Partitions = append(table.Partitions, Partition{[]string{strconv.Itoa(n)}, fmt.Sprintf("s3://b/out/%s/n=%d", directory, n)})
	}
	return table
}

func put(t *testing.T, registry *Registry, table *Table) (switched int, err error) {
	err = registry.Put(t.Context(), table, func(partitions int) { switched += partitions })
	return switched, err
}

func mustPut(t *testing.T, fake *fakeGlue, registry *Registry, table *Table) (switched int, calls []string) {
	t.Helper()
	switched, err := put(t, registry, table)
	require.NoError(t, err)
	fake.holds(t, table)
	return switched, fake.takeCalls()
}

func TestOnlyChangedPartitionsSwitchWithinTheBatchLimits(t *testing.T) {
	fake, registry := startGlue(t)
	first := exported("a", 0, 250)
	mustPut(t, fake, registry, first)

	second := exported("b", 30, 251)
	copy(second.Partitions, first.Partitions[30:140])
	switched, calls := mustPut(t, fake, registry, second)
	require.Equal(t, 110+1+30, switched)
	require.Equal(t, []string{
		"BatchUpdatePartition", "BatchUpdatePartition", "BatchCreatePartition", "BatchDeletePartition", "BatchDeletePartition", "UpdateTable",
	}, calls)

	second.Definition.Storage.Columns = append(second.Definition.Storage.Columns, metastore.Column{Name: "more", Type: "string"})
	_, calls = mustPut(t, fake, registry, second)
	require.NotContains(t, calls, "DeleteTable")

	second.Definition.Storage.Columns[0].Name = "renamed"
	_, calls = mustPut(t, fake, registry, second)
	require.Equal(t, []string{"DeleteTable", "CreateTable"}, calls[:2], "old partitions would read NULL under the new name")
}

func TestATableWithoutPartitionsSwitchesInOneCall(t *testing.T) {
	fake, registry := startGlue(t)
	mustPut(t, fake, registry, exported("a", 0, 3))
	mustPut(t, fake, registry, exported("b", 0, 0))
	next := exported("c", 0, 0)
	next.Definition.Storage.Columns[0] = metastore.Column{Name: "other", Type: "string"}
	_, calls := mustPut(t, fake, registry, next)
	require.Equal(t, []string{"UpdateTable"}, calls)
}

func TestPassingFailuresAreRetried(t *testing.T) {
	for _, code := range []string{"ThrottlingException", "lost"} {
		fake, registry := startGlue(t)
		seen := map[string]bool{}
		fake.failWith(func(action string, values []string) string {
			key := fmt.Sprint(action, values)
			if seen[key] || len(values) > 0 && values[0] < "5" {
				return ""
			} else if seen[key] = true; values != nil {
				return "InternalServiceException"
			}
			return code
		})
		mustPut(t, fake, registry, exported("a", 0, 120))
		mustPut(t, fake, registry, exported("b", 60, 130))
	}
}

func TestALastingFailureIsNamedAndTheNextPutFinishes(t *testing.T) {
	for code, kind := range map[string]catalog.ErrorKind{"AccessDeniedException": catalog.Forbidden, "InternalServiceException": catalog.Unavailable} {
		fake, registry := startGlue(t)
		fake.failWith(func(_ string, values []string) string { return map[string]string{"[7]": code}[fmt.Sprint(values)] })
		table := exported("a", 0, 10)
		_, err := put(t, registry, table)
		require.ErrorContains(t, err, `BatchCreatePartition of ["7"] failed in Glue with `+code)
		require.Equal(t, kind, catalog.KindOf(err))
		require.Contains(t, fake.table.Parameters, offlineParameter)

		fake.failWith(func(string, []string) string { return "" })
		switched, _ := mustPut(t, fake, registry, table)
		require.Equal(t, 1, switched)
	}
}

func TestATableOfOthersIsLeftAlone(t *testing.T) {
	fake, registry := startGlue(t)
	table := exported("a", 0, 0).with(metastore.MetadataParameter, "s3://b/1.json")
	mustPut(t, fake, registry, table)

	other := table.with(format.ExportParameter, "s3://b/elsewhere")
	require.ErrorContains(t, registry.Check(t.Context(), other), "belongs to the exports to s3://b/out")
	require.NoError(t, registry.Drop(t.Context(), other))

	fake.table.Parameters[metastore.MetadataParameter] = "s3://b/2.json"
	_, err := put(t, registry, table)
	require.ErrorContains(t, err, "has been written through Glue")
	require.ErrorContains(t, registry.Drop(t.Context(), table), "has been written through Glue")

	delete(fake.table.Parameters, format.ExportParameter)
	require.ErrorContains(t, registry.Check(t.Context(), table), "DROP TABLE would delete files")
	fake.table.Parameters = nil
	require.ErrorContains(t, registry.Check(t.Context(), table), "that no export made")
	require.Empty(t, fake.takeCalls())
}
