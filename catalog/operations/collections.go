package operations

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/export"
	"github.com/tarn-catalog/tarn/catalog/gc"
)

// Collections are the verbs that reclaim storage, and verify what is left.
type Collections struct {
	*gc.Service
	exports *export.Service
}

// Collect runs a collection, which goes on whatever becomes of ctx. In the background, it returns the first report.
func (c Collections) Collect(
	ctx context.Context, caller catalog.Caller, options gc.Options, inBackground bool,
) (gc.Report, error) {
	first, finished, err := c.Start(ctx, caller, options)
	if err != nil || inBackground {
		return first, err
	}
	select {
	case last := <-finished:
		return last, nil
	case <-ctx.Done():
		return first, ctx.Err()
	}
}

// Erase removes a table's old versions from all history, and the exports that have them. Unless isConfirmed, it only
// says what that would take.
func (c Collections) Erase(
	ctx context.Context, caller catalog.Caller, table catalog.Name, isConfirmed bool,
) (gc.Erasure, error) {
	return c.Service.Erase(ctx, caller, c.exports, table, isConfirmed)
}
