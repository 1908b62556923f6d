package client

import "context"

// EraseRequest asks what pins the rows that a table on main no longer has and, with Confirm, erases them.
type EraseRequest struct {
	Table   string `json:"table"`
	Confirm bool   `json:"confirm,omitempty" doc:"Erase them, for good."`
}

// Pin is something that keeps old rows of a table.
type Pin struct {
	Kind string `json:"kind" enum:"branch,tag,history,snapshot,export,namesake,quarantine,samples"`
	Name string `json:"name"`
	Fate string `json:"fate" doc:"What the erasure does to it."`
}

// Erasure has a Collection if it was confirmed.
type Erasure struct {
	Table      string      `json:"table"`
	Pins       []Pin       `json:"pins"`
	Collection *Collection `json:"collection,omitempty"`
}

// Erase can be repeated if it was cut short.
func (c *Client) Erase(ctx context.Context, request EraseRequest) (Erasure, error) {
	return post[Erasure](ctx, c, "erase", request)
}
