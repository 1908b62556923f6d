package hive

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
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

func without(rows, others []string) []string {
	return slices.DeleteFunc(slices.Clone(rows), func(row string) bool { return slices.Contains(others, row) })
}

// verdict says what a merge must do. Between the clear cases, Tarn may refuse what it cannot prove.
type verdict int

const (
	mustMerge verdict = iota
	mayMerge
	mustConflict
)

// judge is for a partition that both sides changed, in different ways.
func judge(base, source, target []string, isUndo bool) verdict {
	sourceLost, targetLost := without(base, source), without(base, target)
	sourceNew, targetNew := without(without(source, base), target), without(without(target, base), source)
	keptByBoth := without(without(base, sourceLost), targetLost)
	switch {
	case len(base) > 0 && len(targetLost) == 0 && len(targetNew) > 0 && (isUndo || len(sourceLost) == 0):
		return mustMerge
	case len(base) > 0 && len(target) > 0 && len(targetNew) == len(target) && len(sourceNew) > 0:
		return mustConflict
	case !isUndo && len(keptByBoth) == 0 && len(sourceLost) > len(targetLost) && len(targetNew) > 0:
		return mustConflict
	}
	return mayMerge
}

// mergeModels returns the three-way result on sets of rows.
func mergeModels(base, source, target model, isUndo bool) (merged model, outcome verdict) {
	same := func(a, b model, value string) bool {
		_, inA := a[value]
		_, inB := b[value]
		return inA == inB && len(a[value]) == len(b[value]) && len(without(a[value], b[value])) == 0
	}
	merged = maps.Clone(target)
	for _, value := range slices.AppendSeq(slices.Collect(maps.Keys(base)), maps.Keys(source)) {
		rows, exists := source[value]
		switch {
		case same(base, source, value) || same(source, target, value):
		case !same(base, target, value):
			outcome = max(outcome, judge(base[value], rows, target[value], isUndo))
			kept := without(target[value], without(base[value], rows))
			merged[value] = append(kept, without(without(rows, base[value]), kept)...)
		case exists:
			merged[value] = rows
		default:
			delete(merged, value)
		}
	}
	return merged, outcome
}

// change is a commit, with the table before and after it.
type change struct {
	commit        string
	before, after model
}

// Engines write through two servers and mostly without telling them, between merges, picks, reverts and tags.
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
	branches, changes := []string{"main"}, map[string][]change{}
	// land holds a merge, pick or revert to the model, and reports whether it went through.
	land := func(branch string, base, source model, isUndo bool, result client.Result, err error) bool {
		want, outcome := mergeModels(base, source, states[branch], isUndo)
		if client.IsConflict(err) {
			if !strings.Contains(err.Error(), "set aside") {
				require.NotEqual(t, mustMerge, outcome, "%v", err)
			}
			return false
		}
		require.NoError(t, err)
		require.NotEqual(t, mustConflict, outcome, "base %v, source %v, target %v", base, source, states[branch])
		if result.Commit != nil {
			changes[branch] = append(changes[branch], change{result.Commit.ID, maps.Clone(states[branch]), maps.Clone(want)})
		}
		states[branch] = want
		return true
	}
	for step := range 80 {
		name := branches[random.IntN(len(branches))]
		state, value, row := states[name], fmt.Sprint(random.IntN(3)), fmt.Sprint(step)
		e := l.on(name)
		if random.IntN(2) == 0 {
			e.Thrift = other.Thrift(name)
		}
		_, exists := state[value]
		switch action := random.IntN(20); {
		case action < 3:
			l.record(name)
			before := maps.Clone(state)
			e.insertAsHive(value, row)
			state[value] = append(slices.Clip(state[value]), row)
			changes[name] = append(changes[name], change{l.committed(name), before, maps.Clone(state)})
		case action < 7 || action < 9 && !exists:
			e.insertAsHive(value, row)
			state[value] = append(slices.Clip(state[value]), row)
		case action == 7:
			e.overwrite("t", value, row)
			state[value] = []string{row}
		case action == 8:
			e.Do("drop_partition", "sales", "t", []string{value}, true)
			delete(state, value)
		case action == 9:
			l.Tag("v"+row, name)
			states["v"+row] = maps.Clone(state)
		case action == 10:
			e.sees("t", state.rows()...)
		case action == 11:
			past := slices.Sorted(maps.Keys(states))[random.IntN(len(states))]
			if !slices.Contains(branches, past) {
				_, err := l.API.Restore(t.Context(), client.RestoreRequest{Name: "sales.t", From: past, Branch: name})
				require.NoError(t, err)
				states[name] = maps.Clone(states[past])
			}
		case action < 15:
			from := branches[random.IntN(len(branches))]
			if len(changes[from]) == 0 {
				continue
			}
			c := changes[from][random.IntN(len(changes[from]))]
			if from == name {
				result, err := l.API.Revert(t.Context(), client.RevertRequest{Commit: c.commit, Branch: name})
				land(name, c.after, c.before, true, result, err)
			} else {
				result, err := l.API.CherryPick(t.Context(), client.CherryPickRequest{Commit: c.commit, Branch: name})
				land(name, c.before, c.after, false, result, err)
			}
		case name == "main":
			if len(branches) < 4 {
				l.Branch("b"+row, "main")
				branches, states["b"+row], bases["b"+row] = append(branches, "b"+row), maps.Clone(state), maps.Clone(state)
			}
		default:
			source, target := name, "main"
			if action < 17 {
				source, target = target, source
			}
			result, err := l.API.Merge(t.Context(), client.MergeRequest{Source: source, Target: target})
			if land(target, bases[name], states[source], false, result, err) && result.Commit != nil {
				bases[name] = maps.Clone(states[source])
			}
		}
	}
	for name, state := range states {
		l.on(name).sees("t", state.rows()...)
	}
}
