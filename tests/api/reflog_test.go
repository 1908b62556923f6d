package api

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
	"github.com/tarn-catalog/tarn/versioning"
)

func refLog(t *testing.T, s *stack.Server, query client.RefLogQuery) []client.RefMove {
	return stack.Collect(t, s.API.RefLog(t.Context(), query))
}

func actionOf(move client.RefMove) string { return move.Action + " " + move.Name }

func TestAResetIsRecoveredFromTheRefLog(t *testing.T) {
	s, _ := start(t, "db.t")
	first := insert(t, s, "main", "db.t", 1)
	second := insert(t, s, "main", "db.t", 2)
	result, err := s.As("ann").Reset(t.Context(), client.ResetRequest{Branch: "main", To: "main~1", ExpectedHead: second})
	require.NoError(t, err)
	require.Equal(t, client.ResetResult{Branch: "main", From: s.Head(second), To: s.Head(first)}, result)
	insert(t, s, "main", "db.t", 3)
	require.Equal(t, []int{1, 3}, idsIn(t, s, "db.t"))

	moves := refLog(t, s, client.RefLogQuery{Ref: "MAIN", SkipCommits: true})
	require.Equal(t, []string{"reset main", "create main"}, each(moves, actionOf))
	require.Equal(t, client.RefMove{Name: "main", Kind: client.Branch, Action: "reset", From: second, To: first, Author: "ann", Time: moves[0].Time}, moves[0])

	s.Branch("lost", moves[0].From)
	merge(t, s, client.MergeRequest{Source: "lost", Target: "main"})
	require.Equal(t, []int{1, 2, 3}, idsIn(t, s, "db.t"), "a merge keeps what was written after the reset")
	_, err = s.API.Reset(t.Context(), client.ResetRequest{Branch: "main", To: moves[0].From})
	require.NoError(t, err)
	require.Equal(t, []int{1, 2}, idsIn(t, s, "db.t"))
}

func TestDeletedAndExpiredBranchesAreRecoveredFromTheRefLog(t *testing.T) {
	s, _, _ := fork(t, "db.t")
	head := insert(t, s, "dev", "db.t", 1)
	from, err := versioning.ParseRevision("dev")
	require.NoError(t, err)
	_, err = s.Store.CreateRef(t.Context(), versioning.NewRef{Name: "brief", Kind: versioning.Branch, From: from, TTL: time.Microsecond, Note: versioning.Note{Author: "ann"}})
	require.NoError(t, err)
	_, err = s.API.DeleteRef(t.Context(), client.Branch, "dev")
	require.NoError(t, err)
	_, err = s.Store.DeleteExpired(t.Context(), func(context.Context, versioning.Ref) error { return nil })
	require.NoError(t, err)

	require.Equal(t, []string{"expire brief", "delete dev", "create brief", "create dev", "create main"}, each(refLog(t, s, client.RefLogQuery{}), actionOf))
	require.Equal(t, []string{"delete dev", "commit dev", "create dev"}, each(refLog(t, s, client.RefLogQuery{Ref: "dev"}), actionOf))
	for _, name := range []string{"dev", "brief"} {
		last := refLog(t, s, client.RefLogQuery{Ref: name})[0]
		require.Equal(t, []string{head, ""}, []string{last.From, last.To})
		s.Branch(name, last.From)
		merge(t, s, client.MergeRequest{Source: name, Target: "main"})
		require.Equal(t, []int{1}, idsIn(t, s, "db.t"))
	}
}

func TestRefLogPagesAndRefusals(t *testing.T) {
	s, main := start(t, "db.a", "db.b", "db.c")
	want := refLog(t, s, client.RefLogQuery{Ref: "main"})
	require.Len(t, want, 5)
	var got []client.RefMove
	for token := ""; len(got) == 0 || token != ""; {
		var page client.RefLogPage
		s.Do(http.MethodGet, root+"/reflog?ref=main&limit=2&page_token="+token, nil).Into(&page)
		got, token = append(got, page.Moves...), page.NextPageToken
		touch(main, "db.a", token)
	}
	require.Equal(t, want, got)

	s.Do(http.MethodGet, root+"/reflog?ref=nope", nil).Fails(http.StatusNotFound, "not_found", "never been")
	s.Do(http.MethodGet, root+"/reflog?ref=a%00b", nil).Fails(http.StatusNotFound, "not_found", "no such")
	s.Do(http.MethodGet, root+"/reflog?skip_commits=maybe", nil).Fails(http.StatusBadRequest, "invalid", "skip_commits")
	s.Do(http.MethodGet, root+"/reflog?page_token=junk", nil).Fails(http.StatusBadRequest, "invalid", "page_token")
}
