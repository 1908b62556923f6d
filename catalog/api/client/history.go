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
	Meta    map[string]string `json:"meta,omitempty"`
}

// Metadata returns Meta, for any request that has a Note.
func (n Note) Metadata() map[string]string { return n.Meta }

// Commit is a point in the catalog's history.
type Commit struct {
	ID string `json:"id"`
	// Parents holds the target and then the source for a merge.
	Parents []string          `json:"parents"`
	Author  string            `json:"author"`
	Time    time.Time         `json:"time"`
	Message string            `json:"message"`
	Meta    map[string]string `json:"meta"`
}

// LogQuery selects commits from a revision's own history, that is, its first parents.
type LogQuery struct {
	// Revision is main if empty, here and in every other request.
	Revision string
	// Table keeps the commits that changed one table or view, named NS.T.
	Table string
	// Since and Until are times as REF@{TIME} spells them.
	Since, Until string
	Author       string
	// Meta keeps the commits that have all of these pairs.
	Meta map[string]string
	// PageSize is how many commits one request asks for. Zero leaves it to the server.
	PageSize int
}

// LogPage is one reply to a LogQuery. It may be short, or empty, and still have a next page.
type LogPage struct {
	Commits       []Commit `json:"commits"`
	NextPageToken string   `json:"next_page_token,omitempty"`
}

// Resolve returns the commit that a revision names.
func (c *Client) Resolve(ctx context.Context, revision string) (Commit, error) {
	return get[Commit](ctx, c, "commit", url.Values{"rev": {revision}})
}

// Log yields the commits that match, newest first.
func (c *Client) Log(ctx context.Context, q LogQuery) iter.Seq2[Commit, error] {
	query := url.Values{"rev": {q.Revision}, "table": {q.Table}, "since": {q.Since}, "until": {q.Until}, "author": {q.Author}}
	for key, value := range q.Meta {
		query.Add("meta", key+"="+value)
	}
	if q.PageSize > 0 {
		query.Set("limit", strconv.Itoa(q.PageSize))
	}
	return pages(ctx, c, "log", query, func(p LogPage) ([]Commit, string) { return p.Commits, p.NextPageToken })
}
