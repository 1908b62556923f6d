package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
)

// ErasureStore keeps what erasures of rows have put in the place of what.
type ErasureStore struct{ *conn }

// ErasedTable is a table that has had an erasure, or is about to have one.
type ErasedTable struct {
	TableID string
	// Erasure is the id of its last, from At. It is zero in the row that tells of a pause.
	Erasure int64
	At      time.Time
}

// RewrittenTables returns a row for each table that has had an erasure, and one for each that is paused.
func (s ErasureStore) RewrittenTables(ctx context.Context) ([]ErasedTable, error) {
	return queryAll[ErasedTable](ctx, s, `
		SELECT table_id, erasure, at FROM tarn_rewritten_tables
		UNION ALL SELECT table_id, 0, ends_at FROM tarn_paused_tables`)
}

// PauseTables starts a pause, which anyone may end once it has lasted so long.
func (s ErasureStore) PauseTables(ctx context.Context, ids []string, token string, most time.Duration) error {
	return s.exec(ctx, `
		INSERT INTO tarn_paused_tables SELECT id, $2, statement_timestamp() + $3 FROM unnest($1::text[]) id
		ON CONFLICT (table_id) DO UPDATE SET token = $2, ends_at = excluded.ends_at`, ids, token, most)
}

// EndPauses ends the pause with a token, and all whose time is up.
func (s ErasureStore) EndPauses(ctx context.Context, token string) error {
	return s.exec(ctx, `
		DELETE FROM tarn_paused_tables WHERE table_id IN (
			SELECT table_id FROM tarn_paused_tables WHERE token = $1 OR ends_at < statement_timestamp()
			ORDER BY table_id FOR UPDATE)`, token)
}

// RewrittenVersion is a version of a table under the first and the present location of its metadata.
type RewrittenVersion struct {
	First, Location string
	// LostRowsAt is nil if only its earlier snapshots, or other versions, had matching rows.
	LostRowsAt *time.Time
}

// RewrittenVersion returns the version with a location, by its key, or ErrNotFound.
func (s ErasureStore) RewrittenVersion(ctx context.Context, key []byte) (RewrittenVersion, error) {
	return queryOne[RewrittenVersion](ctx, s, `
		SELECT first_location, location, lost_rows_at FROM tarn_rewritten_versions
		WHERE first_key = $1 OR key = $1`, key)
}

// Erasure is one that has taken effect. Its Body is its package's business.
type Erasure struct {
	ID         int64
	TableID    string
	At         time.Time
	LastExport int64
	Body       []byte
}

// KeyedLocations are some locations, and the key of each.
type KeyedLocations struct {
	Keys, Locations [][]byte
}

// Switch is all that makes an erasure take effect.
type Switch struct {
	Erasure
	// Tables were paused with Token.
	Tables []string
	Token  string
	// Old, New and HadRows have an element for each version.
	Old, New KeyedLocations
	HadRows  []bool
	Replaced KeyedLocations
}

// ErrPauseOver means that writers have gone on, so that an erasure has not taken effect.
var ErrPauseOver = errors.New("the pause is over")

// SwitchVersions makes an erasure take effect and ends its pause, all or nothing.
func (s ErasureStore) SwitchVersions(ctx context.Context, sw Switch) error {
	return s.write(ctx, func(ctx context.Context) error {
		err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error { return sw.run(ctx, tx) })
		if errors.Is(err, ErrPauseOver) {
			return err
		}
		return failure(err)
	})
}

func (sw Switch) run(ctx context.Context, tx pgx.Tx) error {
	// A frozen server must not keep the writers from ending the pause.
	_, err := tx.Exec(ctx, `SET LOCAL idle_in_transaction_session_timeout = '`+lockHoldLimit+`'`)
	if err != nil {
		return err
	}
	ended, err := tx.Exec(ctx, `
		DELETE FROM tarn_paused_tables WHERE table_id IN (
			SELECT table_id FROM tarn_paused_tables WHERE token = $1 ORDER BY table_id FOR UPDATE)`, sw.Token)
	if err != nil {
		return err
	}
	if ended.RowsAffected() != int64(len(sw.Tables)) {
		return ErrPauseOver
	}
	return sw.store(ctx, tx)
}

func (sw Switch) store(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, `
		WITH erasure AS (
			INSERT INTO tarn_erasures (table_id, at, body, last_export)
			SELECT $1, $2, $3, coalesce(max(id), 0) FROM tarn_exports WHERE $5 RETURNING id)
		INSERT INTO tarn_rewritten_tables SELECT table_id, id, $2 FROM erasure, unnest($4::text[]) table_id
		ON CONFLICT (table_id) DO UPDATE SET erasure = excluded.erasure, at = $2`,
		sw.TableID, sw.At, sw.Body, sw.Tables, len(sw.HadRows) > 0)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `
		INSERT INTO tarn_rewritten_versions AS v
		SELECT old_key, convert_from(old, 'UTF8'), new_key, convert_from(new, 'UTF8'),
			CASE WHEN had_rows THEN $6::timestamptz END
		FROM unnest($1::bytea[], $2::bytea[], $3::bytea[], $4::bytea[], $5::boolean[])
			n (old_key, old, new_key, new, had_rows)
		WHERE NOT EXISTS (SELECT FROM tarn_rewritten_versions WHERE key = old_key)`,
		planEachTime, sw.Old.Keys, sw.Old.Locations, sw.New.Keys, sw.New.Locations, sw.HadRows, sw.At)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `
		UPDATE tarn_rewritten_versions SET key = new_key, location = convert_from(new, 'UTF8'),
			lost_rows_at = CASE WHEN had_rows THEN $5 ELSE lost_rows_at END
		FROM unnest($1::bytea[], $2::bytea[], $3::bytea[], $4::boolean[]) n (old_key, new_key, new, had_rows)
		WHERE key = old_key`, planEachTime, sw.Old.Keys, sw.New.Keys, sw.New.Locations, sw.HadRows, sw.At)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `
		INSERT INTO tarn_replaced_files SELECT key, $1, path, $4 FROM unnest($2::bytea[], $3::bytea[]) f (key, path)
		ON CONFLICT (key) DO UPDATE SET table_id = $1, path = excluded.path, at = $4, is_garbage = false`,
		sw.TableID, sw.Replaced.Keys, sw.Replaced.Locations, sw.At)
	return err
}

// AddErasedGarbage adds to the files that a table's erasure deletes.
func (s ErasureStore) AddErasedGarbage(ctx context.Context, tableID string, files KeyedLocations, at time.Time) error {
	return s.exec(ctx, `
		INSERT INTO tarn_replaced_files
		SELECT key, $1, path, $4, true FROM unnest($2::bytea[], $3::bytea[]) f (key, path) ON CONFLICT DO NOTHING`,
		tableID, files.Keys, files.Locations, at)
}

// ReplacedFile is one that is yet to be deleted.
type ReplacedFile struct {
	Key, Path []byte
	IsGarbage bool
}

// ReplacedFiles returns up to limit of them for a table's erasures, whose key follows after, in order.
func (s ErasureStore) ReplacedFiles(
	ctx context.Context, tableID string, after []byte, limit int,
) ([]ReplacedFile, error) {
	return queryAll[ReplacedFile](ctx, s, `
		SELECT key, path, is_garbage FROM tarn_replaced_files WHERE table_id = $1 AND key > $2 AND path IS NOT NULL
		ORDER BY key LIMIT $3`, planEachTime, tableID, after, limit)
}

// IsAnyReplaced reports whether an erasure has replaced one of some files.
func (s ErasureStore) IsAnyReplaced(ctx context.Context, keys [][]byte) (bool, error) {
	return queryOne[bool](ctx, s,
		`SELECT EXISTS (SELECT FROM tarn_replaced_files WHERE key = ANY ($1))`, planEachTime, keys)
}

// ForgetReplacedPaths keeps only the keys of files that are deleted.
func (s ErasureStore) ForgetReplacedPaths(ctx context.Context, keys [][]byte) error {
	return s.exec(ctx, `UPDATE tarn_replaced_files SET path = NULL WHERE key = ANY ($1)`, planEachTime, keys)
}

// ForgetReplacedFiles takes AddErasedGarbage back.
func (s ErasureStore) ForgetReplacedFiles(ctx context.Context, keys [][]byte) error {
	return s.exec(ctx, `DELETE FROM tarn_replaced_files WHERE key = ANY ($1)`, planEachTime, keys)
}

// UnfinishedErasures returns them oldest first.
func (s ErasureStore) UnfinishedErasures(ctx context.Context) ([]Erasure, error) {
	return queryAll[Erasure](ctx, s,
		`SELECT id, table_id, at, last_export, body FROM tarn_erasures WHERE NOT is_finished ORDER BY id`)
}

// FinishErasures marks all of a table's as finished. It forgets the paths of deleted files of tables with some names,
// and the keys of any that were replaced before a time.
func (s ErasureStore) FinishErasures(ctx context.Context, tableID string, names []string, before time.Time) error {
	return s.exec(ctx, `
		WITH deleted AS (DELETE FROM tarn_deleted_files WHERE name = ANY ($2)),
		replaced AS (DELETE FROM tarn_replaced_files WHERE path IS NULL AND at < $3)
		UPDATE tarn_erasures SET is_finished = true WHERE table_id = $1`, tableID, names, before)
}

// ReceiptsContaining returns the receipts that hold some bytes.
func (s ErasureStore) ReceiptsContaining(ctx context.Context, text []byte) ([]Receipt, error) {
	return queryAll[Receipt](ctx, s, `SELECT key, data FROM tarn_receipts WHERE position($1::bytea IN data) > 0`, text)
}

// UpdateReceipt replaces a receipt's data.
func (s ErasureStore) UpdateReceipt(ctx context.Context, receipt Receipt) error {
	return s.exec(ctx, `UPDATE tarn_receipts SET data = $2 WHERE key = $1`, receipt.Key, receipt.Data)
}
