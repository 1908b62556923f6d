package merge_test

import (
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/tests/internal/model"
)

// deed is what a user did to make a commit.
type deed struct {
	// kind is a step's, or "take", or "copy" for the cherry-pick of an append.
	kind string
	// parts has the values of the column part that it was aimed at.
	parts string
}

const allParts = "abcdefghijklmnopqrstuvwxyz"

func (h *history) any(commits []*model.Commit, kinds ...string) bool {
	return slices.ContainsFunc(commits, func(c *model.Commit) bool { return slices.Contains(kinds, h.deeds[c].kind) })
}

// mustMerge reports whether a merge is plainly free of conflict. The server may refuse any other.
func (h *history) mustMerge(target, source *model.Commit) bool {
	ours, theirs := target.Since(source), source.Since(target)
	all := slices.Concat(target.Ancestors(), theirs)
	if len(model.Bases(target, source)) > 1 || h.any(all, "restore", "take", "pick") || h.any(theirs, "revert") {
		return false
	}
	if h.any(all, "copy") && h.any(all, "revert") || h.any(theirs, "upsert") && h.any(theirs, "merge", "copy") {
		return false
	}
	for _, their := range theirs {
		if slices.ContainsFunc(ours, func(our *model.Commit) bool { return !h.goTogether(h.deeds[our], h.deeds[their]) }) {
			return false
		}
	}
	return true
}

// goTogether reports whether users are promised that a source's deed merges with a target's.
func (h *history) goTogether(ours, theirs deed) bool {
	switch {
	case theirs.kind == "append" || theirs.kind == "copy" || theirs.kind == "merge":
		return true
	case theirs.kind == "column":
		return ours.kind != "column" && ours.kind != "revert"
	case h.shape.version == 3:
		return false
	case theirs.kind == "compact" && (ours.kind == "append" || ours.kind == "copy"):
		return true
	}
	return !strings.ContainsAny(ours.parts, theirs.parts)
}

// mustRevert reports whether a commit and all after it only appended.
func (h *history) mustRevert(head, commit *model.Commit) bool {
	return !slices.ContainsFunc(head.Since(commit.Parents[0]), func(c *model.Commit) bool {
		return h.deeds[c].kind != "append" && h.deeds[c].kind != "merge"
	})
}
