package api

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
	"github.com/tarn-catalog/tarn/versioning"
)

func only(source, target string, names ...string) client.MergeRequest {
	return client.MergeRequest{Source: source, Target: target, Only: names}
}

func (p parted) publish(source, target string, names ...string) client.Result {
	p.t.Helper()
	return merge(p.t, p.Server, only(source, target, names...))
}

// partialMerges counts the records in a branch's tree.
func (p parted) partialMerges(branch string) int {
	rev, err := versioning.ParseRevision(branch)
	require.NoError(p.t, err)
	version, err := p.Store.Resolve(p.t.Context(), rev)
	require.NoError(p.t, err)
	state, err := p.Store.State(p.t.Context(), version.Commit)
	require.NoError(p.t, err)
	return len(stack.Collect(p.t, state.Scan(p.t.Context(), "m", "")))
}

func TestOnlyPublishesSomeEntriesAndALaterMergeTheRest(t *testing.T) {
	s, main, dev := fork(t, "db.t", "db.rest", "db.same", "db.dropped", "db.old")
	p := parted{s, t}
	touch(dev, "db.t", "1")
	touch(dev, "db.rest", "1")
	dev.Drop("db.dropped")
	dev.Rename("db.old", "db.renamed")
	dev.CreateNamespace("new")
	dev.CreateTable("new.a")
	dev.CreateTable("new.b")
	before := s.Head("main").ID

	request := only("dev", "main", "db.T", "db.dropped", "db.old", "new.a", "db.same")
	request.Squash = true
	result := merge(t, s, request)
	require.Equal(t, []string{"removed db.dropped", "renamed db.renamed", "changed db.t", "added new", "added new.a"}, each(result.Changes, summary))
	require.Equal(t, []string{"dev brings no change to db.same."}, result.Notes)
	require.Equal(t, []string{before}, result.Commit.Parents)
	require.Equal(t, s.Head("dev").ID, result.Commit.Meta["tarn.merges-part-of"])
	require.Nil(t, p.publish("dev", "main", "db.t").Commit)

	// Against the branches' own base, each of these would conflict or be undone.
	touch(main, "db.t", "2")
	main.Drop("new.a")
	main.Rename("db.renamed", "db.again")
	require.Equal(t, []string{"added new.b"}, each(p.publish("dev", "main", "new").Changes, summary))
	require.Equal(t, []string{"changed db.rest"}, each(p.merge("dev", "main").Changes, summary))
	require.Equal(t, []string{"renamed db.again", "changed db.t", "removed new.a"}, each(p.merge("main", "dev").Changes, summary))

	_, err := s.API.Merge(t.Context(), only("dev", "main", "db.typo"))
	refused(t, err, "invalid", "cannot merge only db.typo")
	_, err = s.API.Merge(t.Context(), client.MergeRequest{Source: "dev", Target: "main", Only: []string{}})
	refused(t, err, "invalid", `"only" has 0 names`)
}

func TestWhatOnlyPublishedCountsAsMergedEverywhere(t *testing.T) {
	s, main, dev := fork(t, "db.t", "db.other")
	p := parted{s, t}
	s.Branch("stage", "main")
	s.Branch("side", "main")
	holds := func(branch, value string) {
		t.Helper()
		require.Equal(t, value, s.REST(branch).Load("db.t").Metadata.Properties["touched"])
	}
	touch(dev, "db.t", "1")
	p.publish("dev", "stage", "db.t")
	touch(s.REST("stage"), "db.t", "2")
	p.publish("stage", "main", "db.t")
	touch(main, "db.t", "3")
	require.Equal(t, 2, p.partialMerges("main"))

	// A second base that has not changed the table has no say.
	touch(s.REST("side"), "db.other", "side")
	p.merge("side", "dev")
	p.merge("side", "main")
	p.publish("main", "dev", "db.t")
	holds("dev", "3")

	touch(dev, "db.t", "4")
	p.merge("main", "dev")
	p.merge("stage", "dev")
	p.merge("dev", "main")
	holds("main", "4")
	require.Zero(t, p.partialMerges("main")+p.partialMerges("dev"))
}

func TestOnlyIsFollowedByTheSourcesUndoOfIt(t *testing.T) {
	s, _, dev := fork(t)
	p := parted{s, t}
	dev.CreateTable("db.t")
	p.publish("dev", "main", "db.t")
	dev.Drop("db.t")
	require.Equal(t, []string{"removed db.t"}, each(p.merge("dev", "main").Changes, summary))
}

func TestOnlyOfWhatWasPickedIsFollowedByTheSourcesUndoToo(t *testing.T) {
	s, _, dev := fork(t)
	p := parted{s, t}
	dev.CreateTable("db.t")
	_, err := s.API.CherryPick(t.Context(), client.CherryPickRequest{Commit: "dev", Branch: "main"})
	require.NoError(t, err)
	p.publish("dev", "main", "db.t")
	dev.Drop("db.t")
	require.Equal(t, []string{"removed db.t"}, each(p.merge("dev", "main").Changes, summary))
}

func TestOnlyRefusesHalfOfASwap(t *testing.T) {
	s, main, dev := fork(t, "db.a", "db.b")
	b := main.Load("db.b")
	dev.Rename("db.a", "db.tmp")
	dev.Rename("db.b", "db.a")
	dev.Rename("db.tmp", "db.b")
	_, err := s.API.Merge(t.Context(), only("dev", "main", "db.a"))
	refused(t, err, "invalid", "add --only db.b")
	merge(t, s, only("dev", "main", "db.a", "db.b"))
	require.Equal(t, b, main.Load("db.a"))
}

func TestUndoingOnlyIsLikeUndoingAMerge(t *testing.T) {
	s, _ := start(t)
	p := parted{s, t}
	s.Rows("main", "db.t").Create("id long").Append(`{"id":1}`)
	s.Branch("dev", "main")
	s.Rows("dev", "db.t").Append(`{"id":2}`)
	p.publish("dev", "main", "db.t")
	s.Branch("later", "main")
	revertHead := func() {
		_, err := s.API.Revert(t.Context(), client.RevertRequest{Commit: "main", Branch: "main"})
		require.NoError(t, err)
	}
	revertHead()
	p.stops("main", "dev")
	p.merge("main", "later")
	p.has("later", 1)
	require.Regexp(t, "db.t was merged on its own earlier, and main has undone that", p.publish("dev", "main", "db.t").Notes)
	p.has("main", 1)

	revertHead()
	p.merge("main", "dev")
	p.has("dev", 1, 2)
}

func TestOnlyAndTakes(t *testing.T) {
	p := part(t)
	request := only("main", "dev", "db.t")
	request.MergeOptions = taking("db.t", client.Target)
	merge(t, p.Server, request)

	// The take stays behind with its table, and still holds when that follows.
	touch(p.REST("dev"), "db.other", "dev")
	require.Len(t, p.publish("dev", "main", "db.other").Changes, 1)
	p.stops("dev", "main")

	request.Source, request.Target = "dev", "main"
	merge(t, p.Server, request)
	p.settled()
	p.has("main", 1, 2)
	p.has("dev", 3)
}

func TestCherryPickOfARange(t *testing.T) {
	s, _, _ := fork(t, "db.t")
	from := insert(t, s, "dev", "db.t", 1)
	insert(t, s, "dev", "db.t", 2)
	to := insert(t, s, "dev", "db.t", 3)
	insert(t, s, "dev", "db.t", 4)
	result, err := s.API.CherryPick(t.Context(), client.CherryPickRequest{Commit: "dev~3..dev~1", Branch: "main"})
	require.NoError(t, err)
	require.Equal(t, "Cherry-pick "+from[:12]+".."+to[:12], result.Commit.Message)
	require.Equal(t, from+".."+to, result.Commit.Meta["tarn.cherry-picks"])
	s.Rows("main", "db.t").Has(2, 3)

	_, err = s.API.CherryPick(t.Context(), client.CherryPickRequest{Commit: "dev..dev~1", Branch: "main"})
	refused(t, err, "invalid", "the first must be an ancestor")
}

func TestATableMergesAgainstSeveralBasesUnlessItWasRenamed(t *testing.T) {
	s, _, dev := fork(t, "db.t")
	p := parted{s, t}
	crossMerge := func() {
		main := s.Head("main").ID
		p.merge("dev", "main")
		p.merge(main, "dev")
	}
	insert(t, s, "main", "db.t", 1)
	insert(t, s, "dev", "db.t", 2)
	crossMerge()
	insert(t, s, "dev", "db.t", 3)
	p.merge("dev", "main")
	p.has("main", 1, 2, 3)

	insert(t, s, "main", "db.t", 4)
	dev.Rename("db.t", "db.u")
	crossMerge()
	dev.Update("db.u", stack.SetProperties("a", "b")).OK()
	_, err := s.API.Merge(t.Context(), devIntoMain(client.MergeOptions{}))
	refused(t, err, "conflict", "their merge bases disagree")
}

func TestADiffSinceTheBaseLeavesOutWhatOnlyPublished(t *testing.T) {
	s, main, dev := fork(t, "db.a", "db.done", "db.crossed", "db.z")
	p := parted{s, t}
	rows := s.Rows("dev", "db.t").Create("id long").Append(`{"id":1}`)
	dev.CreateTable("db.undone")
	for _, name := range []string{"db.a", "db.done", "db.crossed", "db.z"} {
		touch(dev, name, "1")
	}
	main.Update("db.crossed", stack.SetProperties("own", "1")).OK()
	earlier, published := s.Head("main").ID, s.Head("dev").ID
	p.publish("dev", "main", "db.t", "db.done", "db.undone", "db.crossed")
	p.publish(earlier, "dev", "db.crossed")
	rows.Append(`{"id":2}`)
	dev.Drop("db.undone")
	touch(dev, "db.crossed", "2")

	var left []client.Difference
	for token := ""; token != "" || left == nil; {
		var page client.DiffPage
		s.Do(http.MethodGet, root+"/diff?from=main&to=dev&merge_base=true&limit=1&page_token="+token, nil).OK().Into(&page)
		left, token = append(left, page.Differences...), page.NextPageToken
	}
	require.Equal(t, []string{"changed db.a", "changed db.crossed", "changed db.t", "removed db.undone", "changed db.z"},
		each(left, func(d client.Difference) string { return summary(d.Change) }))
	require.Contains(t, left[1].Problem, "merge bases disagree")
	require.Equal(t, []any{published, client.RowCounts{Added: 1}}, []any{left[2].Base, *left[2].Data.Rows})

	query := client.RowDiffQuery{From: "main", To: "dev", MergeBase: true, Table: "db.t"}
	diff, err := s.API.DiffRows(t.Context(), query)
	require.NoError(t, err)
	require.Equal(t, []any{published, client.RowCounts{Added: 1}}, []any{diff.From, diff.RowCounts})
	query.Table = "db.undone"
	diff, err = s.API.DiffRows(t.Context(), query)
	require.NoError(t, err)
	require.Equal(t, published, diff.From)
	query.Table = "db.crossed"
	_, err = s.API.DiffRows(t.Context(), query)
	refused(t, err, "invalid", "has no merge base to start from")
}
