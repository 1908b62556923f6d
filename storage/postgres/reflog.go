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

// RefLogQuery selects moves, newest first, from the last one that is before At, or at that time with
// a version below Version.
type RefLogQuery struct {
	// Key is a ref's. Without one, the moves of all refs are selected, and never their commits.
	Key string
	// SkipCommits leaves out commits and merges, which the history itself shows.
	SkipCommits bool
	At          time.Time
	Version     int64
	Limit       int
}

// RefMoves returns a page of the ref log.
func (db *DB) RefMoves(ctx context.Context, q RefLogQuery) ([]RefMove, error) {
	const notCommits = `action NOT IN ('commit', 'merge')` // as in the index
	filter, args := notCommits, []any{q.At, q.Version, q.Limit}
	if q.Key != "" {
		if filter, args = `key = $4`, append(args, q.Key); q.SkipCommits {
			filter += ` AND ` + notCommits
		}
	}
	return queryAll(ctx, db, pgx.RowToStructByPos[RefMove], `
		SELECT at, version, name, kind, action, old_head, new_head, author FROM tarn_ref_log
		WHERE `+filter+` AND (at, version) < ($1, $2)
		ORDER BY at DESC, version DESC LIMIT $3`, args...)
}
