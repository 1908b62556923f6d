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
		isBefore := func(base *catalog.Reader) bool { return base.Commit.Time.Before(commit.Time) }
		if !slices.ContainsFunc(a.origin.bases, isBefore) {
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
