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
}

// Result is the outcome of a merge that has no conflict.
type Result struct {
	Branch string `json:"branch"`
	// Commit is nil after a dry run, and if there was nothing to do.
	Commit *Commit `json:"commit,omitempty"`
	// Changes is what changed on the branch, or would.
	Changes []Change `json:"changes"`
	// Notes tell a person what is not obvious, such as why nothing changed.
	Notes []string `json:"notes"`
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
