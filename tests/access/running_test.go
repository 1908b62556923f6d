package access

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/merge"
	"github.com/tarn-catalog/tarn/catalog/merge/running"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// runUntilCancelled stands for the row work on hr.pay of a merge that ann has asked for.
func (l *lake) runUntilCancelled() (id string) {
	id = uuid.NewString()
	request := running.Request{Kind: "merge", Source: "secret", ID: id}
	request.Present = func(_ merge.Result, err error) (client.Result, error) { return client.Result{}, err }
	request.Do = func(ctx context.Context, options merge.Options) (merge.Result, error) {
		options.Progress(catalog.Name{"hr", "pay"}, 3, 10)
		options.Progress(catalog.Name{"hr", "small"}, 1, 2)
		<-ctx.Done()
		return merge.Result{}, ctx.Err()
	}
	ann := catalog.Caller{Principal: &catalog.Principal{Name: "ann"}}
	go func() { _, _ = l.Operations.RunningMerges.Run(l.t.Context(), ann, request) }()
	return id
}

func TestWhoSeesAndCancelsARunningMerge(t *testing.T) {
	l := start(t)
	one, another := l.runUntilCancelled(), l.runUntilCancelled()
	list := func(c *stack.Client) []client.RunningMerge {
		merges, _ := c.API.RunningMerges(t.Context())
		return merges
	}
	cancel := func(c *stack.Client, id string) stack.Reply {
		return c.Do(http.MethodDelete, "/api/v1/running-merges/"+id, nil)
	}
	require.Eventually(t, func() bool { return len(list(l.admin)) == 2 }, time.Minute, 20*time.Millisecond)
	require.Equal(t, "secret", list(l.admin)[0].Source)

	outsider, hr, sales := l.as("outsider", "merge dev *"), l.as("hr", "write main hr"), l.as("sales", "merge main sales")
	require.Equal(t, []client.RunningMerge{}, list(outsider))
	require.Equal(t, []client.RunningMerge{}, list(sales))
	seen := list(hr)[0]
	require.Equal(t, []any{"", "hr.pay", int64(3), int64(10)}, []any{seen.Source, seen.Table, seen.DoneBytes, seen.TotalBytes})

	cancel(outsider, one).Fails(404, "not_found", "no running merge")
	l.forbidden(cancel(hr, one), "lacks the right merge on main")
	require.NotContains(t, string(cancel(sales, one).OK().Body), "hr.pay")
	cancel(l.as("ann"), another).OK()
	require.Empty(t, list(l.admin))
}
