package hive

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
)

// schemaForms are the places where engines keep a table's columns. Each gives a table one column more.
var schemaForms = map[string]struct{ before, after func(*ms.Table) }{
	"columns": {func(*ms.Table) {}, addColumn("x")},
	"nested":  {setType("struct<a:int>"), setType("struct<a:int,x:int>")},
	"Spark's": {
		setParameter("spark.sql.sources.schema", `{"type":"struct","fields":[{"name":"a","type":"long"},{"name":"p","type":"string"}]}`),
		setParameter("spark.sql.sources.schema", `{"type":"struct","fields":[{"name":"a","type":"long"},{"name":"x","type":"long"},{"name":"p","type":"string"}]}`),
	},
	"Avro's": {
		setParameter("avro.schema.literal", `{"type":"record","name":"r","fields":[{"name":"a","type":"long"}]}`),
		setParameter("avro.schema.literal", `{"type":"record","name":"r","fields":[{"name":"a","type":"long"},{"name":"x","type":["null","long"]}]}`),
	},
	"Avro's file": {setParameter("avro.schema.url", "file:/v1.avsc"), setParameter("avro.schema.url", "file:/v2.avsc")},
}

func setType(kind string) func(*ms.Table) {
	return func(table *ms.Table) { table.Storage.Columns[0].Type = kind }
}

func setParameter(name, value string) func(*ms.Table) {
	return func(table *ms.Table) { table.Parameters[name] = value }
}

func (l *lake) tryRevert(commit string, take map[string]client.Side) error {
	request := client.RevertRequest{Commit: commit, Branch: "main"}
	request.Take = take
	_, err := l.API.Revert(l.t.Context(), request)
	return err
}

func TestRevertingAColumnThatWasFilledConflicts(t *testing.T) {
	for name, form := range schemaForms {
		t.Run(name, func(t *testing.T) {
			l := start(t)
			l.main.create("t", "p")
			l.main.alter("t", form.before)
			l.main.insert("t", "1", "a")
			l.record("main")
			dev := l.branch("dev")
			l.main.alter("t", form.after)
			column := l.Head("main").ID
			write(t, l.main.folder("t", "1"), "b")
			require.ErrorContains(t, l.tryRevert(column, nil), "its columns")

			if name != "nested" && name != "Avro's file" {
				dev.insert("t", "2", "c")
				l.merge("dev")
				l.main.sees("t", "a", "b", "c")
			}
		})
	}
}

func TestRevertingAColumnOfASharedTableConflicts(t *testing.T) {
	l := start(t)
	l.createExternal(l.main, "t")
	l.main.alter("t", addColumn("x"))
	column := l.Head("main").ID
	l.main.insert("t", "", "a")
	require.ErrorContains(t, l.tryRevert(column, nil), "the column x")
	require.Len(t, l.main.table("t").Storage.Columns, 2)
}
