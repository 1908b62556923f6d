package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
)

// RefStore keeps branches and tags.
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

func readRef(row pgx.Row) (r Ref, err error) {
	err = row.Scan(&r.Key, &r.Name, &r.Kind, &r.Head, &r.Version, &r.Epoch, &r.UpdatedAt, &r.CreatedAt,
		&r.ExpiresAt, &r.Author, &r.Message, &r.Meta)
	return r, err
}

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
func (s RefStore) CreateRef(ctx context.Context, ref Ref, first []byte) (created Ref, err error) {
	if ref.Meta == nil {
		ref.Meta = map[string]string{}
	}
	err = s.write(ctx, func(ctx context.Context) error {
		created, err = readRef(s.pool.QueryRow(ctx, `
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
			ref.Key, ref.Name, ref.Kind, ref.Head, ref.CreatedAt, ref.ExpiresAt, ref.Author, ref.Message, ref.Meta,
			first))
		if errors.Is(err, pgx.ErrNoRows) {
			return ErrExists
		}
		return failure(err)
	})
	return created, err
}
