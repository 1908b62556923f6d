package postgres

import (
	"archive/zip"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/pressly/goose/v3"
)

// A backup is a ZIP file. It has TABLE.tsv for each table, as COPY writes it, and Backup's JSON in its manifest.
const (
	backupFormat = 1
	manifestName = "tarn-backup.json"
)

// Backup describes a copy of all of Tarn's tables at one instant.
type Backup struct {
	Format    int       `json:"format"`
	Migration int64     `json:"migration"`
	TakenAt   time.Time `json:"taken_at"`
	// Rows is by table, and Sequences holds the last values of those that have been used.
	Rows      map[string]int64 `json:"rows"`
	Sequences map[string]int64 `json:"sequences"`
}

// ownTables puts the tables that refer to another last.
const ownTables = `
	SELECT relname::text FROM pg_class c
	WHERE relkind = 'r' AND relname LIKE 'tarn\_%' AND relname <> 'tarn_migrations' AND pg_table_is_visible(oid)
	ORDER BY EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'f'), relname`

// copySettings make text that any other database reads alike, and lift limits that were set for short queries.
const copySettings = `
	SET LOCAL client_encoding = 'UTF8'; SET LOCAL DateStyle = 'ISO'; SET LOCAL TimeZone = 'UTC';
	SET LOCAL bytea_output = 'hex';
	SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL row_security = off`

func beginCopying(ctx context.Context, tx pgx.Tx) (tables []string, err error) {
	if _, err := tx.Exec(ctx, copySettings, pgx.QueryExecModeSimpleProtocol); err != nil {
		return nil, err
	}
	return collect[string](tx.Query(ctx, ownTables))
}

// Dump writes a backup of the database at url, which it neither migrates nor blocks.
func Dump(ctx context.Context, url string, to io.Writer) (Backup, error) {
	backup := Backup{Format: backupFormat, Rows: map[string]int64{}, Sequences: map[string]int64{}}
	db, err := connect(ctx, url)
	if err != nil {
		return backup, err
	}
	defer db.Close()
	archive := zip.NewWriter(to)
	snapshot := pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}
	err = pgx.BeginTxFunc(ctx, db.pool, snapshot, func(tx pgx.Tx) error { return backup.dump(ctx, tx, archive) })
	if err != nil {
		return backup, err
	}
	manifest, err := archive.Create(manifestName)
	if err != nil {
		return backup, err
	}
	return backup, errors.Join(json.NewEncoder(manifest).Encode(backup), archive.Close())
}

func (b *Backup) dump(ctx context.Context, tx pgx.Tx, archive *zip.Writer) error {
	tables, err := beginCopying(ctx, tx)
	if err != nil {
		return err
	}
	if !slices.Contains(tables, "tarn_refs") {
		return errors.New("the database holds no Tarn catalog")
	}
	err = tx.QueryRow(ctx, `SELECT max(version_id), now() FROM tarn_migrations`).Scan(&b.Migration, &b.TakenAt)
	if err != nil {
		return err
	}
	b.TakenAt = b.TakenAt.UTC()
	for _, table := range tables {
		file, err := archive.Create(table + ".tsv")
		if err != nil {
			return err
		}
		copied, err := tx.Conn().PgConn().CopyTo(ctx, file, "COPY "+pgx.Identifier{table}.Sanitize()+" TO STDOUT")
		if err != nil {
			return fmt.Errorf("copy %s: %w", table, err)
		}
		b.Rows[table] = copied.RowsAffected()
	}
	// Sequences are outside the snapshot. Read last, they are past every value in it.
	rows, _ := tx.Query(ctx, `SELECT relname::text, pg_sequence_last_value(oid) FROM pg_class
		WHERE relkind = 'S' AND relname LIKE 'tarn\_%' AND relname NOT LIKE 'tarn\_migrations%'
		AND pg_table_is_visible(oid)`)
	var name string
	var last *int64
	_, err = pgx.ForEachRow(rows, []any{&name, &last}, func() error {
		if last != nil {
			b.Sequences[name] = *last
		}
		return nil
	})
	return err
}

// Load fills the database at url, which must hold no catalog, with all of a backup or none of it.
// The next Open migrates it.
func Load(ctx context.Context, url string, archive fs.FS) (backup Backup, err error) {
	manifest, err := fs.ReadFile(archive, manifestName)
	if err == nil {
		err = json.Unmarshal(manifest, &backup)
	}
	if err != nil {
		return backup, fmt.Errorf("the file is not a whole Tarn backup: %w", err)
	}
	db, err := connect(ctx, url)
	if err != nil {
		return backup, err
	}
	defer db.Close()
	return backup, db.migrating(ctx, func(tx pgx.Tx, provider *goose.Provider, stored, known int64) error {
		if backup.Format != backupFormat || backup.Migration > known {
			return errors.New("the backup was made by a newer release of Tarn")
		}
		// A load that failed leaves its tables, with no ref in them.
		var hasRefs bool
		if stored > 0 {
			// Not in tx, whose lock on the table would keep the migrations waiting.
			if err := db.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM tarn_refs)`).Scan(&hasRefs); err != nil {
				return failure(err)
			}
		}
		if hasRefs || stored > backup.Migration {
			return errHoldsCatalog
		}
		if _, err := provider.UpTo(ctx, backup.Migration); err != nil {
			return fmt.Errorf("cannot set up Tarn's tables: %w", err)
		}
		return backup.load(ctx, tx, archive)
	})
}

var errHoldsCatalog = errors.New("the database holds a Tarn catalog already, which a load never replaces: " +
	"load into a new one, before any server starts on it")

func (b *Backup) load(ctx context.Context, tx pgx.Tx, archive fs.FS) error {
	tables, err := beginCopying(ctx, tx)
	if err != nil {
		return err
	}
	if len(tables) != len(b.Rows) {
		return fmt.Errorf("the backup has %d tables whose names start with tarn_, and the database %d",
			len(b.Rows), len(tables))
	}
	// A server that started just now makes its first ref either before this, or not at all.
	if _, err := tx.Exec(ctx, `LOCK tarn_refs`); err != nil {
		return err
	}
	for _, table := range tables {
		if err := b.loadTable(ctx, tx, archive, table); err != nil {
			return fmt.Errorf("load %s: %w", table, err)
		}
	}
	for name, last := range b.Sequences {
		_, err := tx.Exec(ctx, `SELECT setval($1::text::regclass, $2)`, pgx.Identifier{name}.Sanitize(), last)
		if err != nil {
			return fmt.Errorf("set %s: %w", name, err)
		}
	}
	if b.Rows["tarn_warehouse_markers"] == 0 {
		if _, err := tx.Exec(ctx, `COMMENT ON TABLE tarn_refs IS '`+unmarkedOriginal+`'`); err != nil {
			return err
		}
	}
	// This makes every directory Restored. Unlike a column, a comment fits the tables of any release.
	_, err = tx.Exec(ctx, `COMMENT ON TABLE tarn_directories IS 'load `+rand.Text()+`'`)
	return err
}

func (b *Backup) loadTable(ctx context.Context, tx pgx.Tx, archive fs.FS, table string) error {
	file, err := archive.Open(table + ".tsv")
	if err != nil {
		return err
	}
	defer file.Close()
	name := pgx.Identifier{table}.Sanitize()
	deleted, err := tx.Exec(ctx, "DELETE FROM "+name) // migrations put in a few rows
	if err != nil {
		return err
	}
	if table == "tarn_refs" && deleted.RowsAffected() > 0 {
		return errHoldsCatalog
	}
	copied, err := tx.Conn().PgConn().CopyFrom(ctx, file, "COPY "+name+" FROM STDIN")
	if err != nil {
		return err
	}
	if copied.RowsAffected() != b.Rows[table] {
		return fmt.Errorf("the backup has %d rows of its %d", copied.RowsAffected(), b.Rows[table])
	}
	_, err = tx.Exec(ctx, "ANALYZE "+name)
	return err
}
