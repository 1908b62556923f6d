package hive

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func (o *orders) ids() (ids []int64) {
	for _, row := range o.rows() {
		ids = append(ids, row.ID)
	}
	return ids
}

func (l *deltaLake) pickFromDev() {
	l.record("dev")
	_, err := l.API.CherryPick(l.t.Context(), client.CherryPickRequest{Commit: "dev", Branch: "main"})
	require.NoError(l.t, err)
}

func TestAPickedDeltaCommitArrivesOnce(t *testing.T) {
	events := map[string]string{"tarn.merge.equal-rows": "keep"}
	optimize := func(l *deltaLake, e *engine) { l.orders(e).optimize() }
	for name, c := range map[string]struct {
		properties map[string]string
		afterwards func(*deltaLake)
		ids        []int64
	}{
		"left alone":              {nil, func(*deltaLake) {}, []int64{1, 2, 3, 4, 5, 6, 7}},
		"compacted on the target": {events, func(l *deltaLake) { optimize(l, l.main) }, []int64{1, 2, 3, 4, 5, 6, 7}},
		"compacted on both":       {nil, func(l *deltaLake) { optimize(l, l.main); optimize(l, l.dev) }, []int64{1, 2, 3, 4, 5, 6, 7}},
		"deleted on the target":   {nil, func(l *deltaLake) { l.orders(l.main).replace(5) }, []int64{1, 2, 3, 4, 6, 7}},
		"updated on the source":   {nil, func(l *deltaLake) { l.orders(l.dev).replace(5, order{5, 9, monday}) }, []int64{1, 2, 3, 4, 5, 6, 7}},
		"reverted on the target": {nil, func(l *deltaLake) {
			l.orders(l.main).insert(order{8, 0, monday})
			l.record("main")
			l.revert("main~1")
		}, []int64{1, 2, 3, 4, 5, 6, 7, 8}},
		"and an update too": {nil, func(l *deltaLake) {
			l.orders(l.dev).replace(1, order{1, 9, monday})
			l.pickFromDev()
		}, []int64{1, 2, 3, 4, 5, 6, 7}},
	} {
		t.Run(name, func(t *testing.T) {
			l := startOrders(t, c.properties)
			l.orders(l.dev).insert(order{5, 0, monday})
			l.orders(l.main).insert(order{6, 0, monday})
			l.pickFromDev()
			c.afterwards(l)
			l.orders(l.dev).insert(order{7, 0, monday})

			l.merge("dev")
			require.Equal(t, c.ids, l.orders(l.main).ids())
		})
	}
}

func TestASettledDeltaMergeBringsThePartitionsThatWereNotCompared(t *testing.T) {
	l := startOrders(t, nil)
	l.orders(l.dev).insert(order{5, 0, monday}, order{6, 0, tuesday})
	l.orders(l.main).insert(order{5, 0, monday})

	for _, isDryRun := range []bool{true, false} {
		_, err := l.tryMerge("dev", client.MergeOptions{DryRun: isDryRun, Prefer: map[string]client.Side{"sales.t": client.Source}})
		require.NoError(t, err)
	}
	require.Equal(t, []int64{1, 2, 3, 4, 5, 6}, l.orders(l.main).ids())
}

func TestASecondRevertOfADeltaDeleteRepeatsNoRow(t *testing.T) {
	l := startOrders(t, nil)
	l.orders(l.main).replace(4)
	l.record("main")
	l.branch("deleted")
	l.revert("main")
	l.orders(l.main).optimize()
	l.record("main")
	before := l.orders(l.main).ids()

	_, err := l.API.Revert(t.Context(), client.RevertRequest{Commit: "deleted", Branch: "main"})
	require.Equal(t, before, l.orders(l.main).ids())
	require.True(t, client.IsConflict(err), "%v", err)
}

// mapped gives each column of a metaData action an id, and a stored name with a prefix.
func mapped(action map[string]any, prefix string, first int) map[string]any {
	definition := action["metaData"].(map[string]any)
	var schema struct{ Fields []map[string]any }
	_ = json.Unmarshal([]byte(definition["schemaString"].(string)), &schema)
	for i, field := range schema.Fields {
		stored := field["name"].(string)
		if i >= first && stored != "day" {
			stored = prefix + stored
		}
		field["metadata"] = map[string]any{"delta.columnMapping.id": i + 1, "delta.columnMapping.physicalName": stored}
	}
	text, _ := json.Marshal(map[string]any{"type": "struct", "fields": schema.Fields})
	definition["schemaString"] = string(text)
	definition["configuration"] = map[string]string{"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": fmt.Sprint(len(schema.Fields))}
	return action
}

func protocolWith(reader int, readerFeatures []string, writerFeatures ...string) map[string]any {
	protocol := map[string]any{"minReaderVersion": reader, "minWriterVersion": 7, "writerFeatures": append(writerFeatures, "appendOnly", "invariants")}
	if readerFeatures != nil {
		protocol["readerFeatures"] = readerFeatures
	}
	return map[string]any{"protocol": protocol}
}

func (o *orders) lastCommit() string {
	text, err := os.ReadFile(fmt.Sprintf("%s/_delta_log/%020d.json", o.path, o.versions-1))
	require.NoError(o.t, err)
	return string(text)
}

func TestDeltaFeaturesThatOneSideEnables(t *testing.T) {
	mapping, note := protocolWith(2, nil, "columnMapping"), column("note", "string", true)
	t.Run("column mapping, and a new column", func(t *testing.T) {
		l := startOrders(t, nil)
		l.orders(l.dev).commit(mapping, mapped(metaData(nil), "", 0))
		l.orders(l.main).commit(metaData(nil, note))
		l.merge("dev")
		require.Contains(t, l.orders(l.main).metadata["schemaString"], `{"delta.columnMapping.id":4,"delta.columnMapping.physicalName":"note"}`)
	})
	t.Run("column mapping, and deletion vectors", func(t *testing.T) {
		l := startOrders(t, nil)
		l.orders(l.dev).commit(mapping, mapped(metaData(nil), "", 0))
		l.orders(l.main).commit(protocolWith(3, []string{"deletionVectors"}, "deletionVectors"))
		l.merge("dev")
		require.Contains(t, l.orders(l.main).lastCommit(), `"readerFeatures":["columnMapping","deletionVectors"]`)
	})
	t.Run("column mapping that a later column needs", func(t *testing.T) {
		l := startOrders(t, nil)
		l.orders(l.main).commit(mapping, mapped(metaData(nil), "", 0))
		l.orders(l.main).commit(mapped(metaData(nil, note), "col-", 3))
		l.record("main")
		_, err := l.API.Revert(t.Context(), client.RevertRequest{Commit: "main~1", Branch: "main"})
		require.ErrorContains(t, err, "column mapping")
	})
	t.Run("other columns of the same names, and a load", func(t *testing.T) {
		l := startOrders(t, nil)
		l.orders(l.main).commit(mapping, mapped(metaData(nil), "col-", 0))
		l.orders(l.dev).insert(order{5, 0, monday})
		l.requireConflict("dev", "its column id")
	})
	t.Run("row tracking, and a load", func(t *testing.T) {
		l := startOrders(t, nil)
		l.orders(l.dev).commit(protocolWith(1, nil, "rowTracking", "domainMetadata"), metaData(map[string]string{"delta.enableRowTracking": "true"}))
		l.orders(l.main).insert(order{5, 0, monday})
		l.requireConflict("dev", "row tracking")
	})
}

func TestADeltaPartitionIsKnownInAnySpelling(t *testing.T) {
	l := startOrders(t, nil)
	table, definition := l.orders(l.main), metaData(nil)
	schema := definition["metaData"].(map[string]any)
	schema["schemaString"] = strings.Replace(schema["schemaString"].(string), `"date"`, `"double"`, 1)
	table.commit(definition)
	for spelling, e := range map[string]*engine{"1": l.branch("load"), "1.0": l.main} {
		table = l.orders(e)
		actions := table.adding([]order{{5, 0, monday}}, true)
		actions[0]["add"].(map[string]any)["partitionValues"] = map[string]string{"day": spelling}
		table.commit(actions...)
	}
	l.requireConflict("load", "one load that ran twice")
}

func TestAnInsertIntoADeltaTableWithAnIdentityColumnIsReverted(t *testing.T) {
	l := startOrders(t, nil)
	for id := int64(5); id < 8; id++ {
		serial := column("serial", "long", true)
		serial["metadata"] = map[string]any{"delta.identity.start": 1, "delta.identity.step": 1, "delta.identity.highWaterMark": id}
		table := l.orders(l.main)
		table.commit(append(table.adding([]order{{id, 0, monday}}, true), metaData(nil, serial))...)
	}
	l.record("main")

	l.revert("main~1")
	require.Equal(t, []int64{1, 2, 3, 4, 5, 7}, l.orders(l.main).ids())
	require.Contains(t, l.orders(l.main).metadata["schemaString"], `"delta.identity.highWaterMark":7`)
}
