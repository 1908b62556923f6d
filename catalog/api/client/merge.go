package client

import "context"

// Side is whose version of an entry to keep.
type Side string

// The sides of a merge.
const (
	Source Side = "source"
	Target Side = "target"
	// Both is for Prefer alone.
	Both Side = "both"
)

// MergeOptions are shared by the requests that merge changes into a branch.
type MergeOptions struct {
	Note
	ID           string              `json:"id,omitempty" doc:"A new UUID, by which to find it in /running-merges. By default the server makes one."`
	DryRun       bool                `json:"dry_run,omitempty" doc:"Report the outcome and change nothing."`
	Take         map[string]Side     `json:"take,omitempty" schema:"side" doc:"Keeps one side's version whole. A key NS.T applies whenever the source changed that table. A key NS applies to conflicts in that namespace."`
	Key          map[string][]string `json:"key,omitempty" doc:"For a table NS.T, the columns that identify a row. They overrule tarn.merge.key and the identifier fields."`
	Prefer       map[string]Side     `json:"prefer,omitempty" schema:"preference" doc:"For a table NS.T, the side whose rows stay where rows conflict. The rest of both sides' work is kept."`
	ConflictRows int                 `json:"conflict_rows,omitempty" doc:"How many conflicting rows of each table to show: 10 by default, and 10,000 at most."`
	Strict       bool                `json:"strict,omitempty" doc:"Makes any table that both sides changed a conflict. A revert ignores it."`
	ExpectedHead string              `json:"expected_head,omitempty" schema:"ExpectedHead"`
}

// MergeRequest asks to merge a revision into a branch.
type MergeRequest struct {
	MergeOptions
	Source         string `json:"source" schema:"Revision"`
	Target         string `json:"target" doc:"A branch."`
	Squash         bool   `json:"squash,omitempty" doc:"Make a commit with one parent."`
	ExpectedSource string `json:"expected_source,omitempty" doc:"A commit id. The request fails if the source is anywhere else."`
	// Only is nil for a whole merge.
	Only []string `json:"only,omitzero" required:"false" doc:"Merges only these tables or views NS.T, or namespaces with all in them, in a commit with one parent. A later merge brings the rest."`
}

// Result is an outcome without conflicts. It has no commit after a dry run, or if there was nothing to do.
type Result struct {
	Branch    string       `json:"branch"`
	Commit    *Commit      `json:"commit,omitempty"`
	Changes   []Change     `json:"changes" doc:"What changed on the branch, or would."`
	Discarded []Difference `json:"discarded,omitempty" doc:"For each version that a take sets aside, the difference from it to the one that is kept."`
	Notes     []string     `json:"notes" doc:"What a person should know, such as why nothing changed."`
	// Checks is nil if none ran.
	Checks *CheckRun `json:"checks,omitempty"`
}

// Conflict is an entry that cannot be merged.
type Conflict struct {
	Entry
	Reason string `json:"reason"`
	Hint   string `json:"hint" doc:"The way out."`
	// Rows is nil unless rows are what conflicts.
	Rows *RowConflicts `json:"rows,omitempty"`
}

// Merge merges in one commit. If anything conflicts, also in a dry run, nothing changes and the
// error is an *Error that lists every conflict.
func (c *Client) Merge(ctx context.Context, request MergeRequest) (Result, error) {
	return post[Result](ctx, c, "merge", request)
}

// RevertRequest asks to undo commits on a branch, keeping what came later. In take, source is the version
// from before them.
type RevertRequest struct {
	MergeOptions
	Commit         string `json:"commit" doc:"A revision, or a range FROM..TO, which leaves FROM itself alone."`
	Branch         string `json:"branch"`
	OverrideChecks string `json:"override_checks,omitempty" doc:"An admin's reason to skip the branch's checks."`
}

// Revert undoes commits in one new commit. It conflicts as Merge does. Source, in Take, is the
// version from before the commits.
func (c *Client) Revert(ctx context.Context, request RevertRequest) (Result, error) {
	return post[Result](ctx, c, "revert", request)
}

// CherryPickRequest asks to apply the changes of a commit, or of a range, to a branch.
type CherryPickRequest struct {
	MergeOptions
	Commit string `json:"commit" doc:"A revision, or a range FROM..TO, which leaves FROM itself out."`
	Branch string `json:"branch"`
}

// CherryPick applies commits' changes in one new commit. It conflicts as Merge does.
func (c *Client) CherryPick(ctx context.Context, request CherryPickRequest) (Result, error) {
	return post[Result](ctx, c, "cherry-pick", request)
}

// RestoreRequest asks to make entries of a branch as they were at a revision. Give either name or all.
type RestoreRequest struct {
	Note
	Name           string `json:"name,omitempty" doc:"A table or view NS.T, or a namespace with all in it."`
	All            bool   `json:"all,omitempty"`
	From           string `json:"from" schema:"Revision"`
	Branch         string `json:"branch"`
	DryRun         bool   `json:"dry_run,omitempty" doc:"Report the outcome and change nothing."`
	ExpectedHead   string `json:"expected_head,omitempty" schema:"ExpectedHead"`
	OverrideChecks string `json:"override_checks,omitempty" doc:"An admin's reason to skip the branch's checks."`
}

// Restore restores in one new commit. It sets later changes aside, and so never conflicts.
func (c *Client) Restore(ctx context.Context, request RestoreRequest) (Result, error) {
	return post[Result](ctx, c, "restore", request)
}
