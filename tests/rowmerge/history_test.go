// Package rowmerge_test plays random histories of one table on several branches, and compares every merge, revert
// and row diff with a model of plain rows.
package rowmerge_test

import (
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/tests/internal/model"
	"github.com/tarn-catalog/tarn/tests/internal/random"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func init() { random.SetHistories(5) }

// otherServer is the URL of a running server with a local warehouse, which may be of an earlier release. Its
// refusals are counted, and nothing is checked.
var otherServer = os.Getenv("TARN_TEST_TALLY_SERVER")

// origin is what the branches start from.
type origin struct {
	Shape             shape
	Branches, Appends int
	// TargetFileBytes is 1 for a table whose files all count as large.
	TargetFileBytes string
}

var origins = rapid.Custom(func(t *rapid.T) origin {
	return origin{
		Shape: shape{
			Format:        rapid.SampledFrom([]int{2, 3, 1, 3, 2}).Draw(t, "format"),
			IsPartitioned: rapid.Bool().Draw(t, "partitioned"),
			Key:           rapid.SampledFrom([]string{keyByProperty, noKey, keyByIdentifier, keyByRequest}).Draw(t, "key"),
			DeleteMode:    rapid.SampledFrom([]string{copyOnWrite, "merge-on-read"}).Draw(t, "delete mode"),
		},
		Branches:        rapid.IntRange(2, 3).Draw(t, "branches"),
		Appends:         rapid.SampledFrom([]int{1, 2, 2, 3, 0}).Draw(t, "appends"),
		TargetFileBytes: rapid.SampledFrom([]string{"", "", "1"}).Draw(t, "target"),
	}
})

// step is one thing that a user does. Its numbers count round whatever there is to choose from.
type step struct {
	Kind string
	// Other is how many branches further a merge's source is.
	Branch, Other int
	// Which chooses a row or a commit, and Detail a column or a part.
	Which, Detail int
	Mode          string
	// Variant is the rarer way to do it: a squash, or values that another branch may write too.
	Variant bool
	// Prefer is for a second try after a conflict.
	Prefer client.Side
	// Race is how a statement meets a compaction by Tarn, if it does.
	Race string
}

// rapid favours the first kinds, and shrinks towards them.
var kinds = strings.Fields(`update merge delete append upsert revert compact merge
	cross move expire column update merge revert repartition overwrite cross
	append delete merge update upsert compact expire revert merge move column update merge upkeep upkeep`)

var steps = rapid.Custom(func(t *rapid.T) step {
	return step{
		Kind:    rapid.SampledFrom(kinds).Draw(t, "kind"),
		Branch:  rapid.IntRange(0, 5).Draw(t, "branch"),
		Other:   rapid.IntRange(0, 1).Draw(t, "other"),
		Which:   rapid.IntRange(0, 23).Draw(t, "which"),
		Detail:  rapid.IntRange(0, 5).Draw(t, "detail"),
		Mode:    rapid.SampledFrom([]string{copyOnWrite, byPosition, byEquality}).Draw(t, "mode"),
		Variant: rapid.IntRange(0, 3).Draw(t, "variant") == 3,
		Prefer:  rapid.SampledFrom([]client.Side{"", client.Source, client.Target, ""}).Draw(t, "prefer"),
		Race:    rapid.SampledFrom([]string{"", "", "", stale, refreshed}).Draw(t, "race"),
	}
})

func TestRandomHistoriesMatchPlainRows(t *testing.T) {
	url := otherServer
	var own *stack.Server
	if url == "" {
		own = stack.New(t)
		url = own.URL
	}
	counts := newTally()
	run := func(tb testing.TB, from origin, steps iter.Seq[step]) {
		h := start(stack.Connect(tb, url), tb, from, counts)
		h.backend = own
		for s := range steps {
			h.play(s)
		}
		// Or the last writes would test nothing.
		h.play(step{Kind: "merge"})
	}
	random.Machine[origin, step]{Start: origins, Step: steps, Steps: 15, Run: run}.Check(t)
	t.Log(counts)
}

type branch struct {
	*version
	name string
	head *model.Commit
}

// history plays steps on the server and on the model.
type history struct {
	testing.TB
	shape  shape
	server *stack.Client
	// backend is nil if Tarn is not to compact.
	backend  *stack.Server
	branches []*branch
	facts    map[*model.Commit]facts
	// lastID and lastName number the rows, and the values and columns.
	lastID, lastName int
	tally            *tally
	// isAppended has the ids that one append has made, and that no branch has removed.
	isAppended map[string]bool
	// lastResult is that of the last merge or revert that was accepted.
	lastResult client.Result
}

// facts are what the model knows of a commit, apart from its parents.
type facts struct {
	content
	isSquash, isCompaction bool
	// undoes is the commit that it reverts, if any.
	undoes *model.Commit
}

func start(server *stack.Client, tb testing.TB, from origin, counts *tally) *history {
	tb.Logf("%#v", from)
	counts.events["history"]++
	h := &history{TB: tb, shape: from.Shape, server: server, tally: counts, facts: map[*model.Commit]facts{}}
	h.isAppended = map[string]bool{}
	suffix := "-" + uuid.NewString()[:8]
	e := &engine{TB: tb, table: "db.t", records: map[string][]record{}, entries: map[string][]iceberg.ManifestEntry{}}
	e.targetFileBytes = from.TargetFileBytes
	first := &branch{name: "a" + suffix}
	server.Branch(first.name, "main")
	rest := server.REST(first.name)
	rest.CreateNamespace("db")
	first.version = e.create(rest, from.Shape)
	first.head = &model.Commit{ID: server.Head(first.name).ID}
	h.facts[first.head] = facts{content: first.content()}
	for i := range from.Appends {
		h.change(first, "append", "", nil, slices.Concat(h.newRows(first, i), h.newRows(first, i+1)))
	}
	h.branches = []*branch{first}
	for _, letter := range []string{"b", "c"}[:from.Branches-1] {
		server.Branch(letter+suffix, first.name)
		own := *first.version
		own.rest = server.REST(letter + suffix)
		h.branches = append(h.branches, &branch{version: &own, name: letter + suffix, head: first.head})
	}
	h.Log("the branches part here")
	return h
}

func choose[T any](from []T, which int) T { return from[which%len(from)] }

var parts = []string{"p", "q", "r"}

func (h *history) play(s step) {
	h.tally.events["step"]++
	b := choose(h.branches, s.Branch)
	now := h.facts[b.head].content
	other := choose(h.branches, s.Branch+1+s.Other%(len(h.branches)-1))
	switch s.Kind {
	case "merge":
		h.merge(b, other.name, other.head, s)
		return
	case "cross":
		// Each merges the other as it was, which gives their next merge two bases. They may prefer different rows.
		earlier := b.head
		h.merge(b, other.name, other.head, s)
		h.merge(other, earlier.ID, earlier, s)
		return
	case "revert":
		if earlier := h.revertible(b.head); len(earlier) > 0 {
			h.revert(b, choose(earlier, s.Which), s)
		}
		return
	case "upkeep":
		h.upkeep(b, s.Variant)
		b.version = b.load(b.rest)
		h.settle(b, facts{content: now})
		return
	case "compact":
		b.version = b.compact(choose([]string{"", "p", "q"}, s.Detail), !s.Variant)
	case "expire":
		b.version = b.expire()
	case "repartition":
		b.version = b.repartition()
	case "column":
		name := h.newName("c")
		b.version = b.addColumn(name)
		now.columns = append(slices.Clone(now.columns), name)
	default:
		removed, added := h.statement(b, s)
		if s.Race != "" {
			b.beforeCommit = func(d *draft) { h.race(b, d, s) }
		}
		h.change(b, s.Kind, s.Mode, removed, added)
		b.beforeCommit = nil
		return
	}
	h.Logf("%.1s: %s %d %v", b.name, s.Kind, s.Detail, s.Variant)
	h.settle(b, facts{content: now, isCompaction: s.Kind == "compact"})
}

func (h *history) newName(prefix string) string {
	h.lastName++
	return fmt.Sprint(prefix, h.lastName)
}

func (h *history) newRows(b *branch, part int) (rows []row) {
	for range 2 {
		h.lastID++
		r := row{"id": fmt.Sprint(h.lastID), "part": choose(parts, part)}
		for _, column := range h.facts[b.head].columns[2:] {
			r[column] = column
		}
		rows = append(rows, r)
	}
	return rows
}

// statement returns the rows that a step removes and adds. It appends if there is no row to change.
func (h *history) statement(b *branch, s step) (removed, added []row) {
	now := h.facts[b.head]
	if s.Kind == "append" && s.Variant {
		// Other branches insert these ids too. Without a key, one branch may do so twice.
		r := row{"id": fmt.Sprint(1000 + s.Which%2), "part": choose(parts, s.Detail/4), "x": fmt.Sprint("x", s.Detail%2)}
		if h.shape.Key == noKey || len(where(now.rows, "id", r["id"])) == 0 {
			return nil, []row{r}
		}
	}
	if s.Kind == "append" || len(now.rows) == 0 {
		return nil, h.newRows(b, s.Detail)
	}
	// Branches start at different rows, or most would choose the first.
	removed = where(now.rows, "id", choose(idsOf(now.rows), s.Which+slices.Index(h.branches, b)))
	column, value := choose(slices.Sorted(slices.Values(now.columns[2:])), s.Detail), h.newName("v")
	if s.Variant {
		value = "v"
	}
	switch s.Kind {
	case "delete":
		return removed, nil
	case "overwrite":
		return where(now.rows, "part", removed[0]["part"]), h.newRows(b, slices.Index(parts, removed[0]["part"]))
	case "move":
		column, value = "part", choose(parts, slices.Index(parts, removed[0]["part"])+1+s.Detail%2)
	case "upsert":
		added = h.newRows(b, s.Detail)[:1]
	}
	for _, r := range removed {
		added = append(added, r.with(column, value))
	}
	return removed, added
}

// change removes and adds rows. Without a key, rows that merely share an id with a removed one go too.
func (h *history) change(b *branch, kind, mode string, removed, added []row) {
	if h.shape.Format == 1 {
		mode = copyOnWrite
	}
	h.Logf("%.1s: %s by %s, -%v +%v", b.name, kind, mode, removed, added)
	b.version = b.replace(mode, removed, added)
	for _, id := range idsOf(added) {
		if len(removed) == 0 && number(id) < 1000 {
			h.isAppended[id] = true
		}
	}
	now := h.facts[b.head].content
	kept := slices.DeleteFunc(slices.Clone(now.rows), func(r row) bool { return len(where(removed, "id", r["id"])) > 0 })
	h.settle(b, facts{content: content{now.columns, append(kept, added...)}})
}

// settle requires the branch to have the model's rows, and gives the model a commit if the server has made one.
func (h *history) settle(b *branch, want facts, merged ...*model.Commit) {
	actual := b.content()
	if otherServer == "" {
		require.ElementsMatch(h, want.columns, actual.columns)
		require.Equal(h, texts(want.rows), texts(actual.rows))
	} else {
		want.content = actual // a merge may have left a key there twice
	}
	for _, id := range idsOf(h.facts[b.head].rows) {
		if len(where(want.rows, "id", id)) == 0 {
			delete(h.isAppended, id) // only an undo can bring it back, which no stream sees
		}
	}
	if id := h.server.Head(b.name).ID; id != b.head.ID {
		b.head = &model.Commit{ID: id, Parents: append([]*model.Commit{b.head}, merged...)}
		h.facts[b.head] = want
		h.Logf("    makes %.6s", id)
	}
}

// revertible returns the commits in a branch's log since the table was made, the nearest first.
func (h *history) revertible(head *model.Commit) []*model.Commit {
	log := []*model.Commit{head}
	for i := 0; i < len(log); i++ {
		for j, parent := range log[i].Parents {
			if !slices.Contains(log, parent) && (j == 0 || !h.facts[log[i]].isSquash) {
				log = append(log, parent)
			}
		}
	}
	return slices.DeleteFunc(log, func(c *model.Commit) bool { return len(c.Parents) == 0 })
}
