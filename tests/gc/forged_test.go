package gc

import (
	"context"
	"crypto/rand"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
	"github.com/tarn-catalog/tarn/versioning"
)

func TestAClientCannotSendTheServersMetadata(t *testing.T) {
	l := start(t)
	l.fork("dev").Append(`{"id":2}`)
	before := l.Head("main").ID
	for path, body := range map[string]stack.Object{
		"merge":       {"source": "dev", "target": "main"},
		"cherry-pick": {"commit": "dev", "branch": "main"},
		"revert":      {"commit": "main", "branch": "main"},
		"restore":     {"name": orders, "from": "main~1", "branch": "main"},
		"table/adopt": {"table": orders},
		"tags":        {"name": "v1"},
		"branches":    {"name": "other"},
	} {
		for _, key := range []string{"tarn.unregistered", "tarn.anything", "tarn.inputs"} {
			body["meta"] = map[string]string{key: "x"}
			reply := l.Do(http.MethodPost, "/api/v1/"+path, body)
			require.Equal(t, http.StatusBadRequest, reply.Status, path)
			require.Contains(t, string(reply.Body), "is the server's", path)
		}
	}
	require.Equal(t, before, l.Head("main").ID)

	// The Python client sends these two.
	l.Do(http.MethodPost, "/api/v1/tags", stack.Object{"name": "v1", "meta": stack.Object{"tarn.source": "main"}}).OK()
	merge := stack.Object{"source": "dev", "target": "main", "meta": stack.Object{"tarn.inputs": before}}
	l.Do(http.MethodPost, "/api/v1/merge", merge).OK()
}

// forge commits as the first release let any writer do.
func (l *lake) forge(message, key, value string) *versioning.Commit {
	caller := catalog.Unrestricted("")
	caller.Message, caller.Meta = message, map[string]string{key: value}
	commit, err := l.Catalog.Write(l.t.Context(), caller, versioning.Revision{}, func(ctx context.Context, w *catalog.Writer) error {
		return w.EnsureNamespace(ctx, catalog.Name{rand.Text()})
	})
	require.NoError(l.t, err)
	return commit
}

// believe stores what a collection of the first release made of such a commit.
func (l *lake) believe(id string, commit *versioning.Commit) {
	db, err := postgres.Open(l.t.Context(), l.Config.DatabaseURL)
	require.NoError(l.t, err)
	defer db.Close()
	require.NoError(l.t, db.Folders.PutOwnership(l.t.Context(), postgres.Ownership{TableID: id, At: commit.Time}))
}

func TestAForgedUnregistrationIsNotBelieved(t *testing.T) {
	l := start(t)
	l.main.Delete(1).Append(`{"id":2}`)
	l.forge("Unregister table "+orders, "tarn.unregistered", l.REST("main").Load(orders).Metadata.UUID)
	l.age()
	require.Len(t, l.filesWith(".parquet"), 1)
}

func TestAHugeForgedValueBreaksNoRun(t *testing.T) {
	l := start(t)
	var huge string
	for len(huge) < 20_000 {
		huge += rand.Text()
	}
	for _, key := range []string{"tarn.unregistered", "tarn.adopted", "tarn.proposal"} {
		l.forge("Unregister table "+orders, key, huge)
	}
	l.age()
}

func TestAForgeryThatWasOnceBelievedIsForgotten(t *testing.T) {
	l := start(t)
	l.Rows("main", "sales.given").Create(columns).Append(`{"id":1}`)
	own, given := l.REST("main").Load(orders).Metadata.UUID, l.REST("main").Load("sales.given").Metadata.UUID
	l.REST("main").Do(http.MethodPost, stack.TablePath("sales.given")+"/unregister", nil).OK()
	forgeries := map[string]*versioning.Commit{}
	for _, id := range []string{own, given} {
		forgeries[id] = l.forge("", "tarn.unregistered", id)
	}
	l.main.Append(`{"id":2}`)
	l.age()
	for id, commit := range forgeries {
		l.believe(id, commit)
	}
	theirs := l.filesWith("/given-")

	l.main.Delete(1).Delete(2)
	_, err := l.API.Erase(t.Context(), client.EraseRequest{Table: orders, Confirm: true})
	require.NoError(t, err)
	require.Len(t, l.filesWith(".parquet"), 1)
	l.age()
	require.Equal(t, theirs, l.filesWith("/given-"), "a real one that the forgery hid still holds")
}
