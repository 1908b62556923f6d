package datafile

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

func TestWhatMetadataProvesOfORC(t *testing.T) {
	l := newLake(t)
	edited := func(meta *metadata.Table, edit func(*metadata.Table)) *metadata.Table {
		edit(meta)
		return meta
	}
	withHead := func(head *metadata.Snapshot) *metadata.Table {
		return edited(tableWith(flat), func(m *metadata.Table) {
			m.Snapshots, m.Refs = []*metadata.Snapshot{{ID: 1}, head}, map[string]metadata.Ref{metadata.MainBranch: {SnapshotID: head.ID}}
		})
	}
	const forgotten = "no longer has every schema"
	for name, c := range map[string]struct {
		meta *metadata.Table
		orc  string
	}{
		"one schema":         {tableWith(nested), ""},
		"two snapshots":      {withHead(&metadata.Snapshot{ID: 2, ParentID: new(int64(1))}), ""},
		"added columns":      {tableWith("1:s:struct( 2:x:int )", "1:s:struct( 2:x:int 3:y:int ) 4:t:struct( 5:z!:int )"), ""},
		"added first":        {tableWith(flat, "3:c:int "+flat), "the column a has changed its place"},
		"a drop":             {tableWith(flat, "1:a:int"), "the column b was dropped"},
		"a nested move":      {tableWith("1:s:struct( 2:x:int 3:y:int )", "1:s:struct( 3:y:int 2:x:int )"), "the column s.x has changed its place"},
		"renamed and back":   {tableWith(flat, "1:z:int 2:b:int", flat), "the column a was renamed from z"},
		"widened":            {tableWith(flat, "1:a:long 2:b:int"), "the column a was changed from int to long"},
		"a default":          {tableWith("1:a:int=1"), "the column a has a default"},
		"an unknown":         {tableWith("1:a:unknown 2:b:int"), "the column a is of unknown type"},
		"an unsafe name":     {tableWith("1:s:struct( 2:1st:int )"), ""},
		"twins":              {tableWith("1:a:int 2:A:int"), ""},
		"a name mapping":     {edited(tableWith(flat), func(m *metadata.Table) { m.Properties[datatype.NameMappingProperty] = "[]" }), "name mapping"},
		"a removed schema":   {edited(tableWith(flat, flat), func(m *metadata.Table) { m.Schemas = m.Schemas[1:] }), forgotten},
		"a forgotten column": {edited(tableWith(flat), func(m *metadata.Table) { m.LastColumnID++ }), forgotten},
		"a marked merge":     {withHead(&metadata.Snapshot{ID: 2, Summary: map[string]string{"tarn.other-schemas": "true"}}), forgotten},
		"expired snapshots":  {withHead(&metadata.Snapshot{ID: 3, ParentID: new(int64(2))}), ""},
	} {
		reason := l.misread(c.meta, &manifest.Entry{Format: manifest.ORC})
		require.Contains(t, reason, c.orc, name)
		require.Equal(t, c.orc == "", reason == "", name)
	}
}
