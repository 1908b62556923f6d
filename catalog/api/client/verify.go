package client

import (
	"context"
	"net/url"
)

// Problem is something that is missing or damaged. One of the store has no Table and no Location.
type Problem struct {
	Revision string `json:"revision" doc:"The first at which it was found."`
	Table    string `json:"table,omitempty"`
	Location string `json:"location,omitempty"`
	Message  string `json:"message"`
}

// Verdict is what was verified, and found.
type Verdict struct {
	Revisions    int       `json:"revisions"`
	Objects      int       `json:"objects"`
	Files        int64     `json:"files"`
	Problems     []Problem `json:"problems" doc:"The first 1,000."`
	ProblemCount int64     `json:"problem_count"`
	Notes        []string  `json:"notes"`
}

// Verify checks a revision or, for none, the whole store and the files of every ref. Problems are no error.
func (c *Client) Verify(ctx context.Context, revision string) (Verdict, error) {
	return get[Verdict](ctx, c, "verify", url.Values{"rev": {revision}})
}
