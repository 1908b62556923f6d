package private

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/postgres/internal/account"
)

func TestCommitsSurviveEveryKill(t *testing.T) {
	dir := t.TempDir()
	for round, killPostgres := range []bool{false, true} {
		tarn := startChild(t, os.Args[0], dir, nil)
		url := tarn.line(t)
		commitRow(t, url)
		tarn.kill(t)
		requireRows(t, url, round+1) // the orphan still serves
		if killPostgres {
			require.NoError(t, syscall.Kill(serverPID(t, dir), syscall.SIGKILL))
		}
	}

	cluster := start(t, dir)
	commitRow(t, cluster.URL())
	require.NoError(t, cluster.server.Kill())
	<-cluster.Done()
	require.ErrorContains(t, cluster.Stop(), "signal: killed")
	requireRows(t, start(t, dir).URL(), 3)
}

func TestAStalePIDIsNotSignalled(t *testing.T) {
	dir := t.TempDir()
	cluster := start(t, dir)
	commitRow(t, cluster.URL())
	require.NoError(t, cluster.server.Kill())
	require.Error(t, cluster.Stop())

	// Postgres itself would take a process of its own user for a live server.
	bystander := exec.Command("sleep", "600")
	if os.Geteuid() == 0 {
		info, err := os.Stat(filepath.Join(dir, dataName))
		require.NoError(t, err)
		bystander.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: info.Sys().(*syscall.Stat_t).Uid}}
	}
	require.NoError(t, bystander.Start())
	t.Cleanup(func() { _ = bystander.Process.Kill() })
	for _, name := range []string{pidFileName, socketName + ".lock"} {
		replaceFirstLine(t, filepath.Join(dir, dataName, name), strconv.Itoa(bystander.Process.Pid))
	}
	requireRows(t, start(t, dir).URL(), 1)

	require.NoError(t, bystander.Process.Signal(syscall.SIGUSR2))
	require.ErrorContains(t, bystander.Wait(), syscall.SIGUSR2.String())
}

func TestKillDuringTheFirstStart(t *testing.T) {
	dir := t.TempDir()
	tarn := startChild(t, os.Args[0], dir, nil)
	require.Eventually(t, func() bool {
		versions, _ := filepath.Glob(filepath.Join(dir, "*", "PG_VERSION"))
		return len(versions) > 0
	}, time.Minute, time.Millisecond)
	tarn.kill(t)
	commitRow(t, start(t, dir).URL())
	require.NoDirExists(t, filepath.Join(dir, draftName))
}

func TestCtrlCDoesNotReachPostgres(t *testing.T) {
	dir := t.TempDir()
	tarn := startChild(t, os.Args[0], dir, nil)
	url := tarn.line(t)
	require.NoError(t, syscall.Kill(-tarn.Process.Pid, syscall.SIGINT))
	require.Equal(t, "interrupt", tarn.line(t))
	commitRow(t, url)
	require.NoError(t, tarn.stop())
}

func TestAServerStartedByHandIsLeftAlone(t *testing.T) {
	dir, sockets := t.TempDir(), openTempDir(t)
	data := filepath.Join(dir, dataName)
	require.NoError(t, start(t, dir).Stop())
	require.NoError(t, os.Chmod(sockets, 0o777))
	runner, err := account.NewRunner(t.Context(), installed.Bin, data, quiet)
	require.NoError(t, err)
	server := runner.Command(t.Context(), "postgres", "--listen_addresses=", "-k", sockets)
	require.NoError(t, runner.Start(server, data))
	require.Eventually(t, func() bool { return (&home{dir: dir}).foreignServerAnswers(&socket{dir: data}) }, time.Minute, pollInterval)

	_, err = Start(t.Context(), Config{Dir: dir})
	require.ErrorContains(t, err, "that Tarn did not start")
	require.Equal(t, server.Process.Pid, serverPID(t, dir))
	require.NoError(t, server.Process.Signal(syscall.SIGINT))
	require.NoError(t, server.Wait())
}
