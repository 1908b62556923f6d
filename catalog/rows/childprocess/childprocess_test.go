package childprocess

import (
	"context"
	"io"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/files"
)

// The job emits a file, unless the file tells it to fail. It returns the id of its process.
func init() {
	Serve("test", func(host *Host, location string) (int, error) {
		file, err := host.Open(location)
		if err != nil {
			return 0, err
		}
		_, _ = host.Open(location)
		host.Close(location) // which must not break another reader of it
		text, err := io.ReadAll(file)
		if err != nil {
			return 0, err
		}
		switch string(text) {
		case "refuse":
			return 0, catalog.Invalidf("refused")
		case "panic":
			panic("out of range")
		case "die":
			os.Exit(2)
		}
		if _, err = host.Write(text); err == nil {
			err = host.Emit()
		}
		if string(text) == "hang" {
			time.Sleep(time.Hour)
		}
		return os.Getpid(), err
	})
}

func newReader(t *testing.T) (reader *Reader[string, int], fileOf func(string) string) {
	storage, err := files.Open(t.Context(), files.Config{Warehouse: t.TempDir()})
	require.NoError(t, err)
	reader = New[string, int](t.Context(), "test", storage)
	t.Cleanup(reader.Close)
	written := map[string]bool{}
	return reader, func(text string) string {
		location := storage.Warehouse() + "/" + text
		if !written[text] {
			require.NoError(t, storage.Write(t.Context(), location, []byte(text)))
		}
		written[text] = true
		return location
	}
}

func discard([]byte) error { return nil }

func TestOneChildServesJobsAtOnce(t *testing.T) {
	reader, fileOf := newReader(t)
	var jobs errgroup.Group
	outputs, pids := make([]string, 16), make([]int, 16)
	for i := range outputs {
		location := fileOf(strconv.Itoa(i))
		jobs.Go(func() (err error) {
			pids[i], err = reader.Run(t.Context(), location, func(data []byte) error {
				outputs[i] = string(data)
				return nil
			})
			return err
		})
	}
	require.NoError(t, jobs.Wait())
	require.NotEqual(t, os.Getpid(), pids[0])
	for i := range outputs {
		require.Equal(t, strconv.Itoa(i), outputs[i])
		require.Equal(t, pids[0], pids[i])
	}

	reader.Close()
	_, err := reader.Run(t.Context(), fileOf("late"), discard)
	require.ErrorIs(t, err, context.Canceled)
}

func TestFailuresEndOnlyWhatTheyMust(t *testing.T) {
	reader, fileOf := newReader(t)
	pid := func() int {
		pid, err := reader.Run(t.Context(), fileOf("fine"), discard)
		require.NoError(t, err)
		return pid
	}
	first := pid()

	_, err := reader.Run(t.Context(), fileOf("refuse"), discard)
	require.Equal(t, catalog.Invalid, catalog.KindOf(err))
	_, err = reader.Run(t.Context(), fileOf("panic"), discard)
	require.ErrorContains(t, err, "crashed, probably on the damaged file "+fileOf("panic"))
	ctx, cancel := context.WithCancel(t.Context())
	_, err = reader.Run(ctx, fileOf("hang"), func([]byte) error { cancel(); return nil })
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, first, pid())

	_, err = reader.Run(t.Context(), fileOf("die"), discard)
	require.ErrorContains(t, err, "crashed, probably on the damaged file "+fileOf("die"))
	second := pid()
	require.NotEqual(t, first, second)

	_, err = reader.Run(t.Context(), fileOf("hang"), func([]byte) error { reader.maxSilence = 0; return nil })
	require.ErrorContains(t, err, "stuck, probably on the damaged file "+fileOf("hang"))
	reader.maxSilence = maxSilence
	require.NotEqual(t, second, pid())
}

func TestOnlyAChildWithoutFailuresServesAnotherReader(t *testing.T) {
	seen := map[int]bool{}
	require.Eventually(t, func() bool {
		reader, fileOf := newReader(t)
		defer reader.Close()
		pid, err := reader.Run(t.Context(), fileOf("fine"), discard)
		wasSeen := seen[pid]
		seen[pid] = true
		return err == nil && wasSeen
	}, time.Minute, time.Millisecond)

	reader, fileOf := newReader(t)
	_, err := reader.Run(t.Context(), fileOf("panic"), discard)
	require.Error(t, err)
	child := reader.child
	reader.Close()
	require.Error(t, child.ctx.Err())
}

func TestScratchFilesLeaveNothingBehind(t *testing.T) {
	folder, host := t.TempDir(), &Host{}
	t.Setenv("TMPDIR", folder)
	scratch, err := host.NewScratch()
	require.NoError(t, err)
	left, err := os.ReadDir(folder)
	require.NoError(t, err)
	require.Empty(t, left)
	host.closeScratches()
	_, err = scratch.Write([]byte("late"))
	require.ErrorIs(t, err, os.ErrClosed)

	t.Setenv("TMPDIR", folder+"/missing")
	_, err = host.NewScratch()
	require.ErrorContains(t, err, "TMPDIR")
}
