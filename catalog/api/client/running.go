package client

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// KeyHeader carries a UUID that makes a merge, a revert or a cherry-pick safe to repeat.
const KeyHeader = "Idempotency-Key"

type idempotencyKey struct{}

// WithKey returns a context whose requests carry a key in KeyHeader. It is for one request and its repeats.
func WithKey(ctx context.Context, key string) context.Context {
	return context.WithValue(ctx, idempotencyKey{}, key)
}

// RunningMerge is a merge, a revert or a cherry-pick that a server is working on.
type RunningMerge struct {
	ID         string    `json:"id"`
	Kind       string    `json:"kind" enum:"merge,revert,cherry-pick"`
	Source     string    `json:"source,omitempty" doc:"The revision or range, as it was given. It is left out if the caller may not read it."`
	Target     string    `json:"target" doc:"The branch."`
	Author     string    `json:"author"`
	StartedAt  time.Time `json:"started_at"`
	DryRun     bool      `json:"dry_run,omitempty"`
	Table      string    `json:"table,omitempty" doc:"The table with the most row work left, once there is any."`
	DoneBytes  int64     `json:"done_bytes" doc:"Of that table's data files."`
	TotalBytes int64     `json:"total_bytes" doc:"It may grow."`
}

// RunningMergeList has the oldest first.
type RunningMergeList struct {
	Merges []RunningMerge `json:"merges"`
}

// RunningMerges lists those that have run for over a second, on any server.
func (c *Client) RunningMerges(ctx context.Context) ([]RunningMerge, error) {
	list, err := get[RunningMergeList](ctx, c, "running-merges", nil)
	return list.Merges, err
}

// CancelMerge stops a running merge. If it succeeds, that merge never lands.
func (c *Client) CancelMerge(ctx context.Context, id string) (RunningMerge, error) {
	return call[RunningMerge](ctx, c, http.MethodDelete, "running-merges/"+url.PathEscape(id), nil, nil)
}
