package rest

import (
	"fmt"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func newKey() []string { return []string{"Idempotency-Key", uuid.NewString()} }

func TestEveryWriteIsReplayedByAnotherServer(t *testing.T) {
	s, main := shop(t)
	orders := main.Load("sales.orders")
	change := func(value string) stack.Commit {
		return stack.Commit{Updates: []object{stack.SetProperties("a", value)}}
	}
	requests := []struct {
		method, path string
		body         any
	}{
		{post, "/namespaces", object{"namespace": []string{"hr"}, "properties": object{"a": "b"}}},
		{post, "/namespaces/hr/properties", object{"removals": []string{"a", "c"}}},
		{post, "/namespaces/hr/tables", newTable("t", nil)},
		{post, "/namespaces/hr/tables/t", change("1")},
		{post, "/transactions/commit", stack.Transaction(change("2").To("hr.t"))},
		{post, "/tables/rename", move("hr.t", "hr.u")},
		{del, "/namespaces/hr/tables/u", nil},
		{post, "/namespaces/hr/register", object{"name": "r", "metadata-location": orders.MetadataLocation}},
		{post, "/namespaces/hr/tables/r/unregister", nil},
		{post, "/namespaces/hr/views", newTable("v", object{"view-version": stack.ViewVersion("SELECT 1")})},
		{post, "/namespaces/hr/views/v", change("3")},
		{post, "/views/rename", move("hr.v", "hr.w")},
		{del, "/namespaces/hr/views/w", nil},
		{del, "/namespaces/hr", nil},
		{post, ordersPath, stack.Commit{Updates: []object{}}},
		{post, ordersPath, orders.NextAppend()},
	}
	keys, replies := make([][]string, len(requests)), make([]stack.Reply, len(requests))
	for i, request := range requests {
		keys[i] = newKey()
		replies[i] = main.Do(request.method, request.path, request.body, keys[i]...).OK()
	}
	defer unchanged(t, s)()
	other := s.Another().REST("main")
	for i, request := range requests {
		again := other.Do(request.method, request.path, request.body, keys[i]...)
		require.Equal(t, string(replies[i].Body), string(again.Body), request.path)
		require.Equal(t, replies[i].Status, again.Status, request.path)
	}
}

func TestRetrySucceedsAfterItsBranchIsGone(t *testing.T) {
	s, _ := shop(t)
	s.Branch("dev", "main")
	dev, key := s.REST("dev"), newKey()
	commit := dev.Load("sales.orders").NextAppend()
	first := table(dev.Do(post, ordersPath, commit, key...))
	_, err := s.API.DeleteRef(t.Context(), client.Branch, "dev")
	require.NoError(t, err)
	require.Equal(t, first, table(dev.Do(post, ordersPath, commit, key...)))
}

func TestConcurrentDuplicatesTakeEffectOnce(t *testing.T) {
	s, main := shop(t)
	servers := []*stack.REST{main, s.Another().REST("main")}
	for round := range 5 {
		before, key := s.Head("main").ID, newKey()
		// One request would be refused if it ran twice, and the other would not.
		for path, body := range map[string]any{
			tablesPath: newTable(fmt.Sprint("t", round), nil),
			ordersPath: stack.Commit{Updates: []object{stack.SetProperties("round", fmt.Sprint(round))}},
		} {
			replies := make([]stack.Reply, 8)
			var group errgroup.Group
			for i := range replies {
				group.Go(func() (err error) {
					replies[i], err = servers[i%2].Try(post, path, body, key...)
					return err
				})
			}
			require.NoError(t, group.Wait())
			for _, reply := range replies {
				require.Equal(t, table(replies[0]), table(reply))
			}
			require.Equal(t, []string{before}, s.Head("main").Parents)
			before, key = s.Head("main").ID, newKey()
		}
	}
}

func TestRefusalIsReplayedAfterItsCauseIsGone(t *testing.T) {
	s, main := shop(t)
	key := newKey()
	main.Do(post, tablesPath, newTable("orders", nil), key...).Fails(409, "AlreadyExistsException", "sales.orders")
	main.Drop("sales.orders")
	defer unchanged(t, s)()
	s.Another().REST("main").Do(post, tablesPath, newTable("orders", nil), key...).Fails(409, "AlreadyExistsException", "sales.orders")
}

func TestKeyServesOneRequestOnly(t *testing.T) {
	s, main := shop(t)
	s.Branch("dev", "main")
	key := newKey()
	main.Do(post, tablesPath, newTable("t", nil), key...).OK()
	defer unchanged(t, s)()
	for _, reply := range []stack.Reply{
		main.Do(post, tablesPath, newTable("u", nil), key...),
		s.REST("dev").Do(post, tablesPath, newTable("t", nil), key...),
		main.Do(del, ordersPath, nil, key...),
		main.Do(post, "/namespaces/sales/properties", object{}, key...),
	} {
		reply.Fails(400, "BadRequestException", "already used for a different request")
	}
	main.Do(del, ordersPath, nil, "Idempotency-Key", "1").Fails(400, "BadRequestException", "must be a UUID")
}
