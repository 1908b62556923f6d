package postgres

import (
	"context"
	"errors"
	"time"
)

// RefStore keeps branches and tags, and the log of their moves.
type RefStore struct{ *conn }

// Ref is the row of a branch or tag. The migration describes the columns.
type Ref struct {
	Key, Name, Kind      string
	Head                 []byte
	Version, Epoch       int64
	UpdatedAt, CreatedAt time.Time
	ExpiresAt            *time.Time
	Author, Message      string
	Meta                 map[string]string
}

const refColumns = `key, name, kind, head, version, epoch, updated_at, created_at, expires_at, author, message, meta`

// Ref returns the ref with the given key, or ErrNotFound.
func (s RefStore) Ref(ctx context.Context, key string) (Ref, error) {
	return queryOne[Ref](ctx, s, `SELECT `+refColumns+` FROM tarn_refs WHERE key = $1`, key)
}

// Refs returns up to limit refs whose key follows after, in key order. An empty kind means both.
func (s RefStore) Refs(ctx context.Context, kind, after string, limit int) ([]Ref, error) {
	return queryAll[Ref](ctx, s, `
		SELECT `+refColumns+` FROM tarn_refs WHERE key > $2 AND $1 IN ('', kind) ORDER BY key LIMIT $3`,
		kind, after, limit)
}

// ExpiredRefs returns the refs whose time ran out by now.
func (s RefStore) ExpiredRefs(ctx context.Context, now time.Time) ([]Ref, error) {
	return queryAll[Ref](ctx, s, `SELECT `+refColumns+` FROM tarn_refs WHERE expires_at <= $1`, now)
}

// CreateRef inserts ref, logs it and queues a tag's event, or returns ErrExists, also if its head has expired.
// If first is not nil, it is a commit without parents to store along with the ref.
func (s RefStore) CreateRef(ctx context.Context, ref Ref, first []byte) (Ref, error) {
	if ref.Meta == nil {
		ref.Meta = map[string]string{}
	}
	created, err := writeOne[Ref](ctx, s.conn, `
		WITH created AS (
			INSERT INTO tarn_refs (`+refColumns+`)
			SELECT $1, $2, $3, $4, v, v, $5, $5, $6, $7, $8, $9 FROM nextval('tarn_ref_versions') v
			WHERE $10::bytea IS NOT NULL
				OR EXISTS (SELECT FROM tarn_commits WHERE id = $4 AND expired_at IS NULL FOR SHARE)
			ON CONFLICT DO NOTHING
			RETURNING *
		), logged AS (
			INSERT INTO tarn_ref_log (key, at, version, name, kind, action, new_head, author)
			SELECT key, created_at, version, name, kind, 'create', head, author FROM created
		), stored AS (
			INSERT INTO tarn_commits (id, data) SELECT head, $10 FROM created WHERE $10::bytea IS NOT NULL
		), queued AS (
			INSERT INTO tarn_events (webhook, kind, ref, at, author, new_head)
			SELECT w.id, c.kind, c.name, c.created_at, c.author, c.head FROM created c, tarn_webhooks w
			WHERE c.kind = 'tag' AND c.key LIKE w.keys_like AND 'tag' = ANY (w.kinds)
		)
		SELECT `+refColumns+` FROM created`,
		ref.Key, ref.Name, ref.Kind, ref.Head, ref.CreatedAt, ref.ExpiresAt, ref.Author, ref.Message, ref.Meta, first)
	if errors.Is(err, ErrNotFound) {
		err = ErrExists
	}
	return created, err
}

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
func (s RefStore) RefMoves(ctx context.Context, q RefLogQuery) ([]RefMove, error) {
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
func (s RefStore) LoggedRefs(ctx context.Context, after string, limit int) ([]string, error) {
	return queryAll[string](ctx, s, `
		WITH RECURSIVE keys AS (
			SELECT min(key) AS key FROM tarn_ref_log WHERE key > $1
			UNION ALL SELECT (SELECT min(key) FROM tarn_ref_log WHERE key > keys.key) FROM keys WHERE key IS NOT NULL)
		SELECT key FROM keys WHERE key IS NOT NULL LIMIT $2`, after, limit)
}

// PruneRefLog deletes up to limit plain commits from a ref's log, among those after a time, and returns the time
// to go on from, or nil. Only a move between two expired commits goes, so that REF@{TIME} still finds an expired one.
func (s RefStore) PruneRefLog(ctx context.Context, key string, after, before time.Time, limit int) (*time.Time, error) {
	return queryOne[*time.Time](ctx, s, `
		WITH page AS (SELECT * FROM tarn_ref_log WHERE key = $1 AND at > $2 AND at < $3 ORDER BY at LIMIT $4),
		deleted AS (
			DELETE FROM tarn_ref_log l USING page p
			WHERE (l.key, l.at, l.version) = (p.key, p.at, p.version) AND p.action = 'commit'
			AND (SELECT count(expired_at) FROM tarn_commits WHERE id IN (p.old_head, p.new_head)) = 2)
		SELECT max(at) FROM page`, key, after, before, limit)
}
