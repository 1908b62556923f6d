package operations

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/review"
	"github.com/tarn-catalog/tarn/versioning"
)

// MergeRequests are the verbs of merges that wait for outside systems.
type MergeRequests struct {
	*review.Service
	core *Core
}

// Merge merges a request that waits for nothing. Unless expectedSource is nil, its source must be there.
func (m MergeRequests) Merge(
	ctx context.Context, caller catalog.Caller, id int64, expectedSource *versioning.Revision,
) (Result, error) {
	expected, err := m.core.expect(ctx, caller, expectedSource)
	if err != nil {
		return Result{}, err
	}
	result, err := m.Service.Merge(ctx, caller, id, expected)
	return m.core.explain(ctx, caller, result), err
}
