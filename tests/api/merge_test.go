package api

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func devIntoMain(options client.MergeOptions) client.MergeRequest {
	return client.MergeRequest{Source: "dev", Target: "main", MergeOptions: options}
}

func merge(t *testing.T, s *stack.Server, request client.MergeRequest) client.Result {
	t.Helper()
	result, err := s.API.Merge(t.Context(), request)
	require.NoError(t, err)
	return result
}

func TestMergeOfDifferentTables(t *testing.T) {
	s, main, dev := fork(t, "db.changed", "db.dropped", "db.old", "db.theirs")
	touch(dev, "db.changed", "dev")
	dev.Drop("db.dropped")
	dev.Rename("db.old", "db.renamed")
	dev.CreateNamespace("new")
	dev.CreateView("new.v", "SELECT 1")
	touch(main, "db.theirs", "main")
	before, theirs, files := s.Head("main").ID, main.Load("db.theirs"), s.Files()

	dry := merge(t, s, devIntoMain(client.MergeOptions{DryRun: true}))
	require.Nil(t, dry.Commit)
	require.Equal(t, before, s.Head("main").ID)
	require.Equal(t, []string{"changed db.changed", "removed db.dropped", "renamed db.renamed", "added new", "added new.v"}, each(dry.Changes, summary))

	note := client.Note{Message: "Publish", Meta: map[string]string{"run": "7"}}
	result := merge(t, s, devIntoMain(client.MergeOptions{Note: note, ExpectedHead: before}))
	require.Equal(t, dry.Changes, result.Changes)
	require.Equal(t, client.Commit{
		ID: s.Head("main").ID, Parents: []string{before, s.Head("dev").ID}, Author: stack.Author, Time: s.Head("main").Time, Message: "Publish", Meta: note.Meta,
	}, *result.Commit)
	require.Equal(t, []string{"db.changed", "db.renamed", "db.theirs", "new.v"}, tableNames(t, s, "main", ""))
	require.Equal(t, dev.Load("db.changed"), main.Load("db.changed"))
	require.Equal(t, theirs, main.Load("db.theirs"))
	require.Equal(t, files, s.Files())

	again := merge(t, s, devIntoMain(client.MergeOptions{}))
	require.Nil(t, again.Commit)
	require.Empty(t, again.Changes)
	require.NotEmpty(t, again.Notes)
}

func TestSquash(t *testing.T) {
	s, main, dev := fork(t, "db.t")
	dev.CreateTable("db.new")
	before := s.Head("main").ID
	request := client.MergeRequest{Source: "dev", Target: "main", Squash: true}
	require.Equal(t, []string{before}, merge(t, s, request).Commit.Parents)

	main.Drop("db.new")
	touch(dev, "db.t", "dev")
	require.Equal(t, []string{"changed db.t"}, each(merge(t, s, request).Changes, summary), "what was squashed arrives only once")
}

func TestExpectedHead(t *testing.T) {
	s, main, dev := fork(t, "db.a", "db.b")
	audited := s.Head("main").ID
	touch(dev, "db.a", "dev")
	touch(main, "db.b", "main")
	moved := s.Head("main").ID
	_, err := s.API.Merge(t.Context(), devIntoMain(client.MergeOptions{ExpectedHead: audited}))
	require.True(t, client.IsConflict(err), err)
	require.Equal(t, moved, s.Head("main").ID)
	require.NotNil(t, merge(t, s, devIntoMain(client.MergeOptions{ExpectedHead: moved[:10]})).Commit)
}

func TestConflictsAreAllListedAndTakeSettlesThem(t *testing.T) {
	s, main, dev := fork(t, "db.dropped_on_dev", "db.dropped_on_main", "db.fine")
	for _, namespace := range []string{"gone_on_dev", "gone_on_main"} {
		main.CreateNamespace(namespace)
	}
	merge(t, s, client.MergeRequest{Source: "main", Target: "dev"})
	touch(dev, "db.fine", "dev")
	dev.Drop("db.dropped_on_dev")
	touch(main, "db.dropped_on_dev", "main")
	main.Drop("db.dropped_on_main")
	touch(dev, "db.dropped_on_main", "dev")
	twins := map[client.Side]stack.Table{client.Source: dev.CreateTable("db.twin"), client.Target: main.CreateTable("db.TWIN")}
	dev.Do(http.MethodDelete, "/namespaces/gone_on_dev", nil).OK()
	main.CreateTable("gone_on_dev.t")
	main.Do(http.MethodDelete, "/namespaces/gone_on_main", nil).OK()
	dev.CreateTable("gone_on_main.t")
	before := s.Head("main").ID

	conflicting := []string{"db.dropped_on_dev", "db.dropped_on_main", "db.twin", "gone_on_dev", "gone_on_main.t"}
	conflicts := func(options client.MergeOptions) []string {
		_, err := s.API.Merge(t.Context(), devIntoMain(options))
		require.Equal(t, before, s.Head("main").ID)
		return each(refused(t, err, "conflict", "nothing was changed").Conflicts, func(conflict client.Conflict) string {
			require.NotEmpty(t, conflict.Reason)
			require.Contains(t, conflict.Hint, "--take "+conflict.Name)
			return conflict.Name
		})
	}
	require.Equal(t, conflicting, conflicts(client.MergeOptions{}))
	require.Equal(t, conflicting, conflicts(client.MergeOptions{DryRun: true}))
	require.Equal(t, conflicting[3:], conflicts(client.MergeOptions{Take: map[string]client.Side{"db": client.Target}}))

	for side, want := range map[client.Side][]string{
		client.Source: {"db.dropped_on_main", "db.fine", "db.twin", "gone_on_dev.t", "gone_on_main.t"},
		client.Target: {"db.dropped_on_dev", "db.fine", "db.TWIN", "gone_on_dev.t"},
	} {
		take := map[string]client.Side{}
		for _, name := range conflicting {
			take[name] = side
		}
		take["gone_on_dev"] = client.Target // the source's side would drop a table that it never saw
		branch := string(side)
		s.Branch(branch, "main")
		merge(t, s, client.MergeRequest{Source: "dev", Target: branch, MergeOptions: client.MergeOptions{Take: take}})
		require.Equal(t, want, tableNames(t, s, branch, ""))
		require.Equal(t, twins[side].Metadata.UUID, s.REST(branch).Load("db.twin").Metadata.UUID)
		require.Equal(t, dev.Load("db.fine"), s.REST(branch).Load("db.fine"))
	}
}

func TestMergeOfASwap(t *testing.T) {
	s, main, dev := fork(t, "db.a", "db.b")
	a, b := main.Load("db.a"), main.Load("db.b")
	dev.Rename("db.a", "db.tmp")
	dev.Rename("db.b", "db.a")
	dev.Rename("db.tmp", "db.b")
	merge(t, s, devIntoMain(client.MergeOptions{}))
	require.Equal(t, b, main.Load("db.a"))
	require.Equal(t, a, main.Load("db.b"))
}
