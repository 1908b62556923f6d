package merge

import (
	"context"
	"fmt"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/versioning"
)

// Keys in the metadata of the commits made here.
const (
	revertsMeta = "tarn.reverts"
	picksMeta   = "tarn.cherry-picks"
	restoreMeta = "tarn.restores"
)

// PlanRevert plans to undo a commit on a branch or, with after, all commits that follow after up to it, and to keep
// what came later. A merge is undone by its first parent.
func (m *Merger) PlanRevert(
	ctx context.Context, caller catalog.Caller, after *versioning.Revision, last, branch versioning.Revision,
) (Plan, error) {
	base, source, err := m.endsOf(ctx, caller, after, last)
	if err != nil {
		return Plan{}, err
	}
	undone, message := base.Commit.ID.String(), `Revert "`+subjectOf(base.Commit)+`"`
	if after != nil {
		undone = source.Commit.ID.String() + ".." + undone
		message = fmt.Sprintf("Revert %s..%s", source.Commit.ID.Short(), base.Commit.ID.Short())
	}
	from := origin{name: "the revert", mode: format.Undo, source: source, bases: []*catalog.Reader{base}}
	publication := catalog.Publication{Source: source.Commit, SourceBranch: branch.Start(), IsUndo: true}
	return Plan{Publication: publication, carryOut: func(ctx context.Context, a *attempt) error {
		held, err := m.isAncestor(ctx, base.Commit, a.start.Commit)
		if err != nil {
			return err
		}
		if !held {
			return catalog.Invalidf("%s is not in the history of %s, so there is nothing to revert",
				base.Commit.ID.Short(), a.branch)
		}
		a.writer.Describe(message, map[string]string{revertsMeta: undone})
		err = a.bring(ctx, from)
		if err == nil && len(a.changes) == 0 {
			a.note("Nothing is left to undo on %s.", a.branch)
		}
		return err
	}}, nil
}

// PlanCherryPick plans to apply what one commit changed against its first parent or, with after, against that commit.
func (m *Merger) PlanCherryPick(
	ctx context.Context, caller catalog.Caller, after *versioning.Revision, last versioning.Revision,
) (Plan, error) {
	source, base, err := m.endsOf(ctx, caller, after, last)
	if err != nil {
		return Plan{}, err
	}
	name := "commit " + source.Commit.ID.Short()
	picked, message := source.Commit.ID.String(), source.Commit.Message
	if after != nil {
		span := base.Commit.ID.Short() + ".." + source.Commit.ID.Short()
		name = "the range " + span
		picked, message = base.Commit.ID.String()+".."+picked, "Cherry-pick "+span
	}
	from := origin{name: name, mode: format.CherryPick, source: source, bases: []*catalog.Reader{base}}
	from.branch, err = m.branchNamed(ctx, last)
	if err != nil {
		return Plan{}, err
	}
	publication := catalog.Publication{Source: source.Commit, SourceBranch: from.branch}
	return Plan{Publication: publication, carryOut: func(ctx context.Context, a *attempt) error {
		a.writer.Describe(message, map[string]string{picksMeta: picked})
		err := a.bring(ctx, from)
		if err == nil && len(a.changes) == 0 {
			a.note("%s already has what %s changed.", a.branch, from.name)
		}
		return err
	}}, nil
}

// endsOf returns the catalog at last, and at after or else last's first parent.
func (m *Merger) endsOf(
	ctx context.Context, caller catalog.Caller, after *versioning.Revision, last versioning.Revision,
) (later, earlier *catalog.Reader, err error) {
	later, err = m.catalog.Read(ctx, caller, last)
	if err != nil {
		return nil, nil, err
	}
	// Its message goes into the new commit's.
	later.Commit, err = m.catalog.Redact(ctx, later, later.Commit)
	if err != nil {
		return nil, nil, err
	}
	if after == nil {
		if len(later.Commit.Parents) == 0 {
			return nil, nil, catalog.Invalidf("%s is the catalog's first commit, which changes nothing", last)
		}
		earlier, err = m.catalog.ReadCommit(ctx, later.Commit.Parents[0])
		return later, earlier, err
	}
	earlier, err = m.catalog.Read(ctx, caller, *after)
	if err != nil {
		return nil, nil, err
	}
	ordered, err := m.isAncestor(ctx, earlier.Commit, later.Commit)
	if err == nil && (!ordered || earlier.Commit.ID == later.Commit.ID) {
		err = catalog.Invalidf("invalid range %s..%s: the first must be an ancestor of the second", after, last)
	}
	return later, earlier, err
}

func (m *Merger) isAncestor(ctx context.Context, ancestor, of *versioning.Commit) (bool, error) {
	bases, err := m.catalog.MergeBases(ctx, ancestor, of)
	return err == nil && bases[0].ID == ancestor.ID, err
}

func subjectOf(commit *versioning.Commit) string {
	subject, _, _ := strings.Cut(commit.Message, "\n")
	return fmt.Sprintf("%.200s", subject)
}
