package hive

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	mathrand "math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// order is a row of a Delta table that is partitioned by day.
type order struct {
	ID     int64  `json:"id"`
	Amount int64  `json:"amount"`
	Day    string `json:"-"`
}

// orders is a stand-in for an engine that writes Parquet, and copies a file to change it.
type orders struct {
	t    *testing.T
	path string
	// files has the live rows by the path in the log.
	files    map[string][]order
	streams  map[string]int64
	metadata map[string]any
	versions int
}

func column(name, kind string, isNullable bool) map[string]any {
	return map[string]any{"name": name, "type": kind, "nullable": isNullable, "metadata": map[string]any{}}
}

func metaData(properties map[string]string, more ...map[string]any) map[string]any {
	fields := append([]map[string]any{column("id", "long", true), column("amount", "long", true), column("day", "date", true)}, more...)
	schema, _ := json.Marshal(map[string]any{"type": "struct", "fields": fields})
	return map[string]any{"metaData": map[string]any{"id": "t", "schemaString": string(schema), "partitionColumns": []string{"day"}, "configuration": properties}}
}

const monday, tuesday = "2024-01-01", "2024-01-02"

// startOrders has the ids 1 to 3 in one file on Monday, and 4 on Tuesday.
func startOrders(t *testing.T, properties map[string]string) *deltaLake {
	l := &deltaLake{lake: start(t)}
	location := stack.Ask[ms.Database](l.main.Thrift, "get_database", "sales").Location + "/t-" + strings.Repeat("0f", 16)
	table := &orders{t: t, path: stack.LocalPath(location)}
	require.NoError(t, os.MkdirAll(table.path+"/_delta_log", 0o777))
	table.commit(map[string]any{"protocol": map[string]int{"minReaderVersion": 1, "minWriterVersion": 2}}, metaData(properties))
	table.insert(order{1, 0, monday}, order{2, 0, monday}, order{3, 0, monday}, order{4, 0, tuesday})
	l.main.Do("create_table", stack.OpenDelta(t, location).Definition("sales", "t"))
	l.setBranchFiles("main", "link")
	l.dev = l.branch("dev")
	return l
}

func (l *deltaLake) orders(e *engine) *orders {
	o := &orders{t: l.t, path: stack.LocalPath(e.table("t").Storage.Location), files: map[string][]order{}, streams: map[string]int64{}}
	days := map[string]string{}
	for ; ; o.versions++ {
		text, err := os.ReadFile(fmt.Sprintf("%s/_delta_log/%020d.json", o.path, o.versions))
		if os.IsNotExist(err) {
			break
		}
		for line := range strings.Lines(string(text)) {
			var action struct {
				Add, Remove *struct {
					Path            string
					PartitionValues map[string]string
				}
				Txn *struct {
					AppID   string
					Version int64
				}
				MetaData map[string]any
			}
			require.NoError(l.t, json.Unmarshal([]byte(line), &action))
			switch {
			case action.Add != nil:
				days[action.Add.Path] = action.Add.PartitionValues["day"]
			case action.Remove != nil:
				require.Contains(l.t, days, action.Remove.Path)
				delete(days, action.Remove.Path)
			case action.Txn != nil:
				o.streams[action.Txn.AppID] = action.Txn.Version
			case action.MetaData != nil:
				o.metadata = action.MetaData
			}
		}
	}
	for path, day := range days {
		o.files[path] = o.read(path, day)
	}
	return o
}

func (o *orders) read(path, day string) (rows []order) {
	if !strings.HasPrefix(path, "file:") {
		path = "file://" + o.path + "/" + path
	}
	content, err := os.ReadFile(stack.LocalPath(path))
	require.NoError(o.t, err)
	table, err := pqarrow.ReadTable(o.t.Context(), bytes.NewReader(content), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	require.NoError(o.t, err)
	ids, amounts := table.Column(0).Data().Chunk(0).(*array.Int64), table.Column(1).Data().Chunk(0).(*array.Int64)
	for i := range ids.Len() {
		rows = append(rows, order{ids.Value(i), amounts.Value(i), day})
	}
	return rows
}

func (o *orders) rows() []order {
	rows := slices.Concat(slices.Collect(maps.Values(o.files))...)
	slices.SortFunc(rows, func(a, b order) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Amount, b.Amount)) })
	return rows
}

// adding returns the actions that add some rows, in a file for each day.
func (o *orders) adding(rows []order, isChange bool) (actions []map[string]any) {
	schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64, Nullable: true}, {Name: "AMOUNT", Type: arrow.PrimitiveTypes.Int64, Nullable: true}}, nil)
	for _, day := range []string{monday, tuesday} {
		builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
		for _, row := range rows {
			if row.Day == day {
				builder.Field(0).(*array.Int64Builder).Append(row.ID)
				builder.Field(1).(*array.Int64Builder).Append(row.Amount)
			}
		}
		batch := builder.NewRecordBatch()
		if batch.NumRows() == 0 {
			continue
		}
		var file bytes.Buffer
		require.NoError(o.t, pqarrow.WriteTable(array.NewTableFromRecords(schema, []arrow.RecordBatch{batch}), &file, 1000, nil, pqarrow.DefaultWriterProps()))
		name := "part-" + rand.Text()
		require.NoError(o.t, os.WriteFile(o.path+"/"+name, file.Bytes(), 0o666))
		add := map[string]any{"path": name, "size": file.Len(), "partitionValues": map[string]string{"day": day}, "dataChange": isChange}
		if day == monday { // the others have no statistics
			add["stats"] = fmt.Sprintf(`{"numRecords":%d}`, batch.NumRows())
		}
		actions = append(actions, map[string]any{"add": add})
	}
	return actions
}

func (o *orders) commit(actions ...map[string]any) {
	var text bytes.Buffer
	for _, action := range actions {
		require.NoError(o.t, json.NewEncoder(&text).Encode(action))
	}
	require.NoError(o.t, os.WriteFile(fmt.Sprintf("%s/_delta_log/%020d.json", o.path, o.versions), text.Bytes(), 0o666))
	o.versions++
}

func (o *orders) insert(rows ...order) { o.commit(o.adding(rows, true)...) }

func (o *orders) stream(batch int, row order) {
	o.commit(append(o.adding([]order{row}, true), map[string]any{"txn": map[string]any{"appId": "job", "version": batch}})...)
}

// replace puts some rows in place of the one with an id.
func (o *orders) replace(id int64, with ...order) {
	for path, rows := range o.files {
		if at := slices.IndexFunc(rows, func(row order) bool { return row.ID == id }); at >= 0 {
			o.commit(append(o.adding(slices.Replace(rows, at, at+1, with...), true), map[string]any{"remove": map[string]any{"path": path, "dataChange": true}})...)
		}
	}
}

func (o *orders) optimize() {
	actions := o.adding(o.rows(), false)
	for path := range o.files {
		actions = append(actions, map[string]any{"remove": map[string]any{"path": path, "dataChange": false}})
	}
	o.commit(actions...)
}

func (o *orders) overwrite(row order) {
	actions := append(o.adding([]order{row}, true), map[string]any{"commitInfo": map[string]any{"operation": "WRITE", "operationParameters": map[string]string{"mode": "Overwrite"}}})
	for path, rows := range o.files {
		if rows[0].Day == row.Day {
			actions = append(actions, map[string]any{"remove": map[string]any{"path": path, "dataChange": true}})
		}
	}
	o.commit(actions...)
}

var keyed = map[string]string{"tarn.merge.key": "id"}

func TestWhatBothSidesDidToADeltaTable(t *testing.T) {
	type change = func(*orders)
	insert := func(rows ...order) change { return func(o *orders) { o.insert(rows...) } }
	replace := func(id int64, with ...order) change { return func(o *orders) { o.replace(id, with...) } }
	redefine := func(properties map[string]string, more ...map[string]any) change {
		return func(o *orders) { o.commit(metaData(properties, more...)) }
	}
	one, two, three, four := order{1, 0, monday}, order{2, 0, monday}, order{3, 0, monday}, order{4, 0, tuesday}
	five, six := order{5, 0, monday}, order{6, 0, monday}
	appendOnly := map[string]string{"delta.appendOnly": "true"}
	for name, c := range map[string]struct {
		properties     map[string]string
		source, target change
		rows           []order
		conflict       string
	}{
		"appends":                   {nil, insert(five), insert(six), []order{one, two, three, four, five, six}, ""},
		"the same load":             {nil, insert(five), insert(five), nil, "one load that ran twice"},
		"equal events":              {map[string]string{"tarn.merge.equal-rows": "keep"}, insert(five), insert(five), []order{one, two, three, four, five, five}, ""},
		"the same load, by key":     {keyed, insert(five), insert(five), []order{one, two, three, four, five}, ""},
		"deletes from one file":     {nil, replace(1), replace(2), []order{three, four}, ""},
		"updates on two days":       {nil, replace(1, order{1, 7, monday}), replace(4, order{4, 8, tuesday}), []order{{1, 7, monday}, two, three, {4, 8, tuesday}}, ""},
		"updates without a key":     {nil, replace(1, order{1, 7, monday}), replace(2, order{2, 8, monday}), nil, "no key to tell"},
		"other cells of one row":    {keyed, replace(1, order{1, 7, monday}), replace(1, order{1, 0, tuesday}), []order{{1, 7, tuesday}, two, three, four}, ""},
		"cells under a constraint":  {map[string]string{"tarn.merge.key": "id", "delta.constraints.c": "amount < day(day)"}, replace(1, order{1, 7, monday}), replace(1, order{1, 0, tuesday}), nil, "may break a constraint"},
		"one cell":                  {keyed, replace(1, order{1, 7, monday}), replace(1, order{1, 8, monday}), nil, "1 row in different ways"},
		"a delete and a compaction": {nil, replace(1), (*orders).optimize, []order{two, three, four}, ""},
		"an overwrite and a load":   {nil, func(o *orders) { o.overwrite(five) }, insert(six), nil, "replaced or emptied day=2024-01-01"},
		"a new column and a load":   {nil, redefine(nil, column("note", "string", true)), insert(six), []order{one, two, three, four, six}, ""},
		"a required column":         {nil, redefine(nil, column("note", "string", false)), insert(six), nil, "main changed its data, and dev its column note"},
		"a constraint":              {nil, insert(six), redefine(map[string]string{"delta.constraints.small": "id < 5"}), nil, "its constraint small"},
		"one column in two types":   {nil, redefine(nil, column("note", "string", true)), redefine(nil, column("note", "long", true)), nil, "changed its columns"},
		"an append-only compaction": {appendOnly, (*orders).optimize, redefine(appendOnly, column("note", "string", true)), []order{one, two, three, four}, ""},
		"a strict table":            {map[string]string{"tarn.merge.strict": "true"}, insert(five), insert(six), nil, "the merge is strict"},
	} {
		t.Run(name, func(t *testing.T) {
			l := startOrders(t, c.properties)
			c.source(l.orders(l.dev))
			c.target(l.orders(l.main))
			before := l.orders(l.main).rows()
			if c.conflict != "" {
				l.requireConflict("dev", c.conflict)
				return
			}
			l.merge("dev")
			require.Equal(t, c.rows, l.orders(l.main).rows())
			if maps.Equal(c.properties, appendOnly) {
				return
			}
			l.revert("main")
			require.Equal(t, before, l.orders(l.main).rows())
		})
	}
}

func TestOneDeltaCommitIsRevertedAlone(t *testing.T) {
	l := startOrders(t, nil)
	l.orders(l.main).insert(order{5, 0, monday})
	l.orders(l.main).insert(order{6, 0, monday})
	l.orders(l.main).optimize()
	l.record("main")

	l.revert("main~2")
	require.Equal(t, []order{{1, 0, monday}, {2, 0, monday}, {3, 0, monday}, {4, 0, tuesday}, {6, 0, monday}}, l.orders(l.main).rows())
}

func TestAStreamKeepsItsOwnProgressInADeltaTable(t *testing.T) {
	l := startOrders(t, nil)
	l.orders(l.main).stream(1, order{5, 0, monday})
	trial := l.branch("trial")
	l.orders(trial).stream(2, order{6, 0, monday})
	l.merge("trial")
	require.Len(t, l.orders(l.main).rows(), 6)
	require.Equal(t, map[string]int64{"job": 1}, l.orders(l.main).streams)

	l.orders(l.main).stream(2, order{7, 0, monday})
	l.orders(l.main).stream(3, order{8, 0, monday})
	l.orders(l.main).insert(order{9, 0, monday})
	l.record("main")
	l.revert("main~1")
	require.Equal(t, map[string]int64{"job": 2}, l.orders(l.main).streams)
}

func TestRandomDeltaMergesMatchPlainRows(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*histories; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { playDeltaMerges(t, mathrand.New(mathrand.NewPCG(seed, 0))) })
	}
}

// playDeltaMerges has main change the even ids, and dev the odd ones, in the same files.
func playDeltaMerges(t *testing.T, random *mathrand.Rand) {
	l := startOrders(t, keyed)
	engines, names := []*engine{l.main, l.dev}, []string{"main", "dev"}
	own := func(side int, rows []order) []order {
		return slices.DeleteFunc(rows, func(row order) bool { return row.ID%2 != int64(side) })
	}
	for step := range int64(24) {
		side := random.IntN(2)
		table := l.orders(engines[side])
		mine, day := own(side, table.rows()), []string{monday, tuesday}[random.IntN(2)]
		switch action := random.IntN(8); {
		case action < 2 || len(mine) == 0:
			table.insert(order{10 + 2*step + int64(side), step, day})
		case action < 4:
			id := mine[random.IntN(len(mine))].ID
			table.replace(id, order{id, 100 + step, day})
		case action == 4:
			table.replace(mine[random.IntN(len(mine))].ID)
		case action == 5:
			table.optimize()
		default:
			theirs := own(1-side, l.orders(engines[1-side]).rows())
			_, err := l.API.Merge(t.Context(), client.MergeRequest{Source: names[1-side], Target: names[side]})
			require.NoError(t, err)
			require.ElementsMatch(t, append(mine, theirs...), l.orders(engines[side]).rows())
		}
	}
}
