package parallel_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
)

func TestPanicFailsTheGroupAndStopsTheRest(t *testing.T) {
	group, ctx := parallel.New(t.Context(), 2)
	group.Go(func() error { <-ctx.Done(); return ctx.Err() })
	group.Go(func() error { panic("damaged file") })
	err := group.Wait()
	require.ErrorContains(t, err, "damaged file")
	require.Equal(t, catalog.Internal, catalog.KindOf(err))
}
