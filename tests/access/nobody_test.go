package access

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/gc"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
	"github.com/tarn-catalog/tarn/versioning"
)

func TestContextWithoutAPrincipalMayDoNothing(t *testing.T) {
	s, ctx, main := stack.New(t), t.Context(), versioning.Revision{}
	refusals := map[string]error{}
	_, refusals["read"] = s.Catalog.Read(ctx, main)
	_, refusals["ref"] = s.Catalog.Ref(ctx, versioning.Branch, "main")
	_, refusals["write"] = s.Catalog.Write(ctx, main, func(context.Context, *catalog.Writer) error { return nil })
	_, refusals["branch"] = s.Catalog.CreateRef(ctx, versioning.NewRef{Name: "dev", Kind: versioning.Branch})
	_, _, refusals["token"] = s.Access.CreateToken(ctx, "etl", "", 0)
	_, _, refusals["collect"] = s.GC.Start(ctx, gc.Options{})
	for action, err := range refusals {
		assert.Equal(t, catalog.Forbidden, catalog.KindOf(err), action)
	}

	_, err := s.Catalog.Read(catalog.AsServer(ctx), main)
	require.NoError(t, err)
}
