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
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/postgres/internal/programs"
)

// Each way takes over the data of the one before, as when a volume moves between containers.
func TestEveryWayReachesAClosedFolder(t *testing.T) {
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
	_, credential, err := unprivileged()
	require.NoError(t, err)
	require.ErrorContains(t, Runner{bin: install.Bin, credential: credential}.probe(t.Context(), data), "Permission denied")

	allowed := 0
	for _, way := range platformWays {
		t.Run(way.name, func(t *testing.T) {
			runner := Runner{bin: hiddenBin, credential: credential, way: way}
			if way.prepare == nil {
				require.Error(t, runner.probe(t.Context(), data), "a descriptor does not reach the programs")
				runner.bin = install.Bin
			}
			err := runner.probe(t.Context(), data)
			if errors.Is(err, syscall.EPERM) || errors.Is(err, syscall.ENOSPC) {
				t.Log("this machine forbids it: ", err)
				return
			}
			require.NoError(t, err)
			allowed++
			fresh, err := os.MkdirTemp(closed, "")
			require.NoError(t, err)
			if way.prepare == nil {
				fresh = data
			}
			run(t, runner, fresh, "initdb", "--no-sync")
			run(t, runner, data, "postgres", "--single", "postgres")
		})
	}
	require.Positive(t, allowed, "this machine forbids every way")
	info, err := os.Stat(closed)
	require.NoError(t, err)
	require.EqualValues(t, 0o700, info.Mode().Perm())
}

func TestTheLastErrorSaysWhatToDo(t *testing.T) {
	_, err := Choose(t.Context(), t.TempDir(), t.TempDir(), slog.Default())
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
