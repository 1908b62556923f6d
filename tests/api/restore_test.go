package api

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// restore restores on main: everything, if name is empty.
func restore(t *testing.T, s *stack.Server, name, from string) client.Result {
	t.Helper()
	result, err := s.API.Restore(t.Context(), client.RestoreRequest{Name: name, All: name == "", From: from, Branch: "main"})
	require.NoError(t, err)
	return result
}

func TestRestoreOfATableKeepsItsSnapshotsAndCanBeReverted(t *testing.T) {
	s, main := start(t, "db.t", "db.other")
	good := insert(t, s, "main", "db.t", 1)
	insert(t, s, "main", "db.t", 2)
	head := insert(t, s, "main", "db.other", 3)
	lineage := main.Load("db.t").Lineage()

	dry, err := s.API.Restore(t.Context(), client.RestoreRequest{Name: "db.t", From: good, Branch: "main", DryRun: true})
	require.NoError(t, err)
	require.Nil(t, dry.Commit)
	result := restore(t, s, "DB.T", good)
	require.Equal(t, dry.Changes, result.Changes)
	require.Equal(t, []string{head}, result.Commit.Parents)
	require.Equal(t, good, result.Commit.Meta["tarn.restores"])
	require.Equal(t, []int{1}, idsIn(t, s, "db.t"))
	require.Equal(t, []int{3}, idsIn(t, s, "db.other"))
	require.Equal(t, lineage, main.Load("db.t").Lineage()[1:])
	require.Nil(t, restore(t, s, "db.t", good).Commit)

	insert(t, s, "main", "db.t", 4)
	revert(t, s, result.Commit.ID)
	require.Equal(t, []int{1, 2, 4}, idsIn(t, s, "db.t"))
}

func TestRestoreFindsATable(t *testing.T) {
	renamed := func(t *testing.T, s *stack.Server, main *stack.REST) {
		main.Rename("db.t", "db.u")
		insert(t, s, "main", "db.u", 2)
	}
	for title, c := range map[string]struct {
		name   string
		damage func(*testing.T, *stack.Server, *stack.REST)
	}{
		"dropped with its namespace": {"db.t", func(_ *testing.T, _ *stack.Server, main *stack.REST) {
			main.Drop("db.t")
			main.Do(http.MethodDelete, "/namespaces/db", nil).OK()
		}},
		"by its old name": {"db.t", renamed},
		"by its new name": {"db.u", renamed},
		"swapped":         {"db.t", func(t *testing.T, s *stack.Server, _ *stack.REST) { swapIn(t, s, "db.t", 2) }},
		"replaced by a view": {"db.t", func(_ *testing.T, _ *stack.Server, main *stack.REST) {
			main.Drop("db.t")
			main.CreateView("db.t", "SELECT 2")
		}},
	} {
		t.Run(title, func(t *testing.T) {
			s, main := start(t, "db.t")
			good := insert(t, s, "main", "db.t", 1)
			c.damage(t, s, main)
			restore(t, s, c.name, good)
			require.Equal(t, []string{c.name}, tableNames(t, s, "main", ""))
			require.Equal(t, []int{1}, idsIn(t, s, c.name))
		})
	}
}

func TestRestoreOfAView(t *testing.T) {
	s, main := start(t)
	main.CreateView("db.v", "SELECT 1")
	replaceView(main, "db.v", "SELECT 2")
	restore(t, s, "db.v", "main~1")
	require.Equal(t, "SELECT 1", sqlOf(main, "db.v"))
	main.Do(http.MethodDelete, stack.ViewPath("db.v"), nil).OK()
	restore(t, s, "db.v", "main~2")
	require.Equal(t, "SELECT 2", sqlOf(main, "db.v"))
}

func TestRestoreOfANamespaceAndOfEverything(t *testing.T) {
	s, main := start(t, "db.changed", "db.left", "db.a", "db.b")
	for _, namespace := range []string{"db.sub", "db.gone", "out", "far"} {
		main.CreateNamespace(namespace)
	}
	for _, name := range []string{"db.sub.t", "db.gone.t", "out.came", "out.displaced", "out.t", "far.t"} {
		main.CreateTable(name)
	}
	insert(t, s, "main", "db.changed", 1)
	s.Tag("good", "main")

	insert(t, s, "main", "db.changed", 2)
	insert(t, s, "main", "out.t", 3)
	setOnNamespace(main, "owner", "mallory")
	touch(main, "db.sub.t", "later")
	main.Drop("db.gone.t")
	main.CreateNamespace("db.new")
	main.CreateNamespace("db.new.deep")
	main.CreateTable("db.new.deep.t")
	for _, move := range [][2]string{
		{"db.left", "out.left"}, {"out.came", "db.new.came"}, {"out.displaced", "db.displaced"}, {"far.t", "db.left"},
		{"db.a", "db.tmp"}, {"db.b", "db.a"}, {"db.tmp", "db.b"},
	} {
		main.Rename(move[0], move[1])
	}
	newcomer := main.CreateTable("out.displaced")
	for _, namespace := range []string{"db.gone", "far"} {
		main.Do(http.MethodDelete, stack.NamespacePath(namespace), nil).OK()
	}
	s.Tag("bad", "main")
	requireAsAt := func(tag, namespace string) {
		t.Helper()
		names := tableNames(t, s, tag, namespace)
		require.Equal(t, names, tableNames(t, s, "main", namespace))
		for _, name := range names {
			want, got := s.REST(tag).Load(name).Metadata, main.Load(name).Metadata
			require.Equal(t, want.UUID, got.UUID, name)
			require.Equal(t, want.Properties, got.Properties, name)
		}
	}

	restore(t, s, "db.sub", "good")
	requireAsAt("good", "db.sub")
	require.Equal(t, []int{1, 2}, idsIn(t, s, "db.changed"))

	restore(t, s, "db", "good")
	requireAsAt("good", "db")
	require.Equal(t, []int{1}, idsIn(t, s, "db.changed"))
	require.NotContains(t, namespaceProperties(main), "owner")
	main.Do(http.MethodGet, stack.NamespacePath("db.new"), nil).Fails(http.StatusNotFound, "NoSuchNamespaceException", "db.new")
	require.Equal(t, []string{"out.came", "out.displaced", "out.t"}, tableNames(t, s, "main", "out"), "what was moved in goes back")
	require.Equal(t, []string{"far.t"}, tableNames(t, s, "main", "far"))
	require.Equal(t, newcomer, main.Load("out.displaced"))
	require.Equal(t, []int{3}, idsIn(t, s, "out.t"))

	restore(t, s, "", "good")
	requireAsAt("good", "")
	require.Empty(t, idsIn(t, s, "out.t"))
	require.Nil(t, restore(t, s, "", "good").Commit)

	restore(t, s, "", "bad")
	requireAsAt("bad", "")
	require.Equal(t, []int{1, 2}, idsIn(t, s, "db.changed"))
}

// Few names and many renames make swaps, cycles and moves across the namespace's edge common.
func TestRestoreNeverConflicts(t *testing.T) {
	s, main := start(t)
	random := rand.New(rand.NewPCG(1, 2))
	namespace := func() string { return []string{"db", "db.sub", "out"}[random.IntN(3)] }
	table := func() string { return fmt.Sprint(namespace(), ".t", random.IntN(2)) }
	identities := func(revision, namespace string) map[string]string {
		ids, rest := map[string]string{}, s.REST(revision)
		for _, name := range tableNames(t, s, revision, "") {
			if strings.HasPrefix(name, namespace+".") {
				ids[name] = rest.Load(name).Metadata.UUID
			}
		}
		return ids
	}
	var past []string
	for range 40 {
		for range 12 { // many of these are refused, which does not matter
			switch random.IntN(10) {
			case 0:
				main.Do(http.MethodPost, "/namespaces", stack.Object{"namespace": strings.Split(namespace(), ".")})
			case 1:
				main.Do(http.MethodDelete, stack.NamespacePath(namespace()), nil)
			case 2:
				main.Do(http.MethodDelete, stack.TablePath(table()), nil)
			case 3, 4:
				main.Do(http.MethodPost, stack.NamespacePath(namespace())+"/tables", stack.Object{"name": fmt.Sprint("t", random.IntN(2)), "schema": stack.Schema()})
			default:
				main.Do(http.MethodPost, "/tables/rename", stack.Object{"source": stack.Identifier(table()), "destination": stack.Identifier(table())})
			}
		}
		past = append(past, s.Head("main").ID)
		from, name := past[random.IntN(len(past))], namespace()
		if want := identities(from, name); len(want) > 0 {
			restore(t, s, name, from)
			require.Equal(t, want, identities("main", name))
		}
	}
}

func TestRestoreGoesThroughOnABusyBranch(t *testing.T) {
	s, main := start(t, "db.t")
	s.Tag("good", "main")
	ctx, stop := context.WithCancel(t.Context())
	var writers errgroup.Group
	defer func() { stop(); require.NoError(t, writers.Wait()) }()
	for range 4 {
		writers.Go(func() error {
			for n := 0; ctx.Err() == nil; n++ {
				update := stack.Commit{Updates: []stack.Object{stack.SetProperties("n", fmt.Sprint(n))}}
				reply, err := main.Try(http.MethodPost, stack.TablePath("db.t"), update)
				if err = errors.Join(err, reply.Err()); err != nil {
					return err
				}
			}
			return nil
		})
	}
	for _, name := range []string{"db.t", "db", "", "db.t", "db", ""} {
		touch(main, "db.t", "bad")
		restore(t, s, name, "good")
		require.NotContains(t, main.Load("db.t").Metadata.Properties, "touched")
	}
}

func TestRestoreRefusesWhatHasLostItsFiles(t *testing.T) {
	s, main := start(t, "db.no_list", "db.no_metadata")
	insert(t, s, "main", "db.no_list", 1)
	main.CreateView("db.v", "SELECT 1")
	good := s.Head("main").ID
	var view stack.Table
	main.Do(http.MethodGet, stack.ViewPath("db.v"), nil).Into(&view)
	lost := map[string]string{
		"db.no_list":     main.Load("db.no_list").Metadata.Snapshots[0].ManifestList,
		"db.no_metadata": main.Load("db.no_metadata").MetadataLocation,
		"db.v":           view.MetadataLocation,
	}
	for name, location := range lost {
		dropped, err := s.API.Drop(t.Context(), client.DropRequest{Branch: "main", Table: name})
		require.NoError(t, err)
		require.NoError(t, os.Remove(stack.LocalPath(location)))
		_, err = s.API.Restore(t.Context(), client.RestoreRequest{Name: name, From: good, Branch: "main"})
		refused(t, err, "not_found", name+" cannot be brought back")
		_, err = s.API.Revert(t.Context(), client.RevertRequest{Commit: dropped.ID, Branch: "main"})
		refused(t, err, "not_found", name+" cannot be brought back")
	}
	require.Empty(t, tableNames(t, s, "main", ""))
}
