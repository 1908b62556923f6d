package client

import (
	"context"
	"iter"
	"time"
)

// ResetRequest asks to move a branch to any commit.
type ResetRequest struct {
	Branch       string `json:"branch"`
	To           string `json:"to" schema:"Revision"`
	ExpectedHead string `json:"expected_head,omitempty" schema:"ExpectedHead"`
}

// ResetResult says where a branch stood and where it stands. Resetting it to From undoes the reset.
type ResetResult struct {
	Branch string   `json:"branch"`
	From   Commit   `json:"from"`
	To     Commit   `json:"to"`
	Notes  []string `json:"notes,omitempty" doc:"What was done about unrecorded files of Hive tables."`
}

// Reset moves a branch without making a commit.
func (c *Client) Reset(ctx context.Context, request ResetRequest) (ResetResult, error) {
	return post[ResetResult](ctx, c, "reset", request)
}

// RefMove is a move of a ref, which can hold several commits. A creation has no from, and a deletion no to.
type RefMove struct {
	Name   string    `json:"name"`
	Kind   RefKind   `json:"kind" enum:"branch,tag"`
	Action string    `json:"action" doc:"One of create, commit, merge, reset, delete and expire."`
	From   string    `json:"from,omitempty" schema:"CommitID"`
	To     string    `json:"to,omitempty" schema:"CommitID"`
	Author string    `json:"author"`
	Time   time.Time `json:"time"`
}

// RefLogQuery selects entries of the ref log.
type RefLogQuery struct {
	Ref         string `query:"ref" doc:"A branch or tag, which may have been deleted. The default is all refs, without their commits and merges."`
	SkipCommits bool   `query:"skip_commits" default:"false" doc:"Leaves out commits and merges."`
}

// RefLogPage is a page of the ref log, newest first.
type RefLogPage struct {
	Moves         []RefMove `json:"moves"`
	NextPageToken string    `json:"next_page_token,omitempty" schema:"PageToken"`
}

// RefLog yields moves of refs, newest first.
func (c *Client) RefLog(ctx context.Context, q RefLogQuery) iter.Seq2[RefMove, error] {
	return pages(ctx, c, "reflog", queryOf(q), func(p RefLogPage) ([]RefMove, string) {
		return p.Moves, p.NextPageToken
	})
}
