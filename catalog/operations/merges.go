package operations

import (
	"context"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/check"
	"github.com/tarn-catalog/tarn/catalog/merge"
	"github.com/tarn-catalog/tarn/catalog/review"
	"github.com/tarn-catalog/tarn/versioning"
)

// Merges are the verbs that bring changes from other commits into a branch, in one commit or not at all.
type Merges struct{ core *Core }

// NewMerges returns them apart from the rest, for merge requests.
func NewMerges(core *Core) Merges { return Merges{core} }

// Source is what a merge brings.
type Source struct {
	Revision versioning.Revision
	// Expected, unless nil, is the only commit that the revision may be at.
	Expected *versioning.Revision
	Squash   bool
}

// Merge merges a revision into a branch.
func (m Merges) Merge(
	ctx context.Context, caller catalog.Caller, from Source, options merge.Options,
) (merge.Result, error) {
	return m.apply(ctx, caller, options, func() (merge.Plan, error) {
		expected, err := m.core.expect(ctx, caller, from.Expected)
		if err != nil {
			return merge.Plan{}, err
		}
		return m.planMerge(ctx, caller, from, expected, options.IsPreview)
	})
}

func (m Merges) planMerge(
	ctx context.Context, caller catalog.Caller, from Source, expected versioning.CommitID, isPreview bool,
) (plan merge.Plan, err error) {
	var source *catalog.Reader
	var notes []string
	if isPreview {
		source, err = m.core.Catalog.Read(ctx, caller, from.Revision)
	} else {
		source, notes, err = m.core.Pending.ReadRecorded(ctx, caller, from.Revision)
	}
	if err != nil {
		return merge.Plan{}, err
	}
	if !expected.IsZero() && expected != source.Commit.ID {
		return merge.Plan{}, merge.ErrMoved(from.Revision, expected, source.Commit.ID)
	}
	plan, err = m.core.Merger.PlanMerge(ctx, from.Revision, source, from.Squash)
	plan.SourceNotes = notes
	return plan, err
}

// MergeAt merges a branch that is at one commit into another, as a merge request does.
func (m Merges) MergeAt(
	ctx context.Context, caller catalog.Caller, source versioning.Revision, at versioning.CommitID, squash bool,
	options merge.Options,
) (merge.Result, error) {
	return m.apply(ctx, caller, options, func() (merge.Plan, error) {
		return m.planMerge(ctx, caller, Source{Revision: source, Squash: squash}, at, false)
	})
}

// Revert undoes a commit or, with after, all commits that follow after up to it.
func (m Merges) Revert(
	ctx context.Context, caller catalog.Caller, after *versioning.Revision, last versioning.Revision,
	options merge.Options,
) (merge.Result, error) {
	return m.apply(ctx, caller, options, func() (merge.Plan, error) {
		return m.core.Merger.PlanRevert(ctx, caller, after, last, options.Branch)
	})
}

// CherryPick applies what one commit changed or, with after, all commits that follow after up to it.
func (m Merges) CherryPick(
	ctx context.Context, caller catalog.Caller, after *versioning.Revision, last versioning.Revision,
	options merge.Options,
) (merge.Result, error) {
	return m.apply(ctx, caller, options, func() (merge.Plan, error) {
		return m.core.Merger.PlanCherryPick(ctx, caller, after, last)
	})
}

// Restore makes a table, a namespace or, for an empty name, everything as it was at a revision.
func (m Merges) Restore(
	ctx context.Context, caller catalog.Caller, name catalog.Name, from versioning.Revision, options merge.Options,
) (merge.Result, error) {
	return m.apply(ctx, caller, options, func() (merge.Plan, error) {
		source, notes, err := m.core.readSource(ctx, caller, from, options.Branch)
		if err != nil {
			return merge.Plan{}, err
		}
		plan, err := m.core.Merger.PlanRestore(ctx, name, from, source)
		plan.SourceNotes = notes
		return plan, err
	})
}

// apply plans before it records the branch, so that main~1 still means what the user saw in the log.
func (m Merges) apply(
	ctx context.Context, caller catalog.Caller, options merge.Options, makePlan func() (merge.Plan, error),
) (merge.Result, error) {
	expectedHead, err := m.core.expect(ctx, caller, options.ExpectedHead)
	if err != nil {
		return merge.Result{}, err
	}
	plan, err := makePlan()
	if err != nil {
		return merge.Result{}, err
	}
	if options.Override != "" && !plan.Publication.IsUndo {
		return merge.Result{}, catalog.Invalidf("only a revert or a restore can override the checks")
	}
	plan.Publication.IsTrial, plan.Publication.Override = options.IsTrial, options.Override
	if err := m.core.Catalog.CheckPublish(ctx, caller, options.Branch, &plan.Publication); err != nil {
		return merge.Result{}, err
	}
	var notes []string
	if plan.IsRestore { // it goes on despite files that cannot be recorded
		notes, err = m.core.Pending.TryToRecord(ctx, caller, options.Branch)
	} else if !options.IsPreview {
		notes, err = m.core.Pending.Record(ctx, caller, options.Branch)
	}
	if err != nil {
		return merge.Result{}, err
	}
	result, err := m.core.Merger.Apply(ctx, caller, plan, expectedHead, options)
	result.Notes = slices.Concat(notes, plan.SourceNotes, result.Notes)
	return result, err
}

// Checks are the verbs of the rules that changes are held to.
type Checks struct {
	*check.Service
	core *Core
}

// Try runs a branch's checks on what a merge of source would make of it, and commits nothing. With whole, or for the
// branch itself, it runs them on all of the source's rows.
func (c Checks) Try(
	ctx context.Context, caller catalog.Caller, source versioning.Revision, options merge.Options, whole bool,
) (merge.Result, error) {
	target := options.Branch
	if !whole && !strings.EqualFold(source.String(), target.String()) {
		options.IsTrial = true
		return Merges{c.core}.Merge(ctx, caller, Source{Revision: source}, options)
	}
	if len(options.Rows) > 0 {
		return merge.Result{}, catalog.Invalidf("a run on all rows merges nothing, so it takes no key or preference")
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
	ctx context.Context, caller catalog.Caller, id int64, expectedSource *versioning.Revision, options merge.Options,
) (merge.Result, error) {
	expected, err := m.core.expect(ctx, caller, expectedSource)
	if err != nil {
		return merge.Result{}, err
	}
	return m.Service.Merge(ctx, caller, id, expected, options)
}
