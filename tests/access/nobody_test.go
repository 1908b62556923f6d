package access

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
	"github.com/tarn-catalog/tarn/versioning"
)

func TestCallerWithoutAPrincipalMayDoNothing(t *testing.T) {
	s, ctx, main := stack.New(t), t.Context(), versioning.Revision{}
	refusals := map[string]error{}
	_, refusals["read"] = s.Catalog.Read(ctx, catalog.Caller{}, main)
	_, refusals["ref"] = s.Catalog.Ref(ctx, catalog.Caller{}, versioning.Branch, "main")
	_, refusals["write"] = s.Catalog.Write(ctx, catalog.Caller{}, main, func(context.Context, *catalog.Writer) error { return nil })
	_, refusals["branch"] = s.Catalog.CreateRef(ctx, catalog.Caller{}, versioning.NewRef{Name: "dev", Kind: versioning.Branch})
	_, _, refusals["token"] = s.Access.CreateToken(ctx, catalog.Caller{}, "etl", "", 0)
	_, refusals["collect"] = s.GC.Collect(ctx, catalog.Caller{}, client.CollectRequest{})
	for action, err := range refusals {
		assert.Equal(t, catalog.Forbidden, catalog.KindOf(err), action)
	}

	_, err := s.Catalog.Read(ctx, catalog.Server, main)
	require.NoError(t, err)
}
