package merge_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
	"github.com/tarn-catalog/tarn/versioning"
)

// thoroughHistories are enough to meet every kind of outcome. The load tag makes them the default.
const thoroughHistories = 12

var (
	firstSeed = flag.Int("seed", 1, "the seed of the first random history")
	histories = flag.Int("histories", 3, "how many random histories to make")
)

// The model knows nothing of files. A table is a set of facts: its rows and its added columns. A
// branch is the list of changes that it has had, and merging applies those of the source's that the
// target has not had, in order.

type facts map[string]bool

func (f facts) without(other facts) facts {
	rest := maps.Clone(f)
	maps.DeleteFunc(rest, func(fact string, _ bool) bool { return other[fact] })
	return rest
}

type change struct {
	kind           string
	parts          string // those that it touched
	added, removed facts
	// These count how often it was cherry-picked, and reverted or set aside.
	picked, undone int
}

type version struct {
	commit string
	parent *version
	facts  facts
	log    []*change
}

func (v *version) since(other *version) []*change {
	return slices.DeleteFunc(slices.Clone(v.log), func(c *change) bool { return slices.Contains(other.log, c) })
}

func (v *version) then(changes ...*change) *version {
	next := &version{parent: v, facts: v.facts, log: slices.Concat(v.log, changes)}
	// What the changes remove and then put back, they leave alone.
	added, removed := facts{}, facts{}
	for _, c := range changes {
		newlyAdded, newlyRemoved := c.added.without(removed), c.removed.without(added)
		added, removed = added.without(c.removed), removed.without(c.added)
		maps.Copy(added, newlyAdded)
		maps.Copy(removed, newlyRemoved)
	}
	next.facts = v.facts.without(removed)
	maps.Copy(next.facts, added)
	return next
}

type history struct {
	*testing.T
	random   *rand.Rand
	shape    shape
	branches []*branch
	heads    map[*branch]*version
	// made holds each branch's own commits.
	made map[*branch][]*version
	// open are facts on which the model has no opinion. They come from changes that were undone and
	// also picked, or undone twice, where the outcome depends on which copy was undone. Tests of their
	// own cover that, and here it is only checked that no row is doubled.
	open  facts
	used  map[int]bool
	names int
	tally map[string]int
}

func TestRandomHistoriesMatchAPlainModel(t *testing.T) {
	server := stack.New(t)
	server.REST("main").CreateNamespace("db")
	tally := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*histories; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			h := &history{
				T: t, random: rand.New(rand.NewPCG(uint64(seed), 0)), shape: shape{version: 1 + seed%3, partitioned: seed%6 != 1 && seed%12 != 2},
				heads: map[*branch]*version{}, made: map[*branch][]*version{}, open: facts{}, used: map[int]bool{}, tally: tally,
			}
			server.Branch(fmt.Sprint("a", seed), "main")
			a := open(t, server, fmt.Sprint("a", seed), table.Identifier{"db", fmt.Sprint("t", seed)})
			a.create(h.shape)
			h.heads[a] = &version{commit: a.head(), facts: facts{}}
			for range seed % 4 {
				h.write(a, "append")
			}
			h.branches = []*branch{a, a.fork(fmt.Sprint("b", seed)), a.fork(fmt.Sprint("c", seed))}
			h.heads[h.branches[1]], h.heads[h.branches[2]] = h.heads[a], h.heads[a]
			t.Log(h.shape)
			for range 36 {
				h.step()
			}
		})
	}
	t.Log(tally)
	if *histories >= thoroughHistories {
		for _, seen := range []string{"merge", "merge conflict", "merge of both sides", "merge that must work", "pick", "revert", "revert conflict", "restore"} {
			require.Positive(t, tally[seen], seen)
		}
	}
}

func pickFrom[T any](h *history, from []T) T { return from[h.random.IntN(len(from))] }

func (h *history) step() {
	b := pickFrom(h, h.branches)
	other := pickFrom(h, slices.DeleteFunc(slices.Clone(h.branches), func(o *branch) bool { return o == b }))
	switch action := pickFrom(h, strings.Fields(`append append append append append delete delete delete upsert overwrite compact compact column
		merge merge merge merge merge merge merge squash pick pick revert revert revert restore`)); action {
	case "merge", "squash":
		h.merge(b, other, action == "squash")
	case "pick":
		if len(h.made[other]) > 0 {
			h.pick(b, pickFrom(h, h.made[other]))
		}
	case "revert":
		if own := h.made[b]; len(own) > 0 {
			h.revert(b, pickFrom(h, own[max(0, len(own)-4):]))
		}
	case "restore":
		if own := h.made[b]; len(own) > 0 {
			h.restore(b, pickFrom(h, own).parent)
		}
	default:
		h.write(b, action)
	}
}

func (h *history) newID(part int) int {
	for {
		if id := 100*part + 10*h.random.IntN(10) + h.random.IntN(3); !h.used[id] {
			h.used[id] = true
			return id
		}
		part = (part + h.random.IntN(40)/39) % 4
	}
}

func (h *history) write(b *branch, kind string) {
	now := h.heads[b]
	c := &change{kind: kind, added: facts{}, removed: facts{}}
	var live []int
	for fact := range now.facts {
		if id, err := strconv.Atoi(fact); err == nil {
			live = append(live, id)
		}
	}
	slices.Sort(live)
	// Each branch mostly keeps to a part of its own, or few histories would merge.
	part := slices.Index(h.branches, b)
	if part < 0 || h.random.IntN(4) == 0 {
		part = h.random.IntN(3)
	}
	if own := slices.DeleteFunc(slices.Clone(live), func(id int) bool { return id/100 != part }); kind == "delete" && len(own) > 0 {
		live = own
	}
	id := h.newID(part)
	c.parts = partOf(id)
	add := func(ids ...int) []int {
		for _, id := range ids {
			c.added[strconv.Itoa(id)], c.parts = true, c.parts+partOf(id)
		}
		return ids
	}
	remove := func(matches func(int) bool) {
		for _, old := range live {
			if matches(old) {
				c.removed[strconv.Itoa(old)] = true
			}
		}
	}
	switch {
	case kind == "delete" && len(live) > 0:
		id = pickFrom(h, live)
		remove(func(old int) bool { return old == id })
		mode := pickFrom(h, []string{copyOnWrite, mergeOnRead}[:min(2, h.shape.version)])
		if b.hasDeleteFiles() {
			mode = mergeOnRead
		}
		c.parts = partOf(id)
		b.delete(mode, id)
		kind += " " + mode
	case kind == "upsert" && h.shape.version > 1:
		remove(func(old int) bool { return partOf(old) == partOf(id) && old%10 == id%10 })
		b.upsert(add(id)[0])
	case kind == "overwrite" && (h.shape.partitioned || !b.hasDeleteFiles()):
		remove(func(old int) bool { return partOf(old) == partOf(id) })
		b.overwrite(add(id)...)
	case kind == "compact":
		b.compact(partOf(id))
	case kind == "column":
		h.names++
		if columns := b.columns(); len(columns) > 3 && h.random.IntN(2) == 0 {
			old := pickFrom(h, columns[3:])
			b.renameColumn(old, fmt.Sprint(firstName(old), "_", h.names))
		} else {
			c.added[fmt.Sprint("c", h.names)] = true
			b.addColumn(fmt.Sprint("c", h.names))
		}
	default:
		c.kind = "append"
		b.append(add(id, h.newID(id/100), h.newID(pickFrom(h, []int{part, part, 3})))...)
	}
	if !h.shape.partitioned {
		c.parts = "abcd"
	}
	h.Logf("%s: %s in %s, +%v -%v", b.name, kind, c.parts, keys(c.added), keys(c.removed))
	if b.head() != now.commit {
		h.settle(b, now.then(c))
	}
}

func keys(f facts) []string { return slices.Sorted(maps.Keys(f)) }

// settle checks that the branch has what the model says, and makes that its head.
func (h *history) settle(b *branch, next *version) {
	h.Helper()
	actual := facts{}
	for id := range b.read() {
		actual[strconv.Itoa(id)] = true
	}
	for _, column := range b.columns()[3:] {
		actual[firstName(column)] = true
	}
	require.Equal(h, keys(next.facts.without(h.open)), keys(actual.without(h.open)), "on %s", b.name)
	next.facts, next.commit = actual, b.head()
	if next.commit != h.heads[b].commit {
		h.made[b] = append(h.made[b], next)
	}
	h.heads[b] = next
}

func (h *history) record(action string, b *branch, detail string, o outcome) (ok bool) {
	h.Logf("%s: %s %s %s %v", b.name, action, detail, o.conflict, o.Notes)
	if o.conflict != "" {
		action += " conflict"
	}
	h.tally[action]++
	return o.conflict == ""
}

func (h *history) merge(b, source *branch, squash bool) {
	theirs, ours := h.heads[source].since(h.heads[b]), h.heads[b].since(h.heads[source])
	mustWork := h.hasOneBase(b, source) && h.isBoth(h.heads[source], theirs, ours)
	o := b.mergeWith(source, func(r *client.MergeRequest) { r.Squash = squash })
	if !h.record("merge", b, source.name, o) {
		require.False(h, mustWork, "the rules say that both sides' changes are kept")
		if h.random.IntN(3) > 0 {
			h.take(b, source, theirs)
		}
		return
	}
	if len(theirs) > 0 && len(ours) > 0 {
		h.tally["merge of both sides"]++
		if mustWork {
			h.tally["merge that must work"]++
		}
	}
	h.settle(b, h.heads[b].then(theirs...))
}

// take settles a conflict with the source's version, which sets the target's own changes aside.
func (h *history) take(b, source *branch, theirs []*change) {
	require.True(h, h.record("take", b, source.name, b.take(source, client.Source)))
	h.become(b, h.heads[b].then(theirs...), h.heads[source])
}

// become checks that a branch that was as in now has exactly another version's facts.
func (h *history) become(b *branch, now, other *version) {
	before, open := h.heads[b], h.open
	h.open = facts{}
	h.settle(b, &version{parent: before, facts: other.facts, log: now.log})
	h.open = open
	if next := h.heads[b]; next.commit != before.commit {
		next.log = now.then(h.undoing("restore", now.since(other), other.facts.without(now.facts), now.facts.without(other.facts))).log
	}
}

func (h *history) hasOneBase(a, b *branch) bool {
	var commits [2]*versioning.Commit
	for i, side := range []*branch{a, b} {
		ref, err := a.server.Store.Ref(h.Context(), side.name)
		require.NoError(h, err)
		commits[i], err = a.server.Store.Commit(h.Context(), ref.Head)
		require.NoError(h, err)
	}
	bases, err := a.server.Store.MergeBases(h.Context(), commits[0], commits[1])
	require.NoError(h, err)
	return len(bases) == 1
}

// isBoth is the table of rules, for the cases that it calls "both".
func (h *history) isBoth(source *version, theirs, ours []*change) bool {
	is := func(kinds ...string) func(*change) bool {
		return func(c *change) bool { return slices.Contains(kinds, c.kind) }
	}
	all := slices.Concat(source.log, ours)
	if slices.ContainsFunc(all, func(c *change) bool { return c.picked > 0 && (c.kind != "append" || c.undone > 0) }) ||
		slices.ContainsFunc(theirs, is("undo", "restore")) || slices.ContainsFunc(all, is("restore")) ||
		slices.ContainsFunc(theirs, is("column")) && slices.ContainsFunc(ours, is("column", "undo")) {
		return false
	}
	for _, c := range theirs {
		if is("append", "column")(c) {
			continue
		}
		// Rewritten rows carry row ids, and an upsert may have rows from the target after it.
		if h.shape.version == 3 || c.kind == "upsert" && len(source.log) > len(theirs) {
			return false
		}
		for _, other := range ours {
			if strings.ContainsAny(c.parts, other.parts) && other.kind != "column" && (c.kind != "compact" || other.kind != "append") {
				return false
			}
		}
	}
	return true
}

func (h *history) pick(b *branch, commit *version) {
	changes := commit.since(commit.parent)
	o := b.pick(commit.commit)
	if !h.record("pick", b, commit.commit[:6], o) || strings.Contains(fmt.Sprint(o.Notes), "that this undoes") && o.Commit == nil {
		return
	}
	for _, c := range changes {
		c.picked++
	}
	h.reopen(changes)
	h.settle(b, h.heads[b].then((&version{log: changes}).since(h.heads[b])...))
}

func (h *history) revert(b *branch, commit *version) {
	undone, later := commit.since(commit.parent), h.heads[b].since(commit)
	onlyAppends := !slices.ContainsFunc(slices.Concat(undone, later), func(c *change) bool { return c.kind != "append" || c.picked+c.undone > 0 })
	if !h.record("revert", b, fmt.Sprint(commit.commit[:6], " +", keys(commit.facts.without(commit.parent.facts))), b.revert(commit.commit)) {
		require.False(h, onlyAppends, "an append whose files are all there can be undone")
		return
	}
	now := h.heads[b].facts
	h.undo(b, "undo", undone, commit.parent.facts.without(commit.facts).without(now), now.without(now.without(commit.facts.without(commit.parent.facts))))
}

func (h *history) restore(b *branch, earlier *version) {
	require.True(h, h.record("restore", b, earlier.commit[:6], b.restore(earlier.commit)))
	h.become(b, h.heads[b], earlier)
}

func (h *history) undo(b *branch, kind string, undone []*change, added, removed facts) {
	if b.head() == h.heads[b].commit && len(added)+len(removed) == 0 {
		return
	}
	h.settle(b, h.heads[b].then(h.undoing(kind, undone, added, removed)))
}

func (h *history) undoing(kind string, undone []*change, added, removed facts) *change {
	for _, c := range undone {
		c.undone++
	}
	h.reopen(undone)
	return &change{kind: kind, parts: "abcd", added: added, removed: removed}
}

func (h *history) reopen(changes []*change) {
	for _, c := range changes {
		if c.undone > 0 && c.undone+c.picked > 1 {
			maps.Copy(h.open, c.added)
			maps.Copy(h.open, c.removed)
		}
	}
}
