package client

import "context"

// EraseRequest asks what pins the rows that a table on main no longer has and, with Confirm, erases them.
type EraseRequest struct {
	Table   string `json:"table"`
	Confirm bool   `json:"confirm,omitempty"`
}

// Pin is something that keeps old rows of a table.
type Pin struct {
	// Kind is branch, tag, history, snapshot, export, namesake, quarantine or samples.
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Fate is what the erasure does to it.
	Fate string `json:"fate"`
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
