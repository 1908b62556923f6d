package hive

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first random history")
	histories = flag.Uint64("histories", 3, "how many random histories to make")
)

// model holds the rows of each partition of t. Every row is written once, so equal rows are equal files.
type model map[string][]string

func (m model) rows() []string { return slices.Concat(slices.Collect(maps.Values(m))...) }

func mergeModels(base, source, target model) (merged model, ok bool) {
	same := func(a, b model, value string) bool {
		_, inA := a[value]
		_, inB := b[value]
		return inA == inB && slices.Equal(a[value], b[value])
	}
	merged = maps.Clone(target)
	for _, value := range slices.AppendSeq(slices.Collect(maps.Keys(base)), maps.Keys(source)) {
		rows, exists := source[value]
		switch {
		case same(base, source, value) || same(source, target, value):
		case !same(base, target, value):
			return nil, false
		case exists:
			merged[value] = rows
		default:
			delete(merged, value)
		}
	}
	return merged, true
}

// Engines write through two servers and mostly without telling them, between merges, reverts and tags.
func TestRandomHistoriesKeepTheirRows(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*histories; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { playHistory(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func playHistory(t *testing.T, random *rand.Rand) {
	l := start(t)
	l.main.create("t", "p")
	other := l.Another()
	states, bases := map[string]model{"main": {}}, map[string]model{}
	branches := []string{"main"}
	for step := range 60 {
		name := branches[random.IntN(len(branches))]
		state, value, row := states[name], fmt.Sprint(random.IntN(5)), fmt.Sprint(step)
		e := l.on(name)
		if random.IntN(2) == 0 {
			e.Thrift = other.Thrift(name)
		}
		_, exists := state[value]
		switch action := random.IntN(12); {
		case action < 3 || action < 6 && !exists:
			e.insert("t", value, row)
			state[value] = append(slices.Clip(state[value]), row)
		case action < 5:
			e.overwrite("t", value, row)
			state[value] = []string{row}
		case action == 5:
			e.Do("drop_partition", "sales", "t", []string{value}, true)
			delete(state, value)
		case action == 6:
			l.Tag("v"+row, name)
			states["v"+row] = maps.Clone(state)
		case action == 7:
			e.sees("t", state.rows()...)
		case action == 8:
			past := slices.Sorted(maps.Keys(states))[random.IntN(len(states))]
			if !slices.Contains(branches, past) {
				_, err := l.API.Restore(t.Context(), client.RestoreRequest{Name: "sales.t", From: past, Branch: name})
				require.NoError(t, err)
				states[name] = maps.Clone(states[past])
			}
		case name == "main":
			l.Branch("b"+row, "main")
			branches, states["b"+row], bases["b"+row] = append(branches, "b"+row), maps.Clone(state), maps.Clone(state)
		default:
			want, ok := mergeModels(bases[name], state, states["main"])
			result, err := l.tryMerge(name, client.MergeOptions{})
			require.Equal(t, !ok, client.IsConflict(err), "step %d: %v", step, err)
			if ok && result.Commit != nil && random.IntN(4) == 0 {
				l.revert("main")
			} else if ok {
				states["main"] = want
			}
			if ok {
				require.NoError(t, err)
				bases[name] = maps.Clone(state)
			}
		}
	}
	for name, state := range states {
		l.on(name).sees("t", state.rows()...)
	}
}
