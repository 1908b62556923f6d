package merge_test

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/model"
	"github.com/tarn-catalog/tarn/tests/internal/random"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// thoroughHistories are enough to meet every kind of outcome. The load tag makes them the default.
const thoroughHistories = 12

func init() { random.SetHistories(3) }

// origin is the table that the three branches start from.
type origin struct {
	Shape   shape
	Appends int
}

// step is one thing that a user does. Its numbers count round whatever there is to choose from.
type step struct {
	Kind   string
	Branch int
	// Other is how many branches further the source is, and Stray how far the part is from the branch's own.
	Other, Stray int
	// Which chooses a row, a key, a column or a commit.
	Which int
	// Variant is the second way to do it, such as a squash for a merge.
	Variant bool
}

var origins = rapid.Custom(func(t *rapid.T) origin {
	shapes := []shape{{2, true}, {3, true}, {1, true}, {2, true}, {3, true}, {2, false}, {3, false}, {1, false}}
	return origin{rapid.SampledFrom(shapes).Draw(t, "shape"), rapid.IntRange(0, 3).Draw(t, "appends")}
})

// rapid favours the first kinds, and shrinks towards them.
var kinds = strings.Fields(`append merge delete merge append revert pick compact
	merge delete upsert overwrite column revert restore take
	append merge delete take compact revert pick take append merge upsert column`)

var steps = rapid.Custom(func(t *rapid.T) step {
	return step{
		Kind:   rapid.SampledFrom(kinds).Draw(t, "kind"),
		Branch: rapid.IntRange(0, 2).Draw(t, "branch"),
		Other:  rapid.IntRange(1, 2).Draw(t, "other"),
		// Each branch mostly keeps to a part of its own, or few histories would merge.
		Stray:   rapid.SampledFrom([]int{0, 0, 0, 0, 0, 0, 1, 2}).Draw(t, "stray"),
		Which:   rapid.IntRange(0, 11).Draw(t, "which"),
		Variant: rapid.Bool().Draw(t, "variant"),
	}
})

// history plays steps on the server and on the model, whose sets hold the rows' ids and the added columns.
type history struct {
	testing.TB
	shape    shape
	branches []*branch
	heads    map[*branch]*model.Commit
	// made holds each branch's own commits.
	made  map[*branch][]*model.Commit
	deeds map[*model.Commit]deed
	// undone has the rows that a revert, a restore or a take has changed.
	undone  model.Set
	usedIDs map[int]bool
	names   int
	tally   map[string]int
}

func TestRandomHistoriesMatchAPlainModel(t *testing.T) {
	server := stack.New(t)
	server.REST("main").CreateNamespace("db")
	tally := map[string]int{}
	run := func(tb testing.TB, from origin, steps iter.Seq[step]) {
		tally["history"]++
		tally[from.Shape.String()]++
		h := &history{
			TB: tb, shape: from.Shape, tally: tally, usedIDs: map[int]bool{}, deeds: map[*model.Commit]deed{},
			heads: map[*branch]*model.Commit{}, made: map[*branch][]*model.Commit{},
		}
		h.start(&stack.Server{Client: stack.Connect(tb, server.URL)}, fmt.Sprint(tally["history"]), from.Appends)
		for s := range steps {
			tally["step"]++
			h.play(s)
		}
	}
	random.Machine[origin, step]{Start: origins, Step: steps, Steps: 30, Run: run}.Check(t)
	t.Log(tally)
	if random.IsDefault() && tally["history"] >= thoroughHistories {
		outcomes := "merge,merge conflict,merge of both sides,merge that must work,take,pick,revert,revert conflict,restore"
		for outcome := range strings.SplitSeq(outcomes, ",") {
			require.Positive(t, tally[outcome], outcome)
		}
	}
}

func (h *history) start(server *stack.Server, suffix string, appends int) {
	server.Branch("a"+suffix, "main")
	a := open(h.TB, server, "a"+suffix, table.Identifier{"db", "t" + suffix})
	a.create(h.shape)
	h.heads[a] = &model.Commit{ID: a.head()}
	for part := range appends {
		h.write(a, part, step{Kind: "append"})
	}
	h.branches = []*branch{a, a.fork("b" + suffix), a.fork("c" + suffix)}
	for _, b := range h.branches {
		h.heads[b] = h.heads[a]
	}
	h.Log("the branches part here")
}

func choose[T any](from []T, which int) T { return from[which%len(from)] }

func newest(commits []*model.Commit, which int) *model.Commit {
	return commits[len(commits)-1-which%len(commits)]
}

func (h *history) play(s step) {
	b, other := h.branches[s.Branch], choose(h.branches, s.Branch+s.Other)
	switch s.Kind {
	case "merge":
		h.merge(b, other, s.Variant && s.Which%2 == 1)
	case "take":
		if !h.merge(b, other, false) {
			h.take(b, other)
		}
	case "pick":
		if len(h.made[other]) > 0 {
			h.pick(b, newest(h.made[other], s.Which))
		}
	case "revert":
		if len(h.made[b]) > 0 {
			h.revert(b, newest(h.made[b], s.Which%4))
		}
	case "restore":
		if len(h.made[b]) > 0 {
			h.restore(b, newest(h.made[b], s.Which).Parents[0])
		}
	default:
		h.write(b, (s.Branch+s.Stray)%3, s)
	}
}

func (h *history) newID(part, key int) int {
	id := 100*part + key%3
	for h.usedIDs[id] {
		id += 10
	}
	h.usedIDs[id] = true
	return id
}

func rowsOf(ids ...int) model.Set {
	rows := model.Set{}
	for _, id := range ids {
		rows[strconv.Itoa(id)] = true
	}
	return rows
}

func idsIn(rows model.Set, matches func(id int) bool) (ids []int) {
	for _, row := range rows.Sorted() {
		if id, err := strconv.Atoi(row); err == nil && matches(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// write appends if the table does not allow the step.
func (h *history) write(b *branch, part int, s step) {
	rows := h.heads[b].Rows
	live := idsIn(rows, func(id int) bool { return id/100 == part })
	if len(live) == 0 {
		live = idsIn(rows, func(int) bool { return true })
	}
	var added, removed []int
	did := deed{kind: s.Kind}
	switch {
	case s.Kind == "delete" && len(live) > 0:
		mode := copyOnWrite
		if h.shape.version > 1 && s.Variant || b.hasDeleteFiles() {
			mode = mergeOnRead
		}
		removed = []int{choose(live, s.Which)}
		b.delete(mode, removed[0])
	case s.Kind == "upsert" && h.shape.version > 1:
		added = []int{h.newID(part, s.Which)}
		removed = idsIn(rows, func(id int) bool { return id/100 == added[0]/100 && id%10 == added[0]%10 })
		b.upsert(added[0])
	case s.Kind == "overwrite" && (h.shape.partitioned || !b.hasDeleteFiles()):
		added = []int{h.newID(part, s.Which)}
		removed = idsIn(rows, func(id int) bool { return id/100 == added[0]/100 })
		b.overwrite(added...)
	case s.Kind == "compact":
		did.parts = partOf(100 * part)
		b.compact(did.parts)
	case s.Kind == "column":
		rows = rows.With(h.changeColumn(b, s))
	default:
		did.kind, added = "append", []int{h.newID(part, s.Which), h.newID(part, s.Which/3)}
		if s.Variant {
			added = append(added, h.newID(3, s.Which))
		}
		b.append(added...)
	}
	for _, id := range slices.Concat(added, removed) {
		did.parts += partOf(id)
	}
	if !h.shape.partitioned && did.parts != "" {
		did.parts = allParts
	}
	h.Logf("%s: %s in %.3q, +%v -%v", b.name, did.kind, did.parts, added, removed)
	h.settle(b, did, h.heads[b].Child(rows.Without(rowsOf(removed...)).With(rowsOf(added...))), contents(b))
}

// changeColumn renames a column, or adds one and returns it.
func (h *history) changeColumn(b *branch, s step) model.Set {
	h.names++
	if columns := b.columns()[3:]; s.Variant && len(columns) > 0 {
		old := choose(columns, s.Which)
		b.renameColumn(old, fmt.Sprint(firstName(old), "_", h.names))
		return nil
	}
	name := fmt.Sprint("c", h.names)
	b.addColumn(name)
	return model.SetOf(name)
}

func contents(b *branch) model.Set {
	actual := rowsOf(b.ids()...)
	for _, column := range b.columns()[3:] {
		actual[firstName(column)] = true
	}
	return actual
}

// settle requires the branch to have the rows of next, which becomes its head if it has moved.
func (h *history) settle(b *branch, did deed, next *model.Commit, actual model.Set) {
	require.Equal(h, next.Rows.Sorted(), actual.Sorted(), "on %s", b.name)
	next.ID = b.head()
	if next.ID == h.heads[b].ID {
		return
	}
	if did.kind == "revert" || did.kind == "restore" || did.kind == "take" {
		h.undone = h.undone.With(next.Changed)
	}
	h.heads[b], h.deeds[next] = next, did
	h.made[b] = append(h.made[b], next)
	h.Logf("    makes %.6s %v", next.ID, next.Rows.Sorted())
}

// accepted logs and counts an outcome. That a refusal changes nothing is checked by attempt.
func (h *history) accepted(action string, b *branch, what string, o outcome) bool {
	h.Logf("%s: %s %.6s %s %v", b.name, action, what, o.conflict, o.Notes)
	if o.conflict != "" {
		action += " conflict"
	}
	h.tally[action]++
	return o.conflict == ""
}

// apply returns the commit that does to a branch what changed from base to theirs, and the rows that it really has.
func (h *history) apply(b *branch, base, theirs *model.Commit) (next *model.Commit, actual model.Set) {
	actual = contents(b)
	return h.heads[b].Child(model.Apply(base, h.heads[b], theirs, h.undone, actual)), actual
}

func (h *history) merge(b, source *branch, squash bool) bool {
	ours, theirs := h.heads[b], h.heads[source]
	must := h.mustMerge(ours, theirs)
	if !h.accepted("merge", b, source.name, b.mergeWith(source, func(r *client.MergeRequest) { r.Squash = squash })) {
		require.False(h, must, "the merge is plainly free of conflict")
		return false
	}
	if len(ours.Since(theirs)) > 0 && len(theirs.Since(ours)) > 0 {
		h.tally["merge of both sides"]++
		if must {
			h.tally["merge that must work"]++
		}
	}
	next, actual := h.apply(b, model.Base(ours, theirs), theirs)
	next.Parents, next.Changed = []*model.Commit{ours, theirs}, nil
	h.settle(b, deed{kind: "merge"}, next, actual)
	return true
}

func (h *history) take(b, source *branch) {
	require.True(h, h.accepted("take", b, source.name, b.take(source, client.Source)))
	next := h.heads[b].Child(h.heads[source].Rows)
	next.Parents = append(next.Parents, h.heads[source])
	h.settle(b, deed{"take", allParts}, next, contents(b))
}

func (h *history) pick(b *branch, commit *model.Commit) {
	if !h.accepted("pick", b, commit.ID, b.pick(commit.ID)) {
		return
	}
	did := deed{"pick", allParts}
	if original := h.deeds[commit]; original.kind == "append" || original.kind == "copy" {
		did = deed{"copy", original.parts}
	}
	next, actual := h.apply(b, commit.Parents[0], commit)
	h.settle(b, did, next, actual)
}

func (h *history) revert(b *branch, commit *model.Commit) {
	if !h.accepted("revert", b, commit.ID, b.revert(commit.ID)) {
		require.False(h, h.mustRevert(h.heads[b], commit), "appends can be undone")
		return
	}
	next, actual := h.apply(b, commit, commit.Parents[0])
	h.settle(b, deed{"revert", allParts}, next, actual)
}

func (h *history) restore(b *branch, earlier *model.Commit) {
	require.True(h, h.accepted("restore", b, earlier.ID, b.restore(earlier.ID)))
	h.settle(b, deed{"restore", allParts}, h.heads[b].Child(earlier.Rows), contents(b))
}
