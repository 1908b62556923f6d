package postgres

import (
	"context"
	"time"
)

// RefLogStore keeps the moves of refs.
type RefLogStore struct{ *conn }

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
func (s RefLogStore) RefMoves(ctx context.Context, q RefLogQuery) ([]RefMove, error) {
	const notCommits = `action NOT IN ('commit', 'merge')` // as in the index
	filter, args := notCommits, []any{q.At, q.Version, q.Limit}
	if q.Key != "" {
		filter, args = `key = $4`, append(args, q.Key)
		if q.SkipCommits {
			filter += ` AND ` + notCommits
		}
	}
	return queryAll[RefMove](ctx, s, `
		SELECT at, version, name, kind, action, old_head, new_head, author FROM tarn_ref_log
		WHERE `+filter+` AND (at, version) < ($1, $2)
		ORDER BY at DESC, version DESC LIMIT $3`, args...)
}

// LoggedRefs returns up to limit keys that follow after, of all refs that there have ever been.
func (s RefLogStore) LoggedRefs(ctx context.Context, after string, limit int) ([]string, error) {
	return queryAll[string](ctx, s, `
		WITH RECURSIVE keys AS (
			SELECT min(key) AS key FROM tarn_ref_log WHERE key > $1
			UNION ALL SELECT (SELECT min(key) FROM tarn_ref_log WHERE key > keys.key) FROM keys WHERE key IS NOT NULL)
		SELECT key FROM keys WHERE key IS NOT NULL LIMIT $2`, after, limit)
}

// PruneRefLog deletes up to limit plain commits from a ref's log, among those after a time, and returns the time
// to go on from, or nil. Only a move between two expired commits goes, so that REF@{TIME} still finds an expired one.
func (s RefLogStore) PruneRefLog(
	ctx context.Context, key string, after, before time.Time, limit int,
) (*time.Time, error) {
	return queryOne[*time.Time](ctx, s, `
		WITH page AS (SELECT * FROM tarn_ref_log WHERE key = $1 AND at > $2 AND at < $3 ORDER BY at LIMIT $4),
		deleted AS (
			DELETE FROM tarn_ref_log l USING page p
			WHERE (l.key, l.at, l.version) = (p.key, p.at, p.version) AND p.action = 'commit'
			AND (SELECT count(expired_at) FROM tarn_commits WHERE id IN (p.old_head, p.new_head)) = 2)
		SELECT max(at) FROM page`, key, after, before, limit)
}
