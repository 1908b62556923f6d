package client

import "context"

// Side is whose version of an entry to keep.
type Side string

// The sides of a merge.
const (
	Source Side = "source"
	Target Side = "target"
)

// MergeOptions are shared by the requests that merge changes into a branch.
type MergeOptions struct {
	Note
	// DryRun reports the outcome and changes nothing.
	DryRun bool `json:"dry_run,omitempty"`
	// Take settles entries, named NS.T or NS, by keeping one side's version whole.
	Take map[string]Side `json:"take,omitempty"`
	// Strict makes any table that both sides changed a conflict. A revert ignores it.
	Strict bool `json:"strict,omitempty"`
	// ExpectedHead is a commit id. The request fails if the branch is anywhere else.
	ExpectedHead string `json:"expected_head,omitempty"`
}

// MergeRequest asks to merge a revision into a branch.
type MergeRequest struct {
	MergeOptions
	Source string `json:"source"`
	Target string `json:"target"`
	// Squash makes a commit with one parent.
	Squash bool `json:"squash,omitempty"`
	// ExpectedSource is a commit id. The request fails if the source is anywhere else.
	ExpectedSource string `json:"expected_source,omitempty"`
}

// Result is the outcome of a merge that has no conflict.
type Result struct {
	Branch string `json:"branch"`
	// Commit is nil after a dry run, and if there was nothing to do.
	Commit *Commit `json:"commit,omitempty"`
	// Changes is what changed on the branch, or would.
	Changes []Change `json:"changes"`
	// Discarded has, for each version that a take sets aside, the difference from it to the one that is kept.
	Discarded []Difference `json:"discarded,omitempty"`
	// Notes tell a person what is not obvious, such as why nothing changed.
	Notes []string `json:"notes"`
	// Checks is nil if none ran.
	Checks *CheckRun `json:"checks,omitempty"`
}

// Conflict is an entry that cannot be merged.
type Conflict struct {
	Entry
	Reason string `json:"reason"`
	// Hint is the way out.
	Hint string `json:"hint"`
}

// Merge merges in one commit. If anything conflicts, also in a dry run, nothing changes and the
// error is an *Error that lists every conflict.
func (c *Client) Merge(ctx context.Context, request MergeRequest) (Result, error) {
	return post[Result](ctx, c, "merge", request)
}

// RevertRequest asks to undo commits on a branch, keeping what came later.
type RevertRequest struct {
	MergeOptions
	// Commit is a revision, or a range FROM..TO, which leaves FROM itself alone.
	Commit string `json:"commit"`
	Branch string `json:"branch"`
	// OverrideChecks is an admin's reason to skip the branch's checks.
	OverrideChecks string `json:"override_checks,omitempty"`
}

// Revert undoes commits in one new commit. It conflicts as Merge does. Source, in Take, is the
// version from before the commits.
func (c *Client) Revert(ctx context.Context, request RevertRequest) (Result, error) {
	return post[Result](ctx, c, "revert", request)
}

// CherryPickRequest asks to apply one commit's changes to a branch.
type CherryPickRequest struct {
	MergeOptions
	Commit string `json:"commit"`
	Branch string `json:"branch"`
}

// CherryPick applies a commit's changes in a new commit. It conflicts as Merge does.
func (c *Client) CherryPick(ctx context.Context, request CherryPickRequest) (Result, error) {
	return post[Result](ctx, c, "cherry-pick", request)
}

// RestoreRequest asks to make entries of a branch as they were at a revision.
type RestoreRequest struct {
	Note
	// Name is a table or view NS.T, or a namespace with all in it. Give either Name or All.
	Name         string `json:"name,omitempty"`
	All          bool   `json:"all,omitempty"`
	From         string `json:"from"`
	Branch       string `json:"branch"`
	DryRun       bool   `json:"dry_run,omitempty"`
	ExpectedHead string `json:"expected_head,omitempty"`
	// OverrideChecks is an admin's reason to skip the branch's checks.
	OverrideChecks string `json:"override_checks,omitempty"`
}

// Restore restores in one new commit. It sets later changes aside, and so never conflicts.
func (c *Client) Restore(ctx context.Context, request RestoreRequest) (Result, error) {
	return post[Result](ctx, c, "restore", request)
}
