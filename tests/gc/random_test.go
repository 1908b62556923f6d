package gc

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/model"
	"github.com/tarn-catalog/tarn/tests/internal/random"
)

// history takes one step at a time, on the server and on the model.
type history struct {
	*world
	refs    map[string]*model.Commit
	commits map[string]*model.Commit
	// undone has what a restore has changed, and the tables, whose names are used again.
	undone model.Set
}

func TestRandomHistoriesKeepTheirRowsThroughCollections(t *testing.T) {
	t.Parallel()
	var deleted int64
	run := func(tb testing.TB, branched bool, steps iter.Seq[step]) {
		h := &history{world: newWorld(tb), undone: model.SetOf(tables...)}
		root := &model.Commit{ID: h.stops[0].commit, Rows: h.stops[0].rows}
		h.refs, h.commits = map[string]*model.Commit{"main": root}, map[string]*model.Commit{root.ID: root}
		if branched {
			h.play(step{Kind: "branch", Branch: "a", Other: "main"})
		}
		for s := range steps {
			if s.Kind == "collect" {
				deleted += h.collectAfter(s)
			} else {
				h.play(s)
			}
			require.False(tb, tb.Failed())
		}
		tb.Log("all history expires")
		h.age()
		h.followCollection()
		h.checkStops()
		h.checkNoGarbage()
	}
	random.Machine[bool, step]{Start: rapid.Bool(), Step: stepsWith(5), Steps: 35, Run: run}.Check(t)
	t.Log("files deleted in mid-history:", deleted)
	if random.IsDefault() {
		require.Positive(t, deleted)
	}
}

func (h *history) collectAfter(s step) (deleted int64) {
	h.t.Log("collect after", s.pause())
	h.wait(s.pause())
	for _, ref := range slices.Sorted(maps.Keys(h.refs)) {
		h.stand(h.refs[ref].ID, h.refs[ref].Rows)
	}
	collection := h.try(client.CollectRequest{Confirm: true})
	h.followCollection()
	return h.checkCollection(collection)
}

// followCollection finds the commits in which a collection expired snapshots. They change no row.
func (h *history) followCollection() {
	for _, ref := range slices.Sorted(maps.Keys(h.refs)) {
		h.commit(ref, h.refs[ref].Child(h.refs[ref].Rows))
		h.stand(h.refs[ref].ID, h.refs[ref].Rows)
	}
}

// commit makes next the head of a ref, if that has moved.
func (h *history) commit(ref string, next *model.Commit) {
	next.ID = h.Head(ref).ID
	if next.ID == h.refs[ref].ID {
		require.Empty(h.t, next.Rows.Diff(h.refs[ref].Rows), "%s has not moved", ref)
		return
	}
	h.commits[next.ID] = next
	h.point(ref, next)
}

func (h *history) point(ref string, at *model.Commit) {
	h.t.Logf("    %s is at %.6s %v", ref, at.ID, at.Rows.Sorted())
	require.Equal(h.t, at.ID, h.Head(ref).ID)
	h.refs[ref] = at
	h.stand(at.ID, at.Rows)
}

func (h *history) resolve(revision string) *model.Commit {
	if commit, ok := h.refs[revision]; ok {
		return commit
	}
	return h.commits[revision]
}

func (h *history) play(s step) {
	if s.Kind != "branch" && h.refs[s.Branch] == nil {
		s.Branch = "main"
	}
	if h.refs[s.Other] == nil {
		s.Other = "main"
	}
	if s.Kind == "tag" && h.refs[tag] != nil {
		h.play(step{Kind: "untag"})
	}
	revision := h.past(s)
	if s.Kind == "branch" {
		revision = h.from(s)
	}
	h.t.Logf("%+v, from %.6s", s, revision)
	switch {
	case s.Kind == "append" || s.Kind == "delete":
		h.write(s)
	case h.request(s, revision):
		h.follow(s, h.resolve(revision))
	default:
		for ref, commit := range h.refs {
			require.Equal(h.t, commit.ID, h.Head(ref).ID, "a refusal moved %s", ref)
		}
	}
}

func (h *history) write(s step) {
	rows := h.refs[s.Branch].Rows
	if s.Kind == "delete" {
		row, err := h.deleteOne(s, rows)
		require.NoError(h.t, err)
		h.commit(s.Branch, h.refs[s.Branch].Child(rows.Without(model.SetOf(row))))
		return
	}
	if !rows[s.Table] {
		require.NoError(h.t, h.create(s))
		h.commit(s.Branch, h.refs[s.Branch].Child(rows.With(model.SetOf(s.Table))))
	}
	row, err := h.append(s)
	require.NoError(h.t, err)
	h.commit(s.Branch, h.refs[s.Branch].Child(rows.With(model.SetOf(s.Table, row))))
}

// follow does to the model what the server has accepted.
func (h *history) follow(s step, from *model.Commit) {
	head := h.refs[s.Branch]
	inTable := func(row string) bool { return strings.HasPrefix(row, s.Table) }
	switch s.Kind {
	case "drop":
		h.commit(s.Branch, head.Child(head.Rows.Without(head.Rows.Where(inTable))))
	case "merge":
		actual, err := h.read(s.Branch)
		require.NoError(h.t, err)
		source := h.refs[s.Other]
		rows := model.Apply(model.Base(head, source), head, source, h.undone, actual)
		require.Equal(h.t, rows.Sorted(), actual.Sorted())
		h.commit(s.Branch, &model.Commit{Parents: []*model.Commit{head, source}, Rows: rows})
	case "restore":
		next := head.Child(head.Rows.Without(head.Rows.Where(inTable)).With(from.Rows.Where(inTable)))
		h.undone = h.undone.With(next.Changed)
		h.commit(s.Branch, next)
	case "reset":
		h.point(s.Branch, from)
	case "branch":
		h.point(s.newBranch(), from)
	case "tag":
		h.point(tag, from)
	case "unbranch":
		delete(h.refs, s.Branch)
	case "untag":
		delete(h.refs, tag)
	}
}
