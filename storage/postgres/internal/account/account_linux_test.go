//go:build root

// Only root changes accounts, so tests/run sets the tag for root alone.

package account

import (
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/tarn-catalog/tarn/storage/postgres/internal/programs"
)

func TestOnlyProgramsInAClosedFolderNeedACapability(t *testing.T) {
	closed, scratch := t.TempDir(), t.TempDir()
	require.NoError(t, os.Chmod(closed, 0o700))
	install, err := programs.Find(t.Context(), scratch, 0, slog.Default())
	require.NoError(t, err)
	if strings.HasPrefix(install.Bin, scratch) {
		require.NoError(t, errors.Join(os.Chmod(scratch, 0o755), os.Chmod(filepath.Dir(scratch), 0o755)))
	}
	hiddenBin, data := closed+"/pg/bin", closed+"/data"
	require.NoError(t, errors.Join(os.MkdirAll(hiddenBin, 0o755), os.Mkdir(data, 0o700),
		exec.Command("cp", install.Bin+"/postgres", install.Bin+"/initdb", hiddenBin).Run(),
		os.Symlink(install.Bin+"/../lib", closed+"/pg/lib"), os.Symlink(install.Bin+"/../share", closed+"/pg/share")))

	for _, bin := range []string{install.Bin, hiddenBin} {
		runner, err := NewRunner(t.Context(), bin, data, slog.Default())
		require.NoError(t, err)
		require.Equal(t, bin == hiddenBin, runner.kept.number != 0)
		if canKeep, _ := unix.PrctlRetInt(unix.PR_CAPBSET_READ, unix.CAP_DAC_READ_SEARCH, 0, 0, 0); canKeep == 1 {
			require.NotEqualValues(t, unix.CAP_DAC_OVERRIDE, runner.kept.number, "reading is enough")
		}
		require.NoError(t, errors.Join(os.RemoveAll(data), os.Mkdir(data, 0o700)))
		run(t, runner, data, "initdb", "--no-sync")
		// Earlier releases left the data to root where they used a user namespace.
		require.NoError(t, exec.Command("chown", "-R", "0:0", data).Run())
		run(t, runner, data, "postgres", "--single", "postgres")
	}
	info, err := os.Stat(closed)
	require.NoError(t, err)
	require.EqualValues(t, 0o700, info.Mode().Perm())
}

func TestTheLastErrorSaysWhatToDo(t *testing.T) {
	_, err := NewRunner(t.Context(), t.TempDir(), t.TempDir(), slog.Default())
	require.ErrorContains(t, err, "run Tarn as an ordinary user")
	require.ErrorContains(t, err, "CAP_DAC_OVERRIDE: ")
}

func run(t *testing.T, runner Runner, data, program string, args ...string) {
	require.NoError(t, runner.Own(data))
	var output strings.Builder
	cmd := runner.Command(t.Context(), program, args...)
	cmd.Stderr = &output
	require.NoError(t, runner.Start(cmd, data))
	err := cmd.Wait()
	require.NoError(t, err, output.String())
}
