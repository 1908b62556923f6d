package process

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func backup(t *testing.T, arguments ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), stack.Program, append([]string{"backup"}, arguments...)...)
	cmd.Env = environment()
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func mustBackup(t *testing.T, arguments ...string) {
	t.Helper()
	output, err := backup(t, arguments...)
	require.NoError(t, err, output)
}

func backupRefuses(t *testing.T, cause string, arguments ...string) {
	t.Helper()
	output, err := backup(t, arguments...)
	require.Error(t, err, output)
	require.Contains(t, output, cause)
}

// requireWorks requires a catalog that holds the demo to be whole, and to take a merge.
func requireWorks(t *testing.T, s *server) {
	verdict, err := s.API.Verify(t.Context(), "")
	require.NoError(t, err)
	require.Empty(t, verdict.Problems)
	request, err := s.API.OpenReview(t.Context(), client.NewReview{Source: "dev", Target: "main"})
	require.NoError(t, err)
	_, err = s.API.MergeReview(t.Context(), request.ID)
	require.NoError(t, err)
	require.Len(t, s.Rows("main", "shop.returns").Read("order_id"), 3)
}

func TestABackupUnderWritesRestoresALostDatabase(t *testing.T) {
	t.Parallel()
	dir, file := t.TempDir(), filepath.Join(t.TempDir(), "backup.zip")
	s := serve(t, dir, "--demo")
	main := s.REST("main")
	main.CreateTable("shop.busy")
	before := s.Head("main")
	var writer sync.WaitGroup
	var isDone atomic.Bool
	writer.Go(func() {
		for i := 0; !isDone.Load(); i++ {
			assert.NoError(t, main.Update("shop.busy", stack.SetProperties("n", strconv.Itoa(i))).Err())
		}
	})
	output, err := backup(t, "create", file, "--data-dir", dir)
	isDone.Store(true)
	writer.Wait()
	require.NoError(t, err, output)
	written := stack.Collect(t, s.API.Log(t.Context(), client.LogQuery{}))
	backupRefuses(t, "never replaces a file", "create", file, "--data-dir", dir)
	backupRefuses(t, "holds a Tarn catalog already", "load", file, "--data-dir", dir)
	require.NoError(t, s.signal(syscall.SIGTERM))

	require.NoError(t, os.RemoveAll(filepath.Join(dir, "postgres")))
	backupRefuses(t, "holds no database", "create", file+"2", "--data-dir", dir)
	mustBackup(t, "load", file, "--data-dir", dir)
	s = serve(t, dir)
	restored := stack.Collect(t, s.API.Log(t.Context(), client.LogQuery{}))
	require.Equal(t, written[len(written)-len(restored):], restored)
	require.Contains(t, restored, before)
	requireWorks(t, s)
}

func TestACatalogMovesFromThePrivateDatabaseToAnother(t *testing.T) {
	t.Parallel()
	dir, folder, url := t.TempDir(), t.TempDir(), pgtest.NewDatabase(t)
	file, damaged := filepath.Join(folder, "move.zip"), filepath.Join(folder, "damaged.zip")
	s := serve(t, dir, "--demo")
	closed, err := s.API.OpenReview(t.Context(), client.NewReview{Source: "dev", Target: "main"})
	require.NoError(t, err)
	_, err = s.API.CloseReview(t.Context(), closed.ID) // the next one must not get its number
	require.NoError(t, err)
	moves := stack.Collect(t, s.API.RefLog(t.Context(), client.RefLogQuery{}))
	require.NoError(t, s.signal(syscall.SIGTERM))
	mustBackup(t, "create", file, "--data-dir", dir)
	backupRefuses(t, "holds no Tarn catalog", "create", damaged, "--database-url", url)

	data, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(damaged, data[:len(data)-100], 0o600))
	backupRefuses(t, "not a whole Tarn backup", "load", damaged, "--database-url", url)
	data[bytes.Index(data, []byte("tarn_nodes.tsv"))+200] ^= 1
	require.NoError(t, os.WriteFile(damaged, data, 0o600))
	backupRefuses(t, "load tarn_nodes", "load", damaged, "--database-url", url)

	mustBackup(t, "load", file, "--database-url", url)
	s = serve(t, dir, "--database-url", url)
	require.Equal(t, moves, stack.Collect(t, s.API.RefLog(t.Context(), client.RefLogQuery{})))
	requireWorks(t, s)
}
