package merge

import (
	"context"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/versioning"
)

// hasPickedFromTarget reports whether the source's branch has cherry-picked a commit of the target's since the bases.
func (a *attempt) hasPickedFromTarget(ctx context.Context) (bool, error) {
	for commit, err := range a.catalog.Log(ctx, a.origin.source.Commit) {
		if err != nil {
			return false, err
		}
		if !a.followsBase(commit) {
			break
		}
		if isFromTarget, err := a.picksFromTarget(ctx, commit); isFromTarget || err != nil {
			return isFromTarget, err
		}
	}
	return false, nil
}

func (a *attempt) picksFromTarget(ctx context.Context, commit *versioning.Commit) (bool, error) {
	picked := commit.Meta[picksMeta]
	if _, last, isRange := strings.Cut(picked, ".."); isRange {
		picked = last
	}
	id, _ := hex.DecodeString(picked) // the length tells
	if len(id) != len(commit.ID) {
		return false, nil
	}
	original, err := a.catalog.Commit(ctx, versioning.CommitID(id))
	if err != nil {
		return false, err
	}
	return a.isAncestor(ctx, original, a.start.Commit)
}

func (a *attempt) followsBase(commit *versioning.Commit) bool {
	isBefore := func(base *catalog.Reader) bool { return base.Commit.Time.Before(commit.Time) }
	return slices.ContainsFunc(a.origin.bases, isBefore)
}

// visitPicks is format.MergeInput.VisitPicks.
func (a *attempt) visitPicks(ctx context.Context, visit func(before, after *catalog.Reader) error) (bool, error) {
	picks, err := a.picksSinceBases(ctx)
	for i := 0; i < len(picks) && err == nil; i++ {
		err = a.visitCommit(ctx, picks[i], visit)
	}
	if isGoneForGood(err) {
		return false, nil
	}
	return err == nil, err
}

func (a *attempt) visitCommit(
	ctx context.Context, commit *versioning.Commit, visit func(before, after *catalog.Reader) error,
) error {
	before, err := a.catalog.ReadCommit(ctx, commit.Parents[0])
	if err != nil {
		return err
	}
	after, err := a.catalog.ReadCommit(ctx, commit.ID)
	if err != nil {
		return err
	}
	return visit(before, after)
}

// picksSinceBases returns the cherry-picks and restores on both sides, and on the branches that those have merged.
func (a *attempt) picksSinceBases(ctx context.Context) (picks []*versioning.Commit, err error) {
	seen := map[versioning.CommitID]bool{}
	heads := []versioning.CommitID{a.origin.source.Commit.ID, a.start.Commit.ID}
	for i := 0; i < len(heads); i++ {
		head, err := a.catalog.Commit(ctx, heads[i])
		if err != nil {
			return nil, err
		}
		for commit, err := range a.catalog.Log(ctx, head) {
			if err != nil {
				return nil, err
			}
			if seen[commit.ID] || !a.followsBase(commit) {
				break
			}
			seen[commit.ID] = true
			if commit.Meta[picksMeta] != "" || commit.Meta[restoreMeta] != "" {
				picks = append(picks, commit)
			}
			if merged, isMerge := commit.Merged(); isMerge {
				heads = append(heads, merged)
			}
		}
	}
	return picks, nil
}
