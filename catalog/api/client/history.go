package client

import (
	"context"
	"iter"
	"net/url"
	"strconv"
	"time"
)

// Note describes a change. The author is the client's.
type Note struct {
	Message string            `json:"message,omitempty"`
	Meta    map[string]string `json:"meta,omitempty" doc:"Such as a code revision or a run id."`
}

// Metadata returns Meta, for any request that has a Note.
func (n Note) Metadata() map[string]string { return n.Meta }

// Commit is a point in the catalog's history.
type Commit struct {
	ID      string            `json:"id" schema:"CommitID"`
	Parents []string          `json:"parents" schema:"CommitID" doc:"For a merge, the target and then the source."`
	Author  string            `json:"author"`
	Time    time.Time         `json:"time"`
	Message string            `json:"message"`
	Meta    map[string]string `json:"meta"`
}

// LogQuery selects commits from a revision's own history, that is, its first parents.
type LogQuery struct {
	Revision string            `query:"rev" schema:"Revision" doc:"The default is main. A name that ends in @REV overrides it."`
	Table    string            `query:"table" doc:"Keeps the commits that changed NS.T, also under its earlier names, or a table that had the name before it."`
	Since    string            `query:"since" doc:"Keeps commits from this time on: 2026-03-01, RFC 3339, or a distance such as 2 hours ago. Without an offset it is UTC."`
	Until    string            `query:"until" doc:"Keeps commits up to this time."`
	Author   string            `query:"author" doc:"Keeps one author's commits, without regard to case."`
	Meta     map[string]string `query:"meta" doc:"KEY=VALUE. Keeps the commits that have every pair given."`
	// PageSize is how many commits one request asks for. Zero leaves it to the server.
	PageSize int
}

// LogPage is a page of commits, newest first. It may be short, or empty, and still have a next page.
type LogPage struct {
	Commits       []Commit `json:"commits"`
	NextPageToken string   `json:"next_page_token,omitempty" schema:"PageToken"`
}

// Resolve returns the commit that a revision names.
func (c *Client) Resolve(ctx context.Context, revision string) (Commit, error) {
	return get[Commit](ctx, c, "commit", url.Values{"rev": {revision}})
}

// Log yields the commits that match, newest first.
func (c *Client) Log(ctx context.Context, q LogQuery) iter.Seq2[Commit, error] {
	query := queryOf(q)
	if q.PageSize > 0 {
		query.Set("limit", strconv.Itoa(q.PageSize))
	}
	return pages(ctx, c, "log", query, func(p LogPage) ([]Commit, string) { return p.Commits, p.NextPageToken })
}
