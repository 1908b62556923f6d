package client

import (
	"context"
	"iter"
	"net/url"
	"strconv"
	"time"
)

// ResetRequest asks to move a branch to any commit.
type ResetRequest struct {
	Branch string `json:"branch"`
	To     string `json:"to"`
	// ExpectedHead is a commit id. The request fails if the branch is anywhere else.
	ExpectedHead string `json:"expected_head,omitempty"`
}

// ResetResult says where a branch stood and where it stands. Resetting it to From undoes the reset.
type ResetResult struct {
	Branch string `json:"branch"`
	From   Commit `json:"from"`
	To     Commit `json:"to"`
	// Notes say what was done about unrecorded files of Hive tables.
	Notes []string `json:"notes,omitempty"`
}

// Reset moves a branch without making a commit.
func (c *Client) Reset(ctx context.Context, request ResetRequest) (ResetResult, error) {
	return post[ResetResult](ctx, c, "reset", request)
}

// RefMove is an entry of the ref log. From and To are commit ids.
type RefMove struct {
	Name string  `json:"name"`
	Kind RefKind `json:"kind"`
	// Action is create, commit, merge, reset, delete or expire. One move can hold several commits.
	Action string `json:"action"`
	// From is empty when the ref was created, and To when it was deleted.
	From   string    `json:"from,omitempty"`
	To     string    `json:"to,omitempty"`
	Author string    `json:"author"`
	Time   time.Time `json:"time"`
}

// RefLogQuery selects entries of the ref log.
type RefLogQuery struct {
	// Ref names a branch or tag, which may have been deleted. Empty means all, without their commits.
	Ref string
	// SkipCommits leaves out commits and merges.
	SkipCommits bool
}

// RefLogPage is a page of the ref log, newest first.
type RefLogPage struct {
	Moves         []RefMove `json:"moves"`
	NextPageToken string    `json:"next_page_token,omitempty"`
}

// RefLog yields moves of refs, newest first.
func (c *Client) RefLog(ctx context.Context, q RefLogQuery) iter.Seq2[RefMove, error] {
	query := url.Values{"ref": {q.Ref}, "skip_commits": {strconv.FormatBool(q.SkipCommits)}}
	return pages(ctx, c, "reflog", query, func(p RefLogPage) ([]RefMove, string) { return p.Moves, p.NextPageToken })
}
