package postgres

import (
	"context"
	"time"
)

// FollowStore keeps the branches that are exported whenever they change.
type FollowStore struct{ *conn }

// Follow is the record of a branch that is exported whenever it changes.
type Follow struct {
	Destination string
	Details     []byte
	// RanAt is when it last ran, and SinceRun the time since.
	RanAt    time.Time
	SinceRun time.Duration
}

const followColumns = `destination, details, ran_at, statement_timestamp() - ran_at`

// PutFollow adds or replaces the follow to a destination, as having just run.
func (s FollowStore) PutFollow(ctx context.Context, destination string, details []byte) error {
	return s.exec(ctx, `
		INSERT INTO tarn_export_follows VALUES ($1, $2)
		ON CONFLICT (destination) DO UPDATE SET details = excluded.details, ran_at = excluded.ran_at`,
		destination, details)
}

// UpdateFollow is PutFollow, unless the follow has been deleted.
func (s FollowStore) UpdateFollow(ctx context.Context, destination string, details []byte) error {
	return s.exec(ctx, `
		UPDATE tarn_export_follows SET details = $2, ran_at = statement_timestamp() WHERE destination = $1`,
		destination, details)
}

// Follow returns the follow to a destination, or ErrNotFound.
func (s FollowStore) Follow(ctx context.Context, destination string) (Follow, error) {
	return queryOne[Follow](ctx, s, `
		SELECT `+followColumns+` FROM tarn_export_follows WHERE destination = $1`, destination)
}

// Follows returns all follows.
func (s FollowStore) Follows(ctx context.Context) ([]Follow, error) {
	return queryAll[Follow](ctx, s, `SELECT `+followColumns+` FROM tarn_export_follows ORDER BY destination`)
}

// DeleteFollow removes the follow to a destination and returns it, or ErrNotFound.
func (s FollowStore) DeleteFollow(ctx context.Context, destination string) (Follow, error) {
	return queryOne[Follow](ctx, s, `
		DELETE FROM tarn_export_follows WHERE destination = $1 RETURNING `+followColumns, destination)
}
