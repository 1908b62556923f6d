package api

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func dataFiles(t *testing.T, rows *stack.Rows) (paths []string) {
	tasks, err := rows.Load().Scan().PlanFiles(t.Context())
	require.NoError(t, err)
	for _, task := range tasks {
		paths = append(paths, stack.LocalPath(task.File.FilePath()))
	}
	return paths
}

func TestNothingBringsBackAVersionWhoseDataFileIsGone(t *testing.T) {
	s, _ := start(t)
	rows := s.Rows("main", "db.t").Create("id long").Append(`{"id":1}`)
	s.Branch("early", "main")
	kept := dataFiles(t, rows)
	rows.Append(`{"id":2}`)
	lost := slices.DeleteFunc(dataFiles(t, rows), func(path string) bool { return slices.Contains(kept, path) })[0]
	whole := s.Head("main").ID
	rows.Delete(2)
	s.Branch("dropped", "main")
	s.REST("dropped").Drop("db.t")

	ctx, api := t.Context(), s.API
	restore := func(request client.RestoreRequest) func(string) error {
		return func(branch string) error {
			request.From, request.Branch = whole, branch
			_, err := api.Restore(ctx, request)
			return err
		}
	}
	reset := func(branch string) error {
		_, err := api.Reset(ctx, client.ResetRequest{Branch: branch, To: whole})
		return err
	}
	merge := func(options client.MergeOptions) func(string) error {
		return func(branch string) error {
			_, err := api.Merge(ctx, client.MergeRequest{Source: whole, Target: branch, MergeOptions: options})
			return err
		}
	}
	ways := map[string]func(branch string) error{
		"main-table":    restore(client.RestoreRequest{Name: "db.t"}),
		"main-all":      restore(client.RestoreRequest{All: true}),
		"dropped-table": restore(client.RestoreRequest{Name: "db"}),
		"main-reset":    reset,
		"dropped-reset": reset,
		"early-merge":   merge(client.MergeOptions{}),
		"early-take":    merge(taking("db.t", client.Source)),
		"main-revert": func(branch string) error {
			_, err := api.Revert(ctx, client.RevertRequest{Commit: "main", Branch: branch})
			return err
		},
		"early-pick": func(branch string) error {
			_, err := api.CherryPick(ctx, client.CherryPickRequest{Commit: whole, Branch: branch})
			return err
		},
	}
	require.NoError(t, os.Rename(lost, lost+".away"))
	for branch, way := range ways {
		from, _, _ := strings.Cut(branch, "-")
		s.Branch(branch, from)
		err := way(branch)
		require.ErrorContains(t, err, "db.t cannot be brought back", branch)
		require.ErrorContains(t, err, lost, branch)
		require.Equal(t, s.Head(from).ID, s.Head(branch).ID)
	}
	_, err := api.CreateRef(ctx, client.Branch, client.NewRef{Name: "back", From: whole, CheckFiles: true})
	require.ErrorContains(t, err, lost)

	require.NoError(t, os.Rename(lost+".away", lost))
	for branch, way := range ways {
		require.NoError(t, way(branch), branch)
		s.Rows(branch, "db.t").Has(1, 2)
	}
}

func TestARestoreNoticesALossThatTheHeadShares(t *testing.T) {
	s, _ := start(t)
	rows := s.Rows("main", "db.t").Create("id long").Append(`{"id":1}`)
	first := dataFiles(t, rows)[0]
	rows.Append(`{"id":2}`)
	require.NoError(t, os.Remove(first))
	_, err := s.API.Restore(t.Context(), client.RestoreRequest{Name: "db.t", From: "main~1", Branch: "main"})
	require.ErrorContains(t, err, first)

	revert(t, s, "main~1") // which takes the lost file out
	rows.Has(2)
}
