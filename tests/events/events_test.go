package events

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
	"github.com/tarn-catalog/tarn/versioning"
)

func (l *lake) merge(request client.MergeRequest) client.Commit {
	l.t.Helper()
	result, err := l.API.Merge(l.t.Context(), request)
	require.NoError(l.t, err)
	return *result.Commit
}

func TestEachKindOfEvent(t *testing.T) {
	l, to := start(t), receive(t, nil)
	_, err := l.API.AddWebhook(t.Context(), client.NewWebhook{Name: "all", URL: to.url, Secret: "ENCODED"})
	require.NoError(t, err)
	first := l.Head("main")
	l.Branch("Dev", "main")
	l.REST("dev").CreateTable("sales.returns")
	created := l.Head("dev")
	request := client.MergeRequest{Source: "dev", Target: "main"}
	request.Message, request.Meta = "Publish", map[string]string{"run": "7"}
	merged := l.merge(request)
	l.REST("dev").Rename("sales.orders", "sales.sold")
	renamed := l.Head("dev")
	squashed := l.merge(client.MergeRequest{Source: "dev", Target: "main", Squash: true})
	tag, err := l.As("ann").CreateRef(t.Context(), client.Tag, client.NewRef{Name: "v1", From: merged.ID})
	require.NoError(t, err)
	_, err = l.API.DeleteRef(t.Context(), client.Tag, "v1")
	require.NoError(t, err)
	_, err = l.As("bob").Reset(t.Context(), client.ResetRequest{Branch: "main", To: first.ID})
	require.NoError(t, err)

	require.NotNil(t, l.await("all", drained).DeliveredAt)
	got := to.all()
	require.Len(t, got, 6)
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(to.each(func(e event) string { return e.ID })))), 6)
	require.True(t, got[5].Time.After(squashed.Time))
	added, moved := []change{{"table", "sales.returns", "added", ""}}, []change{{"table", "sales.sold", "changed", "sales.orders"}}
	for i, want := range []event{
		{Kind: "commit", Ref: "Dev", Author: created.Author, Time: created.Time, Previous: first.ID, Commit: created, Changes: added},
		{Kind: "merge", Ref: "main", Author: stack.Author, Time: merged.Time, Previous: first.ID, Commit: merged, Changes: added},
		{Kind: "commit", Ref: "Dev", Author: renamed.Author, Time: renamed.Time, Previous: created.ID, Commit: renamed, Changes: moved},
		{Kind: "merge", Ref: "main", Author: stack.Author, Time: squashed.Time, Previous: merged.ID, Commit: squashed, Changes: moved},
		{Kind: "tag", Ref: "v1", Author: "ann", Time: tag.CreatedAt, Commit: merged, Changes: []change{}},
		{Kind: "reset", Ref: "main", Author: "bob", Time: got[5].Time, Previous: squashed.ID, Commit: first, Changes: []change{
			{"table", "sales.orders", "changed", "sales.sold"}, {"table", "sales.returns", "removed", ""},
		}},
	} {
		want.ID = got[i].ID
		require.Equal(t, want, got[i])
	}
}

func TestRefsAndKindsSelectEvents(t *testing.T) {
	l, branches, tags := start(t), receive(t, nil), receive(t, nil)
	l.subscribe("branches", branches, "ETL_*/load", "commit")
	l.subscribe("tags", tags, "v*", "tag", "merge")
	for _, name := range []string{"etl_a/b/Load", "etl-a/load", "etl_a/loads", "v0"} {
		l.Branch(name, "main")
		l.REST(name).Append("sales.orders")
	}
	l.Tag("V1", "main")
	l.Tag("etl_/load", "main")
	l.await("branches", drained)
	l.await("tags", drained)
	require.Equal(t, []string{"commit etl_a/b/Load"}, branches.each(kindAndRef))
	require.Equal(t, []string{"tag V1"}, tags.each(kindAndRef))
}

func TestAWriteThatDoesNotLandQueuesNothing(t *testing.T) {
	l, to := start(t), receive(t, nil)
	l.Branch("dev", "main")
	l.Tag("v1", "main")
	stale := l.main.Load("sales.orders").NextAppend()
	l.commit()
	l.REST("dev").Drop("sales.orders")
	_, err := l.API.Protect(t.Context(), client.Protection{Refs: "dev"})
	require.NoError(t, err)
	l.subscribe("all", to, "")

	require.Equal(t, http.StatusConflict, l.main.Do(http.MethodPost, stack.TablePath("sales.orders"), stale).Status)
	require.Equal(t, http.StatusForbidden, l.REST("dev").Do(http.MethodPost, "/namespaces", `{"namespace":["n"]}`).Status)
	l.Do(http.MethodPost, "/api/v1/merge", `{"source":"dev","target":"main"}`).Fails(409, "conflict", "")
	l.Do(http.MethodPost, "/api/v1/revert", `{"commit":"main","branch":"main","dry_run":true}`).OK()
	l.Do(http.MethodPost, "/api/v1/tags", `{"name":"v1"}`).Fails(409, "already_exists", "")
	l.Do(http.MethodPost, "/api/v1/reset", `{"branch":"main","to":"main"}`).OK()
	l.await("all", drained)
	require.Empty(t, to.all())
}

func TestAWriteWhoseEventCannotBeQueuedDoesNotLand(t *testing.T) {
	l := start(t)
	l.subscribe("all", receive(t, nil), "")
	head := l.Head("main")
	_, err := l.exec(`ALTER TABLE tarn_events ADD CHECK (false)`)
	require.NoError(t, err)
	require.Error(t, l.main.Update("sales.orders", stack.SetProperties("a", "b")).Err())
	require.Error(t, l.Do(http.MethodPost, "/api/v1/tags", `{"name":"v1"}`).Err())
	require.Equal(t, head, l.Head("main"))
	require.Equal(t, http.StatusNotFound, l.Do(http.MethodGet, "/api/v1/tags/v1", nil).Status)
}

func TestConcurrentWritesOnTwoServersGiveOneEventEachInOrder(t *testing.T) {
	const writers, rounds = 12, 6
	l, to := start(t), receive(t, nil)
	servers := []*stack.Server{l.Server, l.Another()}
	for i := range writers {
		l.main.CreateTable(fmt.Sprint("sales.t", i))
	}
	l.Branch("dev", "main")
	l.subscribe("main", to, "main")
	before := l.Head("main").ID
	var group errgroup.Group
	for i := range writers {
		server, branch := servers[i%2], "main"
		if i == 0 {
			branch = "dev"
		}
		group.Go(func() (err error) {
			for n := 0; n < rounds && err == nil; n++ {
				if _, err = server.REST(branch).TryAppend(fmt.Sprint("sales.t", i)); err == nil && branch == "dev" {
					_, err = server.API.Merge(t.Context(), client.MergeRequest{Source: "dev", Target: "main"})
				}
			}
			return err
		})
	}
	require.NoError(t, group.Wait())
	l.await("main", drained)

	got := to.all()
	require.Len(t, got, writers*rounds)
	for _, e := range got {
		require.Equal(t, before, e.Previous)
		require.Equal(t, []string{1: "commit", 2: "merge"}[len(e.Commit.Parents)], e.Kind)
		require.Equal(t, e.Commit.Author, e.Author)
		require.Len(t, e.Changes, 1)
		before = e.Commit.ID
	}
	require.Equal(t, l.Head("main").ID, before)
	// The commits of one batch share their time.
	t.Logf("%d events from %d batches", len(got), len(slices.Compact(to.each(func(e event) string { return e.Time.String() }))))
}

func TestALongListOfChangesIsCut(t *testing.T) {
	l, to := start(t), receive(t, nil)
	l.subscribe("all", to, "")
	for _, count := range []int{1000, 1001} {
		_, err := l.Catalog.Write(l.Context(), catalog.Server, versioning.Revision{}, func(ctx context.Context, w *catalog.Writer) (err error) {
			for i := 0; i < count && err == nil; i++ {
				id := uuid.NewString()
				err = w.Put(ctx, catalog.Entry{ID: id, Kind: catalog.Table, Name: catalog.Name{"sales", id}, Format: "iceberg"})
			}
			return err
		})
		require.NoError(t, err)
	}
	l.await("all", drained)
	require.Equal(t, []string{"1000 false", "1000 true"}, to.each(func(e event) string { return fmt.Sprint(len(e.Changes), e.IsCut) }))
}
