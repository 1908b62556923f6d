package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// RefMove is a row of the ref log. OldHead is nil for a creation and NewHead for a deletion.
type RefMove struct {
	At                 time.Time
	Version            int64
	Name, Kind, Action string
	OldHead, NewHead   []byte
	Author             string
}

// RefMoves returns up to limit moves of a ref, newest first, starting with the last one that is
// before the given time, or at that time with a version below the given one.
func (db *DB) RefMoves(ctx context.Context, key string, at time.Time, version int64, limit int) ([]RefMove, error) {
	return queryAll(ctx, db, pgx.RowToStructByPos[RefMove], `
		SELECT at, version, name, kind, action, old_head, new_head, author FROM tarn_ref_log
		WHERE key = $1 AND (at, version) < ($2, $3)
		ORDER BY at DESC, version DESC LIMIT $4`, key, at, version, limit)
}
