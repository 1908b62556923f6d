package hive

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	ms "github.com/tarn-catalog/tarn/storage/metastore"
)

// interrupt merges dev, and has the update of main's directory stop before it gives p=3 any file. The state
// is that of a crash. It returns the folder, which an engine knows from before.
func interrupt(l *lake, dev *engine) string {
	dev.insert("t", "3", "merged")
	merged, err := filepath.Glob(dev.folder("t", "3") + "/part-*")
	require.NoError(l.t, err)
	folder := l.main.folder("t", "3")
	l.merge("dev")
	require.NoError(l.t, os.MkdirAll(folder+"/"+filepath.Base(merged[0]), 0o777)) // a folder in the file's way
	l.main.Throws(ms.Meta, "get_table", "sales", "t")
	require.NoError(l.t, os.RemoveAll(folder))
	return folder
}

func TestAnOverwriteAfterAnInterruptedUpdateDoesNotAddUp(t *testing.T) {
	l, dev := forked(t)
	write(t, interrupt(l, dev), "overwritten")
	for range 2 {
		require.Contains(t, l.main.Throws(ms.Meta, "get_table", "sales", "t"), "cut short")
	}
	l.discard("main")
	l.main.sees("t", "a", "b", "merged")
	require.Equal(t, []string{"overwritten"}, l.setAside())
}

func TestAnAppendAfterAnInterruptedUpdateIsKept(t *testing.T) {
	l, dev := forked(t)
	dev.insert("t", "1", "also merged")
	stale := l.main.folder("t", "1")
	interrupt(l, dev)
	write(t, stale, "appended")
	l.tagged().sees("t", "a", "also merged", "appended", "b", "merged")
}

func TestAnOverwriteAfterAnInterruptedRecordingReplacesTheRows(t *testing.T) {
	l := start(t)
	l.main.create("t")
	stale := l.main.folder("t", "")
	write(t, stale, "first")
	db, err := pgx.Connect(t.Context(), l.Config.DatabaseURL)
	require.NoError(t, err)
	defer db.Close(t.Context())
	// The commit lands, and the directory's state is not saved: that of a crash between the two.
	_, err = db.Exec(t.Context(), `ALTER TABLE tarn_directory_files ADD CONSTRAINT crash CHECK (false) NOT VALID`)
	require.NoError(t, err)
	require.NotNil(t, l.record("main")[0].Commit)
	_, err = db.Exec(t.Context(), `ALTER TABLE tarn_directory_files DROP CONSTRAINT crash`)
	require.NoError(t, err)

	require.NoError(t, os.RemoveAll(stale))
	write(t, stale, "second")
	l.main.sees("t", "second")
	l.tagged().sees("t", "second")
	l.on("main~1").sees("t", "first")
}
