package rowmerge_test

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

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
