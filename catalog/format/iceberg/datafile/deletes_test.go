package datafile

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/apache/iceberg-go/table/dv"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
)

func (l *lake) positionDeletes(path string, positions ...int) *manifest.Entry {
	rows := []map[string]any{{"file_path": path + ".other", "pos": 0}}
	for _, position := range positions {
		rows = append(rows, map[string]any{"file_path": path, "pos": position})
	}
	text, err := json.Marshal(rows)
	require.NoError(l, err)
	entry := l.writeArrow(l.arrowSchema(schemaOf("2147483546:file_path!:string 2147483545:pos!:long"), true), string(text))
	entry.Content = manifest.PositionDeletes
	return entry
}

func (l *lake) equalityDeletes(schema, rows string, ids ...int) *manifest.Entry {
	entry := l.write(schema, rows)
	entry.Content, entry.EqualityIDs = manifest.EqualityDeletes, ids
	return entry
}

func (l *lake) vector(path string, positions ...uint64) *manifest.Entry {
	bitmap := dv.NewRoaringPositionBitmap()
	for _, position := range positions {
		bitmap.Set(position)
	}
	blob, err := dv.SerializeDV(bitmap)
	require.NoError(l, err)
	entry := l.store(fmt.Appendf(nil, "PFA1%sPFA1", blob), int64(len(positions)))
	entry.Content, entry.Format, entry.IsVector, entry.Referenced = manifest.PositionDeletes, "PUFFIN", true, path
	entry.Offset, entry.Bytes = 4, int64(len(blob))
	return entry
}

func TestDeletes(t *testing.T) {
	const written = "1:n:int 2:k:string 3:s:struct( 4:x:int ) 5:f:float 6:d:decimal(4,1)"
	l := newLake(t)
	data := l.write(written, `[{"n":0,"k":"a","s":{"x":1},"f":"NaN"},{"n":1,"k":"","s":{},"f":0.1},{"n":2,"d":"-1.5"},
		{"n":3,"k":"a","s":{"x":2}},{"n":4,"k":"b","s":{"x":1}},{"n":5,"k":"b","s":{"x":3}}]`)
	// All but one column is dropped, after two were widened and one came with a default.
	meta := tableWith(written, "1:n:int 5:f:double 6:d:decimal(30,1) 7:late:int=7", "1:id:long")
	for name, c := range map[string]struct {
		deletes []*manifest.Entry
		left    []int
	}{
		"positions":               {[]*manifest.Entry{l.positionDeletes(data.Path, 1, 4, 99), l.positionDeletes(data.Path, 4, 3)}, []int{0, 2, 5}},
		"every position":          {[]*manifest.Entry{l.positionDeletes(data.Path, 0, 1, 2, 3, 4, 5)}, nil},
		"a vector":                {[]*manifest.Entry{l.vector(data.Path, 0, 5), l.vector("other", 1)}, []int{1, 2, 3, 4}},
		"a vector over positions": {[]*manifest.Entry{l.positionDeletes(data.Path, 1), l.vector(data.Path, 0)}, []int{1, 2, 3, 4, 5}},
		"a renamed, wider key":    {[]*manifest.Entry{l.equalityDeletes("1:n:int", `[{"n":1}]`, 1), l.equalityDeletes("1:id:long", `[{"id":5},{"id":4294967296}]`, 1)}, []int{0, 2, 3, 4}},
		"null is not empty":       {[]*manifest.Entry{l.equalityDeletes("2:k:string", `[{}]`, 2)}, []int{0, 1, 3, 4, 5}},
		"whole rows, one key":     {[]*manifest.Entry{l.equalityDeletes(written, `[{"n":9,"k":"a"}]`, 2)}, []int{1, 2, 4, 5}},
		"two keys":                {[]*manifest.Entry{l.equalityDeletes(written, `[{"k":"a","s":{"x":1}},{"k":"b","s":{"x":2}}]`, 4, 2)}, []int{1, 2, 3, 4, 5}},
		"a null struct":           {[]*manifest.Entry{l.equalityDeletes(written, `[{"s":{}}]`, 4)}, []int{0, 3, 4, 5}},
		"floats":                  {[]*manifest.Entry{l.equalityDeletes("5:f:double", `[{"f":"NaN"},{"f":0.1}]`, 5)}, []int{1, 2, 3, 4, 5}},
		"decimals":                {[]*manifest.Entry{l.equalityDeletes("6:d:decimal(30,1)", `[{"d":"-1.5"}]`, 6)}, []int{0, 1, 3, 4, 5}},
		"a default":               {[]*manifest.Entry{l.equalityDeletes("1:n:int 7:late:int", `[{"n":1,"late":7},{"n":2}]`, 1, 7)}, []int{0, 2, 3, 4, 5}},
		"all kinds": {[]*manifest.Entry{
			l.equalityDeletes(written, `[{"n":1}]`, 1), l.vector(data.Path, 0, 1), l.equalityDeletes(written, `[{"k":"b"}]`, 2),
		}, []int{2, 3}},
	} {
		want := []map[string]int{}
		for _, id := range c.left {
			want = append(want, map[string]int{"id": id})
		}
		text, err := json.Marshal(want)
		require.NoError(t, err)
		require.JSONEq(t, string(text), l.rewrite(meta, data, c.deletes...), name)
	}
}

func TestAReaderReadsADeleteFileOnce(t *testing.T) {
	const schema = "1:id:long"
	l, meta := newLake(t), tableWith(schema)
	first, second := l.write(schema, `[{"id":1},{"id":2}]`), l.write(schema, `[{"id":1},{"id":3},{"id":4}]`)
	deletes := []*manifest.Entry{l.equalityDeletes(schema, `[{"id":1}]`, 1)}
	discard := func([]byte) error { return nil }
	table := l.open(meta)
	_, err := table.Rewrite(t.Context(), first, deletes, discard)
	require.NoError(t, err)
	require.NoError(t, os.Remove(strings.TrimPrefix(deletes[0].Path, "file://")))

	left, err := table.Rewrite(t.Context(), second, deletes, discard)
	require.NoError(t, err)
	require.EqualValues(t, 2, left)

	table.Close() // so the next reader can get the same child process
	next := Open(t.Context(), l.storage, &metafile.File{Table: meta})
	defer next.Close()
	_, err = next.Rewrite(t.Context(), second, deletes, discard)
	require.ErrorContains(t, err, deletes[0].Path)
}

func TestFilesThatAreRefused(t *testing.T) {
	l, meta := newLake(t), tableWith(flat)
	data := l.write(flat, flatRows)
	for message, edit := range map[string]func(*manifest.Entry){
		"is in the format ORC": func(e *manifest.Entry) { e.Format = manifest.ORC },
		"is encrypted":         func(e *manifest.Entry) { e.IsEncrypted = true },
	} {
		otherData, deletes := *data, l.positionDeletes(data.Path, 0)
		edit(&otherData)
		edit(deletes)
		requireRefusal(l, "it "+message, meta, &otherData)
		requireRefusal(l, deletes.Path+" "+message, meta, data, deletes)
	}
	requireRefusal(l, "compares the field 9", meta, data, l.equalityDeletes("9:z:int", `[{}]`, 9))
	requireRefusal(l, "lacks the column b", meta, data, l.equalityDeletes("1:a:int", `[{}]`, 2))
	requireRefusal(l, "names no column", meta, data, l.equalityDeletes("1:a:int", `[{}]`))
	requireRefusal(l, "does not say which data file", meta, data, l.vector("", 0))
}
