package rowmerge_test

import (
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/model"
	"github.com/tarn-catalog/tarn/tests/internal/random"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestRandomHistoriesLoseJustTheErasedRows(t *testing.T) {
	counts := newTally()
	run := func(tb testing.TB, from origin, steps iter.Seq[step]) {
		// A server of its own, as an erasure reaches all tables that have had the name.
		server := stack.New(tb)
		h := start(server.Client, tb, from, counts)
		h.backend = server
		played := 0
		for s := range steps {
			h.play(s)
			if played++; played%5 == 0 {
				h.eraseSome(server, s)
			}
		}
		h.play(step{Kind: "merge"})
		h.collect()
	}
	random.Machine[origin, step]{Start: origins, Step: steps, Steps: 15, Run: run}.Check(t)
	t.Log(counts)
}

// commits returns all of the model's.
func (h *history) commits() (all []*model.Commit) {
	for _, b := range h.branches {
		for _, commit := range b.head.Since(&model.Commit{}) {
			if !slices.Contains(all, commit) {
				all = append(all, commit)
			}
		}
	}
	return all
}

// eraseSome erases a row in all its versions, a partition, or the versions of rows that have one value.
func (h *history) eraseSome(server *stack.Server, s step) {
	var rows []row
	for _, commit := range h.commits() {
		rows = union(rows, h.facts[commit].rows)
	}
	slices.SortFunc(rows, func(a, b row) int { return strings.Compare(a.String(), b.String()) })
	if len(rows) == 0 {
		return
	}
	column := choose([]string{"id", "x", "id", "part"}, s.Detail)
	value := choose(rows, s.Which)[column]
	if value == "" {
		return
	}
	h.erase(column, value)
	field, _ := h.branches[0].metadata.CurrentSchema().FindFieldByName(column)
	for _, path := range server.Files() {
		if strings.HasSuffix(path, ".parquet") {
			for _, r := range readParquet(h, path) {
				require.NotEqual(h, value, r[field.ID], "%s still has it", path)
			}
		}
	}
}

// erase requires every commit to have its other rows, with their ids.
func (h *history) erase(column, value string) {
	h.Logf("erase %s = %s", column, value)
	h.tally.events["erasure"]++
	kept := map[*model.Commit][]string{}
	for _, commit := range h.commits() {
		for _, stored := range h.versionAt(commit).live {
			if stored.row[column] != value {
				kept[commit] = append(kept[commit], fmt.Sprint(stored.row, stored.rowID))
			}
		}
	}
	_, err := h.server.API.Erase(h.Context(), client.EraseRequest{Table: "db.t", Where: new(fmt.Sprintf("%s = '%s'", column, value)), Confirm: true})
	require.NoError(h, err)
	clear(h.branches[0].records) // so that a file which is gone is missed
	clear(h.branches[0].entries)
	for _, commit := range h.commits() {
		known := h.facts[commit]
		for _, id := range idsOf(where(known.rows, column, value)) {
			delete(h.isAppended, id) // only its updates may be left
		}
		known.rows = minus(known.rows, where(known.rows, column, value))
		h.facts[commit] = known
		v := h.versionAt(commit)
		var rows []string
		for _, stored := range v.live {
			rows = append(rows, fmt.Sprint(stored.row, stored.rowID))
		}
		require.ElementsMatch(h, kept[commit], rows, "at %.6s", commit.ID)
		require.Equal(h, texts(known.rows), texts(v.scan()), "at %.6s", commit.ID)
	}
	for _, b := range h.branches {
		b.version = b.load(b.rest)
	}
}

func (h *history) versionAt(commit *model.Commit) *version {
	return h.branches[0].load(h.server.REST(commit.ID))
}

// collect deletes all garbage, and requires every commit to be whole.
func (h *history) collect() {
	collection, err := h.server.API.Collect(h.Context(), client.CollectRequest{GraceSeconds: new(int64), Confirm: true})
	require.NoError(h, err)
	require.Equal(h, client.CollectionDone, collection.State, collection.Error)
	require.Empty(h, collection.Notes)
	for _, commit := range h.commits() {
		require.Equal(h, texts(h.facts[commit].rows), texts(h.versionAt(commit).scan()), "at %.6s", commit.ID)
	}
}

func startAt(t *testing.T, format int) *history {
	t.Parallel()
	return start(stack.New(t).Client, t, origin{Shape: shape{format, false, keyByProperty, "merge-on-read"}, Branches: 2, Appends: 1}, newTally())
}

// refuses sends a snapshot that builds on erased files.
func (v *version) refuses(commit stack.Commit) {
	v.rest.Do(http.MethodPost, stack.TablePath(v.table), commit).Fails(http.StatusConflict, "CommitFailedException", "rows were erased from db.t")
}

func TestAWriteFromBeforeAnErasureIsRefused(t *testing.T) {
	for _, format := range []int{2, 3} {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) {
			h := startAt(t, format)
			a := h.branches[0]
			appending, deleting := a.draft(), a.draft()
			appending.addRows([]storedRow{{row: row{"id": "9", "part": "p"}}})
			if format == 2 {
				deleting.deleteByPosition(a.live[2:3])
			} else {
				deleting.deleteByVector(a.live[2:3])
			}
			prepared := appending.request("append")
			h.erase("id", "2")

			a.refuses(prepared)
			// As Java does, both load the table again and keep the files that they have written.
			appending.version, deleting.version = a.version, a.version
			a.refuses(deleting.request("delete"))
			require.Equal(t, []string{"1", "3", "4", "9"}, idsOf(appending.commit("append").scan()))
		})
	}
}

func TestAnEqualityDeleteGoesOnlyWithAllThatItDeletes(t *testing.T) {
	h := startAt(t, 2)
	a := h.branches[0]
	// It compares the id, and holds the whole of another row with that id.
	d := a.draft()
	d.addFile(iceberg.EntryContentEqDeletes, place{}, a.metadata.CurrentSchema().Fields(), []record{{idField: "1", 3: "secret"}})
	a.version = d.commit("delete")
	now := h.facts[a.head].content
	h.settle(a, facts{content: content{now.columns, minus(now.rows, where(now.rows, "id", "1"))}})

	h.erase("x", "secret")
	require.Equal(t, []record{{idField: "1"}}, a.recordsOf(a.deletes[0].DataFile()))
	h.erase("id", "1")
	require.Empty(t, a.deletes)
}

func TestAnEqualityDeleteGoesWithTheLastRowThatHasItsKey(t *testing.T) {
	h := startAt(t, 2)
	a, b := h.branches[0], h.branches[1]
	people := []row{{"id": "7", "part": "p", "x": "secret"}, {"id": "8", "part": "p", "x": "secret"}, {"id": "9", "part": "p", "x": "open"}}
	h.change(a, "append", "", nil, people)
	h.change(b, "append", "", nil, []row{{"id": "8", "part": "p", "x": "open"}})
	h.change(a, "delete", byEquality, people, nil)
	d := a.draft()
	d.addFile(iceberg.EntryContentEqDeletes, place{}, a.metadata.CurrentSchema().Fields()[:1], []record{{idField: "10"}})
	a.version = d.commit("delete")
	h.settle(a, facts{content: h.facts[a.head].content})
	deletedIDs := func() (ids []string) {
		for _, entry := range a.deletes {
			for _, r := range a.recordsOf(entry.DataFile()) {
				ids = append(ids, r[idField])
			}
		}
		return ids
	}

	h.erase("x", "secret")
	require.ElementsMatch(t, []string{"8", "9", "10"}, deletedIDs())

	// No row has ever had the id 10, and the one with 9 does not match.
	_, err := h.server.API.Erase(t.Context(), client.EraseRequest{Table: "db.t", Where: new("id in ('9', '10') and x = 'other'"), Confirm: true})
	require.NoError(t, err)
	a.version = a.load(a.rest)
	require.ElementsMatch(t, []string{"8", "9"}, deletedIDs())
	require.Equal(t, []string{"1", "2", "3", "4"}, idsOf(a.scan()))
}

func TestRowIDsThatAnErasureStoresStayUniqueThroughMerges(t *testing.T) {
	h := startAt(t, 3)
	a, b := h.branches[0], h.branches[1]
	var scattered []row
	for i := range 30 {
		scattered = append(scattered, row{"id": fmt.Sprint(100 + i), "part": "p", "x": choose([]string{"stays", "goes"}, i)})
	}
	h.change(b, "append", "", nil, scattered)
	h.change(b, "delete", byPosition, scattered[4:6], nil)
	h.play(step{Kind: "append"})
	h.erase("x", "goes")
	require.Len(t, b.data, 2)
	h.merge(a, b.name, b.head, step{})
	require.Len(t, a.live, 20)
	h.play(step{Kind: "append"})
	h.collect()
}

func TestAnErasureFindsAColumnThatBranchesGaveOtherIDs(t *testing.T) {
	h := startAt(t, 2)
	a, b := h.branches[0], h.branches[1]
	h.play(step{Kind: "column", Branch: 0})
	h.play(step{Kind: "column", Branch: 1})
	h.merge(b, a.name, a.head, step{})
	// One of the two has the id on this branch that the other has on the first.
	h.change(b, "append", "", nil, []row{{"id": "8", "part": "p", "c1": "same"}, {"id": "9", "part": "p", "c2": "same"}})
	h.erase("c1", "same")
	require.Equal(t, []string{"1", "2", "3", "4", "9"}, idsOf(b.scan()))
}

func TestACompactionFromBeforeAnErasureIsUndoneWithoutTheRows(t *testing.T) {
	for _, format := range []int{2, 3} {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) {
			t.Parallel()
			h, a := startWithUpkeep(t, stack.New(t), origin{Shape: shape{format, true, keyByIdentifier, copyOnWrite}})
			h.change(a, "delete", byPosition, where(a.scan(), "id", "4"), nil)
			h.change(a, "delete", byEquality, where(a.scan(), "id", "5"), nil)
			before := a.version
			h.play(step{Kind: "upkeep", Variant: true})
			h.erase("id", "3")
			h.erase("id", "5")

			before.reportScan("")
			after := a.load(a.rest)
			require.Equal(t, "uncompact", after.metadata.CurrentSnapshot().Summary.Properties["tarn.action"])
			require.Equal(t, []string{"1", "2", "6", "7", "8"}, idsOf(after.scan()))
		})
	}
}

func TestATableIsNotReplacedByAMergeIntoABranchWhoseWorkWasErased(t *testing.T) {
	t.Parallel()
	h := start(stack.New(t).Client, t, origin{Shape: shape{3, true, noKey, copyOnWrite}, Branches: 2, Appends: 1}, newTally())
	a, b := h.branches[0], h.branches[1]
	h.revert(a, a.head, step{})
	h.play(step{Kind: "append"})
	h.change(b, "update", copyOnWrite, where(b.scan(), "id", "2"), []row{{"id": "2", "part": "p", "x": "stays"}})
	h.erase("x", "x")
	h.play(step{Kind: "append", Branch: 1})
	h.change(b, "update", byEquality, where(b.scan(), "id", "8"), []row{{"id": "8", "part": "p", "x": "stays"}})
	h.change(b, "update", copyOnWrite, where(b.scan(), "id", "7"), []row{{"id": "7", "part": "p", "x": "x"}})
	h.play(step{Kind: "cross", Branch: 1})
	h.erase("x", "x")
	h.play(step{Kind: "append"})
	h.play(step{Kind: "append", Branch: 1})
	h.merge(a, b.name, b.head, step{})
	require.ElementsMatch(t, []string{"2", "8", "9", "10", "11", "12"}, idsOf(a.scan()))
}
