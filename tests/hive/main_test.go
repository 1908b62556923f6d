// Package hive tests the Thrift door and Hive tables from outside, with a stand-in for an engine that
// writes files as Spark does. Real engines are in tests/engines.
package hive

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const all = int16(-1)

// lake is a server whose main has the database sales.
type lake struct {
	*stack.Server
	t    *testing.T
	main *engine
}

func start(t *testing.T) *lake { return startWith(t, stack.Config{}) }

func startWith(t *testing.T, config stack.Config) *lake {
	t.Parallel()
	l := &lake{Server: stack.Start(t, config), t: t}
	l.main = l.on("main")
	l.main.Do("create_database", ms.Database{Name: "sales"})
	return l
}

func (l *lake) on(revision string) *engine { return &engine{l.Thrift(revision), l.t} }

func (l *lake) branch(name string) *engine {
	l.Branch(name, "main")
	return l.on(name)
}

func (l *lake) tag(name string) *engine {
	l.Tag(name, "main")
	return l.on(name)
}

func (l *lake) tryMerge(source string, options client.MergeOptions) (client.Result, error) {
	return l.API.Merge(l.t.Context(), client.MergeRequest{Source: source, Target: "main", MergeOptions: options})
}

func (l *lake) merge(source string) client.Result {
	l.t.Helper()
	result, err := l.tryMerge(source, client.MergeOptions{})
	require.NoError(l.t, err)
	return result
}

func (l *lake) requireConflict(source, reason string) {
	l.t.Helper()
	_, err := l.tryMerge(source, client.MergeOptions{})
	require.True(l.t, client.IsConflict(err), "%v", err)
	require.ErrorContains(l.t, err, reason)
}

func (l *lake) revert(commit string) {
	l.t.Helper()
	_, err := l.API.Revert(l.t.Context(), client.RevertRequest{Commit: commit, Branch: "main"})
	require.NoError(l.t, err)
}

func (l *lake) record(branch string) []client.Directory {
	l.t.Helper()
	status, err := l.API.Record(l.t.Context(), client.RecordRequest{Branch: branch})
	require.NoError(l.t, err)
	return status.Directories
}

// engine works on tables of sales. Each file that it writes holds one row.
type engine struct {
	*stack.Thrift
	t *testing.T
}

func definition(name string, keys ...string) ms.Table {
	table := ms.Table{Database: "sales", Name: name, Type: ms.ManagedTable, Storage: ms.Storage{
		Columns: []ms.Column{{Name: "row", Type: "string"}}, InputFormat: "org.apache.hadoop.mapred.TextInputFormat",
	}}
	for _, key := range keys {
		table.PartitionKeys = append(table.PartitionKeys, ms.Column{Name: key, Type: "string"})
	}
	return table
}

func (e *engine) create(name string, keys ...string) { e.Do("create_table", definition(name, keys...)) }

func (e *engine) table(name string) ms.Table {
	e.t.Helper()
	return stack.Ask[ms.Table](e.Thrift, "get_table", "sales", name)
}

func (e *engine) alter(name string, change func(*ms.Table)) {
	e.t.Helper()
	table := e.table(name)
	change(&table)
	e.Do("alter_table", "sales", name, table)
}

func (e *engine) rename(from, to string) { e.alter(from, func(table *ms.Table) { table.Name = to }) }

func (e *engine) partitions(name string) []ms.Partition {
	e.t.Helper()
	return stack.Ask[[]ms.Partition](e.Thrift, "get_partitions", "sales", name, all)
}

func (e *engine) alterPartition(name, value string, change func(*ms.Partition)) {
	e.t.Helper()
	partition := stack.Ask[ms.Partition](e.Thrift, "get_partition", "sales", name, []string{value})
	change(&partition)
	e.Do("alter_partition", "sales", name, partition)
}

// folder returns where the rows go of a table or, given a value, of its partition.
func (e *engine) folder(name, value string) string {
	e.t.Helper()
	folder := stack.LocalPath(e.table(name).Storage.Location)
	if value != "" {
		folder += "/p=" + value
	}
	return folder
}

// insert tells the metastore only of a new partition.
func (e *engine) insert(name, value string, rows ...string) {
	e.t.Helper()
	write(e.t, e.folder(name, value), rows...)
	if value != "" {
		e.Do("add_partitions_req", ms.Fields{"sales", name, []ms.Partition{{Values: []string{value}}}, true})
	}
}

// overwrite tells the metastore nothing.
func (e *engine) overwrite(name, value string, rows ...string) {
	e.t.Helper()
	folder := e.folder(name, value)
	require.NoError(e.t, os.RemoveAll(folder))
	write(e.t, folder, rows...)
}

func write(t *testing.T, folder string, rows ...string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(folder, 0o777))
	for _, row := range rows {
		name := "part-" + rand.Text()
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(row), 0o666))
		require.NoError(t, os.WriteFile(filepath.Join(folder, "."+name+".crc"), nil, 0o666))
	}
	require.NoError(t, os.WriteFile(filepath.Join(folder, "_SUCCESS"), nil, 0o666))
}

// rows reads a table, whose folders must all exist.
func (e *engine) rows(name string) []string {
	e.t.Helper()
	table, rows := e.table(name), []string{}
	if len(table.PartitionKeys) == 0 {
		return rowsIn(e.t, table.Storage.Location)
	}
	for _, partition := range e.partitions(name) {
		rows = append(rows, rowsIn(e.t, partition.Storage.Location)...)
	}
	slices.Sort(rows)
	return rows
}

func (e *engine) sees(name string, rows ...string) {
	e.t.Helper()
	require.Equal(e.t, append([]string{}, slices.Sorted(slices.Values(rows))...), e.rows(name))
}

func rowsIn(t *testing.T, location string) []string {
	t.Helper()
	rows := []string{}
	require.NoError(t, filepath.WalkDir(stack.LocalPath(location), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && strings.HasPrefix(entry.Name(), "_"):
			return fs.SkipDir
		case entry.IsDir() || strings.ContainsAny(entry.Name()[:1], "._"):
			return nil
		}
		row, err := os.ReadFile(path)
		rows = append(rows, string(row))
		return err
	}))
	slices.Sort(rows)
	return rows
}
