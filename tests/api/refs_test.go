package api

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestLifeOfARef(t *testing.T) {
	s, _ := start(t, "db.t")
	ctx := t.Context()
	for kind, other := range map[client.RefKind]client.RefKind{client.Branch: client.Tag, client.Tag: client.Branch} {
		note := client.Note{Message: "Before the table", Meta: map[string]string{"run": "7"}}
		created, err := s.API.CreateRef(ctx, kind, client.NewRef{Name: "Team/Q1.2", From: "main~1", Note: note})
		require.NoError(t, err)
		require.Equal(t, client.Ref{
			Name: "Team/Q1.2", Kind: kind, Head: s.Head("main~1"), Author: stack.Author, Message: note.Message, Meta: note.Meta, CreatedAt: created.CreatedAt,
		}, created)
		found, err := s.API.Ref(ctx, kind, "team/q1.2")
		require.NoError(t, err)
		require.Equal(t, created, found)

		_, err = s.API.CreateRef(ctx, other, client.NewRef{Name: "TEAM/Q1.2"})
		refused(t, err, "already_exists", "")
		_, err = s.API.Ref(ctx, other, created.Name)
		refused(t, err, "not_found", "is a "+string(kind))
		_, err = s.API.DeleteRef(ctx, other, created.Name)
		require.ErrorContains(t, err, "is a "+string(kind))

		deleted, err := s.API.DeleteRef(ctx, kind, created.Name)
		require.NoError(t, err)
		require.Equal(t, created, deleted)
		_, err = s.API.Resolve(ctx, created.Name)
		refused(t, err, "not_found", created.Name)
	}
	_, err := s.API.DeleteRef(ctx, client.Branch, "main")
	refused(t, err, "invalid", "main")
}

func TestSlashInARefsPathNeedsNoEscaping(t *testing.T) {
	s, _ := start(t)
	s.Branch("a/b/c", "main")
	var ref client.Ref
	s.Do(http.MethodGet, root+"/branches/a/b/c", nil).Into(&ref)
	require.Equal(t, "a/b/c", ref.Name)
}

func TestTimeToLive(t *testing.T) {
	s, _ := start(t)
	branch, err := s.API.CreateRef(t.Context(), client.Branch, client.NewRef{Name: "short", TTLSeconds: 3600})
	require.NoError(t, err)
	require.Equal(t, time.Hour, branch.ExpiresAt.Sub(branch.CreatedAt))
	_, err = s.API.CreateRef(t.Context(), client.Tag, client.NewRef{Name: "tag", TTLSeconds: 3600})
	refused(t, err, "invalid", "only a branch")
}

func TestClientFollowsPagesOfRefs(t *testing.T) {
	s, _ := start(t)
	var want []string
	for i := range 101 {
		want = append(want, fmt.Sprintf("%c%03d", "tT"[i%2], i))
		s.Tag(want[i], "main")
	}
	name := func(ref client.Ref) string { return ref.Name }
	require.Equal(t, want, each(stack.Collect(t, s.API.Refs(t.Context(), client.Tag)), name))
	require.Equal(t, []string{"main"}, each(stack.Collect(t, s.API.Refs(t.Context(), client.Branch)), name))
}

func TestANameIsUnescapedOnce(t *testing.T) {
	s, _ := start(t)
	s.Branch("a/b", "main")
	s.Do(http.MethodDelete, root+"/branches/a%252Fb", nil).Fails(http.StatusNotFound, "not_found", "a%2Fb")
	for _, spelled := range []string{"a/b", "a%2Fb", "%61%2fb"} {
		s.Do(http.MethodGet, root+"/branches/"+spelled, nil).OK()
	}
}

func TestAnAuthorMayBeEscaped(t *testing.T) {
	s, _ := start(t)
	for i, test := range [][2]string{{"UTF-8''Zo%C3%AB+1", "Zoë+1"}, {"Zo%C3%AB", "Zo%C3%AB"}} {
		s.Do(http.MethodPost, "/iceberg/v1/namespaces", stack.Object{"namespace": []string{fmt.Sprint("n", i)}}, client.AuthorHeader, test[0]).OK()
		ref, err := s.As(test[0]).CreateRef(t.Context(), client.Tag, client.NewRef{Name: fmt.Sprint("v", i)})
		require.NoError(t, err)
		require.Equal(t, []string{test[1], test[1]}, []string{ref.Author, ref.Head.Author})
	}
}
