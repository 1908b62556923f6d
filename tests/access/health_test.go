package access

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/access"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestHealthNamesNoTableOrBranchThatTheCallerMayNotRead(t *testing.T) {
	l := start(t)
	for _, branch := range []string{"open", "secret"} {
		l.admin.Branch(branch, "main")
		l.admin.REST(branch).Update("sales.orders", stack.SetProperties("on", branch)).OK()
	}
	_, err := l.admin.API.Collect(t.Context(), client.CollectRequest{})
	require.NoError(t, err)

	ann := l.as("ann", "read main sales", "read open sales", "read secret hr")
	for caller, want := range map[*stack.Client][]string{ann: {"open"}, l.admin: {"secret", "open"}} {
		table, err := caller.API.Table(t.Context(), "main", "sales.orders")
		require.NoError(t, err)
		var refs []string
		for _, use := range table.Health.Storage.OnlyOn {
			refs = append(refs, use.Ref)
		}
		require.ElementsMatch(t, want, refs)
	}
	table, err := ann.API.Table(t.Context(), "main", "sales.orders")
	require.NoError(t, err)
	onOpen := fmt.Sprint("sales.orders ", table.Health.Storage.OnlyOn[0].Bytes)
	require.Equal(t, []string{onOpen}, ann.Rows("main", "tarn.health").Read("name", "single_ref_bytes"))
}

func TestOnlyAnAdminLearnsThatACollectionWaits(t *testing.T) {
	t.Parallel()
	s := stack.Start(t, stack.Config{Access: access.Config{Required: true}, GCEvery: time.Second})
	admin, ann := s.WithToken(s.Principal("admin", "admin * *")), s.WithToken(s.Principal("ann", "write * *"))
	_, err := admin.API.Retain(t.Context(), client.Retention{Refs: "main", Seconds: 1})
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		waiting, err := admin.API.WaitingCollection(t.Context())
		return err == nil && waiting.Collection != nil
	}, time.Minute, 20*time.Millisecond)
	waiting, err := ann.API.WaitingCollection(t.Context())
	require.NoError(t, err)
	require.Nil(t, waiting.Collection)
}
