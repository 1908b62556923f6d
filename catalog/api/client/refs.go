package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"time"
)

// RefKind is Branch or Tag.
type RefKind string

// The kinds of ref.
const (
	Branch RefKind = "branch"
	Tag    RefKind = "tag"
)

func (k RefKind) path() string {
	if k == Tag {
		return "tags"
	}
	return "branches"
}

// Ref is a branch or tag. Author, Message and Meta are those of its creation.
type Ref struct {
	Name      string            `json:"name"`
	Kind      RefKind           `json:"kind" enum:"branch,tag"`
	Head      Commit            `json:"head"`
	Author    string            `json:"author"`
	Message   string            `json:"message"`
	Meta      map[string]string `json:"meta"`
	CreatedAt time.Time         `json:"created_at"`
	ExpiresAt time.Time         `json:"expires_at,omitzero" doc:"When a branch with a time to live is deleted."`
	Notes     []string          `json:"notes,omitempty" doc:"What was done about unrecorded files of Hive tables."`
}

// RefPage is a page of refs, by name.
type RefPage struct {
	Refs          []Ref  `json:"refs"`
	NextPageToken string `json:"next_page_token,omitempty" schema:"PageToken"`
}

// NewRef asks for a branch or tag, from main by default.
type NewRef struct {
	Note
	Name       string `json:"name" maxLength:"200" doc:"ASCII letters, digits and . _ - /. Branches and tags share their names, which match without regard to case."`
	From       string `json:"from,omitempty" schema:"Revision"`
	TTLSeconds int64  `json:"ttl_seconds,omitempty" minimum:"0" doc:"Makes a branch delete itself after that long."`
	CheckFiles bool   `json:"check_files,omitempty" doc:"Refuses a revision that has lost files of the tables in which it differs from main."`
}

// CreateRef creates a branch or tag.
func (c *Client) CreateRef(ctx context.Context, kind RefKind, ref NewRef) (Ref, error) {
	return post[Ref](ctx, c, kind.path(), ref)
}

// Ref returns a branch or tag.
func (c *Client) Ref(ctx context.Context, kind RefKind, name string) (Ref, error) {
	return get[Ref](ctx, c, kind.path()+"/"+url.PathEscape(name), nil)
}

// Refs yields all branches, or all tags, by name.
func (c *Client) Refs(ctx context.Context, kind RefKind) iter.Seq2[Ref, error] {
	return pages(ctx, c, kind.path(), url.Values{}, func(p RefPage) ([]Ref, string) { return p.Refs, p.NextPageToken })
}

// DeleteRef deletes a branch or tag, and returns it as it last stood.
func (c *Client) DeleteRef(ctx context.Context, kind RefKind, name string) (Ref, error) {
	return call[Ref](ctx, c, http.MethodDelete, kind.path()+"/"+url.PathEscape(name), nil, nil)
}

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
