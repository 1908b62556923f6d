package hive

import (
	"archive/zip"
	"bytes"
	"log/slog"
	"os"
	"os/exec"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/files"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/storage/postgres/private"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func open(t *testing.T, config stack.Config) *lake {
	l := &lake{Server: stack.Start(t, config), t: t}
	l.main = l.on("main")
	return l
}

// backup returns a function that loads the catalog as it is now into a new database, on the same warehouse.
func (l *lake) backup() (load func() *lake) {
	var dump bytes.Buffer
	_, err := postgres.Dump(l.t.Context(), l.Config.DatabaseURL, &dump)
	require.NoError(l.t, err)
	return func() *lake {
		archive, err := zip.NewReader(bytes.NewReader(dump.Bytes()), int64(dump.Len()))
		require.NoError(l.t, err)
		config := stack.Config{Files: l.Config.Files, DatabaseURL: pgtest.NewDatabase(l.t)}
		_, err = postgres.Load(l.t.Context(), config.DatabaseURL, archive)
		require.NoError(l.t, err)
		return open(l.t, config)
	}
}

func (l *lake) requireNoTag(reason string) {
	l.t.Helper()
	_, err := l.API.CreateRef(l.t.Context(), client.Tag, client.NewRef{Name: "refused"})
	require.ErrorContains(l.t, err, reason)
}

func TestADiskSnapshotOfPostgresIsNoticed(t *testing.T) {
	t.Parallel()
	dir, warehouse := t.TempDir(), files.Config{Warehouse: t.TempDir()}
	serve := func(name string, use func(l *lake)) {
		require.True(t, t.Run(name, func(t *testing.T) {
			cluster, err := private.Start(t.Context(), private.Config{Dir: dir, Logger: slog.New(slog.DiscardHandler)})
			require.NoError(t, err)
			t.Cleanup(func() { require.NoError(t, cluster.Stop()) })
			use(open(t, stack.Config{DatabaseURL: cluster.URL(), Files: warehouse}))
		}))
	}
	serve("before the snapshot", func(l *lake) {
		l.main.Do("create_database", ms.Database{Name: "sales"})
		l.main.createAs("t", "a")
		l.main.createAs("appended", "a")
	})
	require.NoError(t, exec.CommandContext(t.Context(), "cp", "-a", dir+"/data", dir+"/snapshot").Run())
	serve("after it", func(l *lake) {
		l.main.Do("truncate_table", "sales", "t")
		l.main.insert("appended", "", "b")
	})
	require.NoError(t, os.RemoveAll(dir+"/data"))
	require.NoError(t, os.Rename(dir+"/snapshot", dir+"/data"))

	serve("back at it", func(l *lake) {
		l.requireNoTag("restored from a backup")
		require.Contains(l.t, l.main.Throws(ms.Meta, "get_table", "sales", "t"), "restored from a backup")
		_, err := l.API.Sync(l.t.Context(), client.SyncRequest{Tables: []string{"sales.t"}, Discard: true})
		require.NoError(l.t, err)
		tag := l.tagged()
		tag.sees("t", "a")
		tag.sees("appended", "a", "b")
	})
}

func TestWhatACopyOfTheDatabaseDoesToADirectoryIsNotTakenForAWrite(t *testing.T) {
	l, dev := forked(t)
	dev.insert("t", "3", "only a rehearsal")
	rehearsal := l.backup()()
	rehearsal.main.sees("t", "a", "b")
	l.main.insert("t", "1", "c")
	l.tagged().sees("t", "a", "b", "c") // a copy that only reads disturbs nothing

	rehearsal.force("main")
	rehearsal.merge("dev")
	rehearsal.main.sees("t", "a", "b", "c", "only a rehearsal")
	require.Contains(t, l.main.Throws(ms.Meta, "get_table", "sales", "t"), "another database")
	l.requireNoTag("another database")
	l.discard("main")
	l.tagged().sees("t", "a", "b", "c")
}

func TestANewTableDoesNotTakeInTheFilesOfOneThatARestoreHasLost(t *testing.T) {
	old := start(t)
	load := old.backup()
	old.main.createAs("t", "lost")
	require.Contains(t, load().main.Throws(ms.InvalidObject, "create_table", definition("t")), "before this statement")
}

func TestACrashAtTheFirstStampDoesNotPassForARestore(t *testing.T) {
	l := start(t)
	l.main.create("t")
	l.main.insert("t", "", "a")
	db, err := pgx.Connect(t.Context(), l.Config.DatabaseURL)
	require.NoError(t, err)
	defer db.Close(t.Context())
	_, err = db.Exec(t.Context(), `ALTER TABLE tarn_directories ADD CONSTRAINT crash CHECK (stamp !~ '^[A-Z0-9]')`)
	require.NoError(t, err)
	l.record("main")
	_, err = db.Exec(t.Context(), `ALTER TABLE tarn_directories DROP CONSTRAINT crash`)
	require.NoError(t, err)

	l.main.insert("t", "", "b")
	l.tagged().sees("t", "a", "b")
}
