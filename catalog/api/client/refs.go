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
