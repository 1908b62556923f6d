package postgres

import (
	"context"
	"errors"
)

// MergeRequestStore keeps merge requests.
type MergeRequestStore struct{ *conn }

// MergeRequest is one row. Its Body is its package's business.
type MergeRequest struct {
	ID                    int64
	Source, Target, State string
	IsAuto                bool
	Body                  []byte
}

// ErrRequestOpen means that the two branches have an open request already.
var ErrRequestOpen = errors.New("a request is open")

// AddMergeRequest returns the new request's id.
func (s MergeRequestStore) AddMergeRequest(ctx context.Context, r MergeRequest) (int64, error) {
	id, err := queryOne[int64](ctx, s, `
		INSERT INTO tarn_merge_requests (source, target, state, is_auto, body) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT DO NOTHING RETURNING id`, r.Source, r.Target, r.State, r.IsAuto, r.Body)
	if errors.Is(err, ErrNotFound) {
		err = ErrRequestOpen
	}
	return id, err
}

// UpdateMergeRequest stores all but a request's branches.
func (s MergeRequestStore) UpdateMergeRequest(ctx context.Context, r MergeRequest) error {
	return s.exec(ctx, `
		UPDATE tarn_merge_requests SET state = $2, is_auto = $3, body = $4 WHERE id = $1`,
		r.ID, r.State, r.IsAuto, r.Body)
}

// MergeRequestQuery selects requests. A zero field selects all.
type MergeRequestQuery struct {
	ID, Before int64
	State      string
	// Source is in lower case.
	Source   string
	OnlyAuto bool
	Limit    int
}

// MergeRequests returns requests, newest first.
func (s MergeRequestStore) MergeRequests(ctx context.Context, q MergeRequestQuery) ([]MergeRequest, error) {
	return queryAll[MergeRequest](ctx, s, `
		SELECT id, source, target, state, is_auto, body FROM tarn_merge_requests
		WHERE ($1::bigint = 0 OR id = $1) AND ($2::bigint = 0 OR id < $2) AND ($3 = '' OR state = $3)
		AND (is_auto OR NOT $4) AND ($6 = '' OR source = $6)
		ORDER BY id DESC LIMIT $5`, q.ID, q.Before, q.State, q.OnlyAuto, q.Limit, q.Source)
}
