package api

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// insert appends one row in a real file, and returns the commit's id.
func insert(t *testing.T, s *stack.Server, branch, name string, id int) string {
	t.Helper()
	table, err := s.IcebergGo(branch).LoadTable(t.Context(), strings.Split(name, "."))
	require.NoError(t, err)
	stack.AppendRows(t, table, fmt.Sprintf(`[{"id": %d}]`, id))
	return s.Head(branch).ID
}

// idsIn reads a table on main.
func idsIn(t *testing.T, s *stack.Server, name string) (ids []int) {
	t.Helper()
	for _, row := range rowsOf(t, s, name, 100) {
		id, err := strconv.Atoi(row)
		require.NoError(t, err)
		ids = append(ids, id)
	}
	slices.Sort(ids)
	return ids
}

// swapIn replaces a table as dbt does.
func swapIn(t *testing.T, s *stack.Server, name string, id int) {
	main := s.REST("main")
	main.CreateTable(name + "__dbt_tmp")
	insert(t, s, "main", name+"__dbt_tmp", id)
	main.Rename(name, name+"__dbt_backup")
	main.Rename(name+"__dbt_tmp", name)
	main.Drop(name + "__dbt_backup")
}

func revert(t *testing.T, s *stack.Server, commit string) client.Result {
	t.Helper()
	result, err := s.API.Revert(t.Context(), client.RevertRequest{Commit: commit, Branch: "main"})
	require.NoError(t, err)
	return result
}

// revertConflict returns the one conflict of a revert that must change nothing.
func revertConflict(t *testing.T, s *stack.Server, commit string) client.Conflict {
	t.Helper()
	before := s.Head("main").ID
	_, err := s.API.Revert(t.Context(), client.RevertRequest{Commit: commit, Branch: "main"})
	conflicts := refused(t, err, "conflict", "nothing was changed").Conflicts
	require.Equal(t, before, s.Head("main").ID)
	require.Len(t, conflicts, 1)
	return conflicts[0]
}

func followHint(t *testing.T, s *stack.Server, conflict client.Conflict) {
	t.Helper()
	command := regexp.MustCompile("`tarn restore (\\S+) --from (\\w+) --on main`").FindStringSubmatch(conflict.Hint)
	require.NotNil(t, command, conflict.Hint)
	restore(t, s, command[1], command[2])
}

func TestRevertKeepsLaterAppendsAndCanBeReverted(t *testing.T) {
	s, main := start(t, "db.t")
	insert(t, s, "main", "db.t", 1)
	bad := insert(t, s, "main", "db.t", 2)
	head := insert(t, s, "main", "db.t", 3)
	lineage, files := main.Load("db.t").Lineage(), s.Files()

	dry, err := s.API.Revert(t.Context(), client.RevertRequest{Commit: bad, Branch: "main", MergeOptions: client.MergeOptions{DryRun: true}})
	require.NoError(t, err)
	require.Nil(t, dry.Commit)
	require.Equal(t, files, s.Files())

	result := revert(t, s, bad)
	require.Equal(t, dry.Changes, result.Changes)
	require.Equal(t, []string{head}, result.Commit.Parents)
	require.Equal(t, bad, result.Commit.Meta["tarn.reverts"])
	require.Equal(t, []int{1, 3}, idsIn(t, s, "db.t"))
	require.Equal(t, lineage, main.Load("db.t").Lineage()[1:])

	again := revert(t, s, bad)
	require.Nil(t, again.Commit)
	require.Contains(t, again.Notes, "Nothing is left to undo on main.")

	revert(t, s, result.Commit.ID)
	require.Equal(t, []int{1, 2, 3}, idsIn(t, s, "db.t"))
}

func TestRevertOfARange(t *testing.T) {
	s, main := start(t, "db.t")
	from := insert(t, s, "main", "db.t", 1)
	insert(t, s, "main", "db.t", 2)
	main.CreateTable("db.new")
	to := insert(t, s, "main", "db.t", 3)
	head := insert(t, s, "main", "db.t", 4)
	require.Equal(t, []string{head}, revert(t, s, from+".."+to).Commit.Parents)
	require.Equal(t, []int{1, 4}, idsIn(t, s, "db.t"))
	require.Equal(t, []string{"db.t"}, tableNames(t, s, "main", ""))
}

func TestMergingAgainAfterARevertBringsNothingAndSaysSo(t *testing.T) {
	for _, squash := range []bool{false, true} {
		t.Run(fmt.Sprint("squash=", squash), func(t *testing.T) {
			s, _, dev := fork(t, "db.t")
			insert(t, s, "dev", "db.t", 1)
			dev.CreateTable("db.new")
			insert(t, s, "main", "db.t", 2)
			request := client.MergeRequest{Source: "dev", Target: "main", Squash: squash}
			merged := merge(t, s, request).Commit.ID
			insert(t, s, "main", "db.t", 3)

			undone := revert(t, s, merged)
			require.Equal(t, []string{"removed db.new", "changed db.t"}, each(undone.Changes, summary))
			again := merge(t, s, request)
			require.Nil(t, again.Commit)
			require.Contains(t, strings.Join(again.Notes, "\n"), "tarn revert "+undone.Commit.ID[:8])
			require.Equal(t, []int{2, 3}, idsIn(t, s, "db.t"))

			revert(t, s, undone.Commit.ID)
			require.Equal(t, []int{1, 2, 3}, idsIn(t, s, "db.t"))
			require.Equal(t, []string{"db.new", "db.t"}, tableNames(t, s, "main", ""))
			require.Len(t, merge(t, s, request).Notes, 1, "the merge is no longer undone")
			revert(t, s, "main")
			require.Equal(t, []int{2, 3}, idsIn(t, s, "db.t"))
			require.Contains(t, strings.Join(merge(t, s, request).Notes, "\n"), "tarn revert "+undone.Commit.ID[:8])
			revert(t, s, undone.Commit.ID)
			require.Equal(t, []int{1, 2, 3}, idsIn(t, s, "db.t"))
		})
	}
}

func TestRevertOfACreateADropAndARename(t *testing.T) {
	s, main := start(t, "db.dropped", "db.old")
	insert(t, s, "main", "db.dropped", 1)
	main.CreateTable("db.created")
	main.Drop("db.dropped")
	main.Rename("db.old", "db.renamed")
	insert(t, s, "main", "db.renamed", 2)
	s.Tag("end", "main")

	for commit, want := range map[string]string{"end~3": "removed db.created", "end~2": "added db.dropped", "end~1": "renamed db.old"} {
		require.Equal(t, []string{want}, each(revert(t, s, commit).Changes, summary))
	}
	require.Equal(t, []string{"db.dropped", "db.old"}, tableNames(t, s, "main", ""))
	require.Equal(t, []int{1}, idsIn(t, s, "db.dropped"))
	require.Equal(t, []int{2}, idsIn(t, s, "db.old"))
}

func TestAConflictingRevertPointsToRestoreAndItsPrice(t *testing.T) {
	t.Run("changed again", func(t *testing.T) {
		s, main := start(t, "db.t", "db.other")
		insert(t, s, "main", "db.t", 1)
		touch(main, "db.t", "bad")
		bad := s.Head("main").ID
		appended := insert(t, s, "main", "db.t", 2)
		unrelated := insert(t, s, "main", "db.other", 3)
		touch(main, "db.t", "worse")

		conflict := revertConflict(t, s, bad)
		require.Equal(t, "db.t", conflict.Name)
		require.Regexp(t, "sets aside 2 later changes .*"+s.Head("main").ID[:8]+".*"+appended[:8], conflict.Hint)
		require.NotContains(t, conflict.Hint, unrelated[:8])
		followHint(t, s, conflict)
		require.Equal(t, []int{1}, idsIn(t, s, "db.t"))
		require.NotContains(t, main.Load("db.t").Metadata.Properties, "touched")
		require.Equal(t, []int{3}, idsIn(t, s, "db.other"))
	})
	t.Run("name reused", func(t *testing.T) {
		s, main := start(t, "db.t")
		insert(t, s, "main", "db.t", 1)
		main.Drop("db.t")
		main.CreateTable("db.t")
		insert(t, s, "main", "db.t", 2)
		conflict := revertConflict(t, s, "main~2")
		require.Contains(t, conflict.Hint, "sets aside 2 later changes")
		followHint(t, s, conflict)
		require.Equal(t, []int{1}, idsIn(t, s, "db.t"))
	})
	t.Run("swapped, then changed", func(t *testing.T) {
		s, _ := start(t, "db.t")
		before := insert(t, s, "main", "db.t", 1)
		swapIn(t, s, "db.t", 2)
		insert(t, s, "main", "db.t", 3)
		conflict := revertConflict(t, s, before+"..main~1")
		require.Contains(t, conflict.Hint, "sets aside 1 later change")
		followHint(t, s, conflict)
		require.Equal(t, []int{1}, idsIn(t, s, "db.t"))
	})
	t.Run("created, then changed", func(t *testing.T) {
		s, main := start(t, "db.it's $(new)")
		touch(main, "db.it's $(new)", "later")
		conflict := revertConflict(t, s, "main~1")
		require.Regexp(t, `^--take 'db.*it'\\''s \$\(new\).*'=source drops it`, conflict.Hint)
		take := client.MergeOptions{Take: map[string]client.Side{conflict.Name: client.Source}}
		_, err := s.API.Revert(t.Context(), client.RevertRequest{Commit: "main~1", Branch: "main", MergeOptions: take})
		require.NoError(t, err)
		require.Empty(t, tableNames(t, s, "main", ""))
	})
	t.Run("a namespace's property", func(t *testing.T) {
		s, main := start(t)
		setOnNamespace(main, "owner", "ann")
		setOnNamespace(main, "owner", "bob")
		require.Regexp(t, "^--take db=source .* sets aside 1 later change", revertConflict(t, s, "main~1").Hint)
	})
}

func TestCherryPick(t *testing.T) {
	s, main, dev := fork(t, "db.t")
	insert(t, s, "dev", "db.t", 1)
	picked := insert(t, s, "dev", "db.t", 2)
	dev.CreateTable("db.new")
	head := insert(t, s, "main", "db.t", 3)
	pick := func(commit string, options client.MergeOptions) (client.Result, error) {
		return s.API.CherryPick(t.Context(), client.CherryPickRequest{Commit: commit, Branch: "main", MergeOptions: options})
	}
	_, err := pick(picked, client.MergeOptions{Strict: true})
	refused(t, err, "conflict", "strict")

	result, err := pick(picked, client.MergeOptions{})
	require.NoError(t, err)
	require.Equal(t, []string{head}, result.Commit.Parents)
	require.Equal(t, s.Head(picked).Message, result.Commit.Message)
	require.Equal(t, picked, result.Commit.Meta["tarn.cherry-picks"])
	require.Equal(t, []int{2, 3}, idsIn(t, s, "db.t"))
	require.Equal(t, []string{"db.t"}, tableNames(t, s, "main", ""))

	result, err = pick(picked, client.MergeOptions{})
	require.NoError(t, err)
	require.Nil(t, result.Commit)

	_, err = pick("dev", client.MergeOptions{})
	require.NoError(t, err)
	insert(t, s, "dev", "db.new", 4)
	merge(t, s, devIntoMain(client.MergeOptions{}))
	require.Equal(t, []int{1, 2, 3}, idsIn(t, s, "db.t"))
	require.Equal(t, dev.Load("db.new"), main.Load("db.new"))
}

func TestUndoRefusesBadInput(t *testing.T) {
	s, _, dev := fork(t, "db.t")
	touch(dev, "db.t", "dev")
	s.Tag("v1", "main")
	before := s.Head("main").ID
	const invalid, missing, conflict = http.StatusBadRequest, http.StatusNotFound, http.StatusConflict
	types := map[int]string{invalid: "invalid", missing: "not_found", conflict: "conflict"}
	for _, c := range []struct {
		route, body string
		status      int
		text        string
	}{
		{"revert", `{"branch": "main"}`, invalid, "commit"},
		{"revert", `{"commit": "main"}`, invalid, "branch"},
		{"revert", `{"commit": "nope", "branch": "main"}`, missing, "nope"},
		{"revert", `{"commit": "dev", "branch": "main"}`, invalid, "not in the history of main"},
		{"revert", `{"commit": "main~2", "branch": "main"}`, invalid, "first commit"},
		{"revert", `{"commit": "main..", "branch": "main"}`, invalid, "FROM..TO"},
		{"revert", `{"commit": "..main", "branch": "main"}`, invalid, "FROM..TO"},
		{"revert", `{"commit": "main~1...main", "branch": "main"}`, invalid, "FROM..TO"},
		{"revert", `{"commit": "main..main~1", "branch": "main"}`, invalid, "ancestor"},
		{"revert", `{"commit": "main..main", "branch": "main"}`, invalid, "ancestor"},
		{"revert", `{"commit": "main", "branch": "v1"}`, invalid, "tag"},
		{"revert", `{"commit": "main", "branch": "main", "take": {"db.nope": "source"}}`, invalid, "db.nope"},
		{"revert", `{"commit": "main", "branch": "main", "expected_head": "dev"}`, conflict, "unexpected head"},
		{"cherry-pick", `{"commit": "main~2", "branch": "main"}`, invalid, "first commit"},
		{"cherry-pick", `{"commit": "main..nope", "branch": "main"}`, missing, "nope"},
		{"cherry-pick", `{"commit": "dev", "branch": "nope"}`, missing, "nope"},
		{"restore", `{"from": "dev", "branch": "main"}`, invalid, "either"},
		{"restore", `{"name": "db", "all": true, "from": "dev", "branch": "main"}`, invalid, "either"},
		{"restore", `{"name": "db.t", "branch": "main"}`, invalid, "from"},
		{"restore", `{"name": "db.t@dev", "from": "dev", "branch": "main"}`, invalid, "@"},
		{"restore", `{"name": "db.t", "from": "main~1", "branch": "main"}`, missing, "there was no table, view or namespace db.t at main~1"},
		{"restore", `{"all": true, "from": "dev", "branch": "main~1"}`, invalid, "branch"},
		{"restore", `{"all": true, "from": "dev", "branch": "main", "expected_head": "dev"}`, conflict, "unexpected head"},
		{"reset", `{"branch": "main"}`, invalid, "to"},
		{"reset", `{"branch": "main", "to": "nope"}`, missing, "nope"},
		{"reset", `{"branch": "v1", "to": "dev"}`, invalid, "tag"},
		{"reset", `{"branch": "main~1", "to": "dev"}`, invalid, "branch"},
		{"reset", `{"branch": "main", "to": "dev", "dry_run": true}`, invalid, "dry_run"},
		{"reset", `{"branch": "main", "to": "dev", "expected_head": "dev"}`, conflict, "unexpected head"},
	} {
		t.Log(c.route, c.body)
		s.Do(http.MethodPost, root+"/"+c.route, c.body).Fails(c.status, types[c.status], c.text)
	}
	require.Equal(t, before, s.Head("main").ID)
}
