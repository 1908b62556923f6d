package api

import (
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
	"github.com/tarn-catalog/tarn/versioning"
)

const setAside = "set aside changes to it"

// parted is a catalog whose table db.t has the rows 1 and 2 on main, and 3 alone on dev.
type parted struct {
	*stack.Server
	t *testing.T
}

func part(t *testing.T) parted {
	s, _ := start(t, "db.other")
	s.Rows("main", "db.t").Create("id long").Append(`{"id":1}`)
	s.Branch("dev", "main")
	s.Branch("early", "main")
	s.Rows("main", "db.t").Append(`{"id":2}`).Delete(1).Append(`{"id":1}`)
	s.Rows("dev", "db.t").Delete(1).Append(`{"id":3}`)
	return parted{s, t}
}

func taking(name string, side client.Side) client.MergeOptions {
	return client.MergeOptions{Take: map[string]client.Side{name: side}}
}

func (p parted) merge(source, target string) client.Result {
	p.t.Helper()
	return merge(p.t, p.Server, client.MergeRequest{Source: source, Target: target})
}

func (p parted) take(source, target, name string, side client.Side) client.Result {
	p.t.Helper()
	return merge(p.t, p.Server, client.MergeRequest{Source: source, Target: target, MergeOptions: taking(name, side)})
}

// stops requires the dry run and the merge to conflict over what was set aside.
func (p parted) stops(source, target string) {
	p.t.Helper()
	for _, dry := range []bool{true, false} {
		request := client.MergeRequest{Source: source, Target: target, MergeOptions: client.MergeOptions{DryRun: dry}}
		_, err := p.API.Merge(p.t.Context(), request)
		refused(p.t, err, "conflict", setAside)
	}
}

func (p parted) has(branch string, ids ...any) {
	p.t.Helper()
	p.Rows(branch, "db.t").Has(ids...)
}

// settled merges to and fro, with other work on both sides.
func (p parted) settled() {
	p.t.Helper()
	for i := range 2 {
		insert(p.t, p.Server, "main", "db.other", i)
		p.merge("main", "dev")
		insert(p.t, p.Server, "dev", "db.other", 10+i)
		p.merge("dev", "main")
	}
}

func TestMergingBackAfterATakeIsAConflictUntilItIsSettled(t *testing.T) {
	for name, request := range map[string]client.MergeRequest{
		"table":     {MergeOptions: taking("db.t", client.Target)},
		"namespace": {MergeOptions: taking("db", client.Target)},
		"squash":    {MergeOptions: taking("db.t", client.Target), Squash: true},
	} {
		for side, want := range map[client.Side][]any{client.Target: {1, 2}, client.Source: {3}} {
			t.Run(name+" then "+string(side), func(t *testing.T) {
				p, request := part(t), request
				request.Source, request.Target = "main", "dev"
				merge(t, p.Server, request)
				p.stops("dev", "main")
				p.has("main", 1, 2)

				p.take("dev", "main", "db.t", side)
				p.settled()
				p.has("main", want...)
				p.has("dev", 3)
			})
		}
	}
}

func TestATakeSaysWhatItDiscards(t *testing.T) {
	p := part(t)
	touch(p.REST("main"), "db.t", "main")
	lost := p.Head("main").ID[:12]
	for _, dry := range []bool{true, false} {
		request := devIntoMain(taking("db.t", client.Source))
		request.DryRun = dry
		result := merge(t, p.Server, request)
		require.Len(t, result.Discarded, 1)
		require.EqualValues(t, 2, result.Discarded[0].Data.Removed.Rows)
		require.Regexp(t, "db.t: on main, the take discards the version of main, with 2 rows in 2 data files; "+
			"its .*property touched.* at "+lost, result.Notes)
	}
	p.Rows("early", "db.t").Append(`{"id":4}`)
	require.Regexp(t, "the version of early, with 2 rows", p.take("early", "dev", "db.t", client.Target).Notes)
}

func TestATakeDoesNotReachABranchThroughAThird(t *testing.T) {
	p := part(t)
	p.take("main", "dev", "db.t", client.Target)
	p.merge("dev", "early") // which never had main's rows
	p.has("early", 3)
	p.Rows("early", "db.t").Append(`{"id":4}`)
	p.stops("early", "main")

	p.Branch("reader", "main")
	p.take("early", "main", "db.t", client.Target)
	p.Rows("main", "db.t").Append(`{"id":5}`)
	p.merge("main", "reader")
	p.has("reader", 1, 2, 5)
}

func TestTakingTheSourceDiscardsOnOneBranchAlone(t *testing.T) {
	p := part(t)
	p.Branch("child", "dev")
	p.Branch("picker", "early")
	appended := insert(t, p.Server, "dev", "db.t", 4)
	_, err := p.API.CherryPick(t.Context(), client.CherryPickRequest{Commit: appended, Branch: "picker"})
	require.NoError(t, err)

	p.take("main", "dev", "db.t", client.Source)
	p.stops("dev", "child")
	p.stops("dev", "picker")
	_, err = p.API.CherryPick(t.Context(), client.CherryPickRequest{Commit: "dev", Branch: "child"})
	refused(t, err, "conflict", setAside)

	p.Rows("dev", "db.t").Append(`{"id":5}`)
	p.settled()
	p.has("main", 1, 2, 5)
}

func TestWorkThatCameBackIsNoConflict(t *testing.T) {
	for name, regain := range map[string]func(parted){
		"take": func(p parted) {
			p.Rows("main", "db.t").Append(`{"id":4}`).Delete(4)
			p.take("main", "dev", "db.t", client.Source)
		},
		"restore": func(p parted) {
			_, err := p.API.Restore(p.t.Context(), client.RestoreRequest{Name: "db.t", From: "main", Branch: "dev"})
			require.NoError(p.t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := part(t)
			p.take("main", "dev", "db.t", client.Target)
			regain(p)
			p.Rows("dev", "db.t").Append(`{"id":5}`)
			p.merge("dev", "main")
			p.has("main", 1, 2, 5)
		})
	}
}

func TestKeepingAnUnchangedTableLeavesTheOtherBranchAsItIs(t *testing.T) {
	p := part(t)
	p.take("main", "early", "db.t", client.Target)
	require.Regexp(t, "db.t stays as it is on main", p.merge("early", "main").Notes)
	p.has("main", 1, 2)
}

func TestTakesInCherryPicksAndReverts(t *testing.T) {
	p := part(t)
	p.Branch("picked", "main")
	pick := client.CherryPickRequest{Commit: "dev", Branch: "picked", MergeOptions: taking("db.t", client.Source)}
	result, err := p.API.CherryPick(t.Context(), pick)
	require.NoError(t, err)
	require.Len(t, result.Discarded, 1)
	p.stops("picked", "main")

	p.Branch("reverted", "main")
	undo := client.RevertRequest{Commit: "main~2", Branch: "reverted", MergeOptions: taking("db.t", client.Source)}
	result, err = p.API.Revert(t.Context(), undo)
	require.NoError(t, err)
	require.Len(t, result.Discarded, 1)
	p.stops("reverted", "main")
	p.has("main", 1, 2)
}

func TestUndoingAMergeDoesNotReachTheBranchThatWasMerged(t *testing.T) {
	for name, undo := range map[string]func(parted, string) (client.Result, error){
		"revert": func(p parted, branch string) (client.Result, error) {
			return p.API.Revert(p.t.Context(), client.RevertRequest{Commit: branch, Branch: branch})
		},
		"restore": func(p parted, branch string) (client.Result, error) {
			return p.API.Restore(p.t.Context(), client.RestoreRequest{Name: "db.t", From: branch + "~1", Branch: branch})
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := part(t)
			p.merge("main", "early")
			p.Branch("fix", "early")
			_, err := undo(p, "fix")
			require.NoError(t, err)
			p.stops("fix", "main")

			p.merge("fix", "early") // whose own merge it was
			p.has("early", 1)
			p.stops("early", "main")

			_, err = p.API.Revert(t.Context(), client.RevertRequest{Commit: "fix", Branch: "fix"})
			require.NoError(t, err)
			p.Rows("fix", "db.t").Append(`{"id":4}`)
			p.merge("fix", "main")
			p.has("main", 1, 2, 4)
		})
	}
}

func TestTakesOfOtherEntriesAreNotMergedBack(t *testing.T) {
	type edit func(rest *stack.REST, branch string)
	view := func(rest *stack.REST, branch string) { replaceView(rest, "db.v", "SELECT '"+branch+"'") }
	property := func(rest *stack.REST, branch string) { setOnNamespace(rest, "owner", branch) }
	create := func(rest *stack.REST, _ string) { rest.CreateTable("db.new") }
	change := func(rest *stack.REST, branch string) { touch(rest, "db.t", branch) }
	drop := func(rest *stack.REST, _ string) { rest.Drop("db.t") }
	rename := func(rest *stack.REST, branch string) { rest.Rename("db.t", "db."+branch) }
	dropView := func(rest *stack.REST, _ string) { rest.Do(http.MethodDelete, stack.ViewPath("db.v"), nil).OK() }
	for name, edits := range map[string][2]edit{
		"view": {view, view}, "dropped view": {view, dropView}, "property": {property, property}, "create": {create, create},
		"drop": {change, drop}, "change": {drop, change}, "rename": {rename, rename},
	} {
		for _, side := range []client.Side{client.Target, client.Source} {
			t.Run(name+" "+string(side), func(t *testing.T) {
				s, main := start(t, "db.t", "db.other")
				main.CreateView("db.v", "SELECT 1")
				s.Branch("dev", "main")
				edits[0](main, "main")
				edits[1](s.REST("dev"), "dev")
				s.Branch("child", "dev")
				p, holder := parted{s, t}, map[client.Side]string{client.Target: "main", client.Source: "child"}[side]
				require.NotEmpty(t, p.take("main", "dev", "db", side).Discarded)

				_, err := s.API.Merge(t.Context(), client.MergeRequest{Source: "dev", Target: holder})
				require.True(t, client.IsConflict(err), err)
				require.Empty(t, p.take("dev", holder, "db", client.Target).Changes)
				p.settled()
			})
		}
	}
}

// The first release stored a take as a merge commit like any other.
func TestATakeWithoutARecordIsFound(t *testing.T) {
	for _, side := range []client.Side{client.Target, client.Source} {
		t.Run(string(side), func(t *testing.T) {
			p := part(t)
			p.Branch("child", "dev")
			main, err := versioning.ParseRevision("main")
			require.NoError(t, err)
			dev, err := versioning.ParseRevision("dev")
			require.NoError(t, err)
			source, err := p.Store.Resolve(t.Context(), main)
			require.NoError(t, err)
			state, err := p.Store.State(t.Context(), source.Commit)
			require.NoError(t, err)
			_, err = p.Store.Transact(t.Context(), dev, func(ctx context.Context, txn *versioning.Txn) error {
				txn.Merges(source.Commit)
				for change, err := range versioning.Diff(ctx, txn.State(), state) {
					require.NoError(t, err)
					if side == client.Source {
						txn.Put(change.Key, change.To)
					}
				}
				return nil
			})
			require.NoError(t, err)

			p.merge("dev", "early")
			if side == client.Source {
				p.stops("dev", "child")
			} else {
				p.stops("dev", "main")
				p.stops("early", "main")
				p.take("dev", "main", "db.t", client.Target)
			}
			p.settled()
			p.has("main", 1, 2)
		})
	}
}
