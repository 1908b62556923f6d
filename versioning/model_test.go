package versioning

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
)

// modelCommit is a commit the plain way: its whole state, and the set of all its ancestors.
type modelCommit struct {
	id     CommitID
	parent *modelCommit
	state  map[string]string
	holds  map[*modelCommit]bool
}

func (c *modelCommit) child(id CommitID, edits map[string]string, merged *modelCommit) *modelCommit {
	next := &modelCommit{id: id, parent: c, state: maps.Clone(c.state), holds: maps.Clone(c.holds)}
	maps.Copy(next.state, edits)
	maps.DeleteFunc(next.state, func(_, value string) bool { return value == "" })
	if merged != nil {
		maps.Copy(next.holds, merged.holds)
	}
	next.holds[next] = true
	return next
}

func modelBases(a, b *modelCommit) (bases []*modelCommit) {
	var common []*modelCommit
	for c := range a.holds {
		if b.holds[c] {
			common = append(common, c)
		}
	}
	for _, c := range common {
		if !slices.ContainsFunc(common, func(other *modelCommit) bool { return other != c && other.holds[c] }) {
			bases = append(bases, c)
		}
	}
	return bases
}

func modelKey(i int) string { return fmt.Sprintf("key%02d", i) }

const modelKeys = 24

// A second store does the reading, so that everything is checked in its stored form.
func TestHistoriesMatchAPlainModel(t *testing.T) {
	url := pgtest.NewDatabase(t)
	s, other := openStore(t, url, Options{}), openStore(t, url, Options{})
	root := &modelCommit{id: head(t, s, "main").ID, state: map[string]string{}}
	root.holds = map[*modelCommit]bool{root: true}
	runs, severalBases, conflicts := 0, 0, 0

	rapid.Check(t, func(t *rapid.T) {
		runs++
		all := []*modelCommit{root}
		heads := map[string]*modelCommit{}
		for _, name := range []string{"a", "b", "c"} {
			name = fmt.Sprint(name, runs)
			createRef(t, s, Branch, name, "main")
			heads[name] = root
		}
		branches := rapid.SampledFrom(slices.Sorted(maps.Keys(heads)))
		advance := func(branch string, id CommitID, edits map[string]string, merged *modelCommit) {
			heads[branch] = heads[branch].child(id, edits, merged)
			all = append(all, heads[branch])
		}
		checkBases := func(a, b *modelCommit) (bases []*modelCommit, states []State) {
			found, err := other.MergeBases(ctx, head(t, other, a.id.String()), head(t, other, b.id.String()))
			require.NoError(t, err)
			var want, got []CommitID
			for _, base := range found {
				got, states = append(got, base.ID), append(states, stateOf(t, other, base))
			}
			bases = modelBases(a, b)
			for _, base := range bases {
				want = append(want, base.id)
			}
			require.ElementsMatch(t, want, got)
			return bases, states
		}
		merge := func(target string, source *modelCommit) {
			bases, states := checkBases(source, heads[target])
			if len(bases) > 1 {
				severalBases++
			}
			edits, wantConflicts := map[string]string{}, []string{}
			for i := range modelKeys {
				key := modelKey(i)
				base, theirs, ours := bases[0].state[key], source.state[key], heads[target].state[key]
				disagree := slices.ContainsFunc(bases, func(c *modelCommit) bool { return c.state[key] != base })
				if theirs != ours && (disagree || theirs != base) {
					edits[key] = theirs
					if disagree || ours != base {
						wantConflicts = append(wantConflicts, key)
					}
				}
			}
			conflicts += len(wantConflicts)
			squash := rapid.IntRange(0, 4).Draw(t, "squash") == 0
			commit, err := s.Transact(ctx, rev(t, target), func(ctx context.Context, txn *Txn) error {
				from := head(t, s, source.id.String())
				incoming, err := Merge(ctx, states, stateOf(t, s, from), txn)
				gotEdits, gotConflicts := map[string]string{}, []string{}
				for _, in := range incoming {
					txn.Put(in.Key, in.Source)
					if gotEdits[in.Key] = in.Source; in.BasesDisagree || in.Target != in.Base {
						gotConflicts = append(gotConflicts, in.Key)
					}
				}
				require.Equal(t, edits, gotEdits)
				require.Equal(t, wantConflicts, gotConflicts)
				if txn.Merges(from); squash {
					txn.Squashes(from)
				}
				return err
			})
			require.NoError(t, err)
			require.Equal(t, !squash, slices.Contains(commit.Parents[1:], source.id))
			advance(target, commit.ID, edits, source)
		}

		for range rapid.IntRange(4, 14).Draw(t, "steps") {
			branch := branches.Draw(t, "branch")
			switch rapid.SampledFrom([]string{"commits", "commits", "merge", "both ways"}).Draw(t, "action") {
			case "commits":
				var edits []map[string]string
				var fns []func(context.Context, *Txn) error
				for i := range rapid.SampledFrom([]int{1, 2, 5, 19}).Draw(t, "batch") {
					value := strings.Repeat(fmt.Sprint(rapid.IntRange(0, 2).Draw(t, "value")), 200*min(i%4, 1))
					edits = append(edits, map[string]string{modelKey(rapid.IntRange(0, modelKeys-1).Draw(t, "key")): value})
					fns = append(fns, writing(edits[i]))
				}
				for i, v := range landTogether(t, s, branch, fns...) {
					advance(branch, v.commit.ID, edits[i], nil)
				}
			case "merge":
				merge(branch, rapid.SampledFrom(all).Draw(t, "source"))
			default:
				second := branches.Draw(t, "second")
				before := heads[branch]
				merge(branch, heads[second])
				merge(second, before)
			}
		}

		for range 4 {
			a, b := rapid.SampledFrom(all).Draw(t, "a"), rapid.SampledFrom(all).Draw(t, "b")
			checkBases(a, b)
			require.Equal(t, a.state, contents(t, other, a.id.String()))
			patched := maps.Clone(a.state)
			for change, err := range Diff(ctx, stateOf(t, other, head(t, other, a.id.String())), stateOf(t, other, head(t, other, b.id.String()))) {
				require.NoError(t, err)
				require.Equal(t, a.state[change.Key], change.From)
				require.NotEqual(t, change.From, change.To)
				if patched[change.Key] = change.To; change.To == "" {
					delete(patched, change.Key)
				}
			}
			require.Equal(t, b.state, patched)
		}
		for branch, want := range heads {
			steps := 0
			for commit, err := range other.Log(ctx, head(t, other, branch)) {
				require.NoError(t, err)
				require.Equal(t, want.id, commit.ID)
				if steps%7 == 0 {
					require.Equal(t, want.id, head(t, other, fmt.Sprintf("%s~%d", branch, steps)).ID)
				}
				want, steps = want.parent, steps+1
			}
			require.Nil(t, want)
		}
	})
	t.Logf("%d merges had several bases; %d conflicts", severalBases, conflicts)
	require.Positive(t, severalBases)
	require.Positive(t, conflicts)
}

func TestMergeBaseJumpsOverLinearStretches(t *testing.T) {
	url := pgtest.NewDatabase(t)
	s := openStore(t, url, Options{})
	grow := func(branch string, batches int) {
		for range batches {
			landTogether(t, s, branch, slices.Repeat([]func(context.Context, *Txn) error{writing(map[string]string{"k": branch})}, 97)...)
		}
	}
	grow("main", 7)
	fork := head(t, s, "main")
	createRef(t, s, Branch, "dev", "main")
	grow("main", 50)
	grow("dev", 31)

	cold := openStore(t, url, Options{})
	bases, err := cold.MergeBases(ctx, head(t, cold, "main"), head(t, cold, "dev"))
	require.NoError(t, err)
	require.Len(t, bases, 1)
	require.Equal(t, fork.ID, bases[0].ID)
	require.Equal(t, fork.ID, head(t, cold, "main~4850").ID)
	require.Less(t, cold.commits.Len(), 200, "commits read, of about 8,500")
}
