package operations

import (
	"context"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/check"
	"github.com/tarn-catalog/tarn/catalog/merge"
	"github.com/tarn-catalog/tarn/catalog/review"
	"github.com/tarn-catalog/tarn/versioning"
)

// This file has the verbs that a service cannot carry out alone.

// Checks are the verbs of the rules that changes are held to.
type Checks struct {
	*check.Service
	core *Core
}

// Try runs a branch's checks on what a merge of source would make of it, and commits nothing. With whole, or for the
// branch itself, it runs them on all of the source's rows.
func (c Checks) Try(
	ctx context.Context, caller catalog.Caller, source, target versioning.Revision, whole bool,
) (merge.Result, error) {
	if !whole && !strings.EqualFold(source.String(), target.String()) {
		return Merges{c.core}.Merge(ctx, caller, Source{Revision: source}, merge.Options{Branch: target, IsTrial: true})
	}
	branch, err := c.core.Catalog.ReadBranch(ctx, caller, target)
	if err != nil {
		return merge.Result{}, err
	}
	notes, err := c.core.Pending.TryToRecord(ctx, caller, source)
	if err != nil {
		return merge.Result{}, err
	}
	reader, err := c.core.Catalog.Read(ctx, caller, source)
	if err != nil {
		return merge.Result{}, err
	}
	trial := &catalog.Publication{Source: reader.Commit, IsTrial: true}
	if reader.Ref != nil {
		trial.SourceBranch = reader.Ref.Name
	}
	if err := c.core.Catalog.CheckPublish(ctx, caller, target, trial); err != nil {
		return merge.Result{}, err
	}
	run, err := c.RunWhole(ctx, caller, reader, branch.Ref.Name, trial.SourceBranch)
	return merge.Result{Branch: branch.Ref.Name, Notes: notes, Checks: run}, err
}

// MergeRequests are the verbs of merges that wait for outside systems.
type MergeRequests struct {
	*review.Service
	core *Core
}

// Merge merges a request that waits for nothing. Unless expectedSource is nil, its source must be there.
func (m MergeRequests) Merge(
	ctx context.Context, caller catalog.Caller, id int64, expectedSource *versioning.Revision,
) (merge.Result, error) {
	expected, err := m.core.expect(ctx, caller, expectedSource)
	if err != nil {
		return merge.Result{}, err
	}
	return m.Service.Merge(ctx, caller, id, expected)
}
