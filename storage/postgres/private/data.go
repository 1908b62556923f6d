package private

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/tarn-catalog/tarn/storage/postgres/internal/account"
	"github.com/tarn-catalog/tarn/storage/postgres/internal/programs"
)

// prepareData creates the data folder if there is none, and returns what can run Postgres on it.
func (h *home) prepareData(ctx context.Context, log *slog.Logger) (account.Runner, error) {
	major, err := h.dataVersion()
	if err != nil {
		return account.Runner{}, err
	}
	install, err := programs.Find(ctx, h.dir, major, log)
	if err != nil {
		return account.Runner{}, err
	}
	folder := h.path(dataName)
	if major == 0 {
		// No server ever runs on the draft, so one that is left over holds nothing of the user's.
		folder = h.path(draftName)
		if err := errors.Join(os.RemoveAll(folder), os.Mkdir(folder, 0o700)); err != nil {
			return account.Runner{}, err
		}
	}
	runner, err := account.NewRunner(ctx, install.Bin, folder, log)
	if err == nil {
		err = runner.Own(folder)
	}
	if err == nil && major == 0 {
		log.Info("creating the private database", "dir", h.dir, "postgres", install.Major)
		err = h.initialize(ctx, runner)
	}
	return runner, err
}

// dataVersion returns the major version that wrote the data, or 0 if there is no data.
func (h *home) dataVersion() (int, error) {
	data := h.path(dataName)
	if _, err := os.Lstat(data); errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	entries, err := os.ReadDir(data)
	if err != nil || len(entries) == 0 {
		return 0, err
	}
	text, err := os.ReadFile(filepath.Join(data, "PG_VERSION"))
	if err != nil {
		return 0, fmt.Errorf("%s holds files but no whole database: restore it from a backup, "+
			"or move it away to start afresh: %w", data, err)
	}
	major, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || major <= 0 {
		return 0, fmt.Errorf("PG_VERSION in %s holds %q, which is not a supported Postgres version", data, text)
	}
	return major, nil
}

func (h *home) initialize(ctx context.Context, runner account.Runner) error {
	cmd := runner.Command(ctx, "initdb", "--username="+role, "--encoding=UTF8", "--locale=C",
		"--data-checksums", "--auth-local=trust", "--auth-host=reject", "--no-instructions")
	h.attach(cmd)
	if err := runner.Start(cmd, h.path(draftName)); err != nil {
		return err
	}
	if err := cmd.Wait(); err != nil {
		return errors.Join(ctx.Err(), h.failure("initdb", err))
	}
	// Unlike os.Rename, this replaces an empty folder. It never replaces any other.
	if err := syscall.Rename(h.path(draftName), h.path(dataName)); err != nil {
		return fmt.Errorf("move the new database to %s: %w", h.path(dataName), err)
	}
	return syncUpward(h.dir)
}

// syncUpward syncs dir and the folders above it, any of which may be new.
func syncUpward(dir string) error {
	const writable = 2 // W_OK: Tarn made nothing in a folder that it can't write
	for syscall.Access(dir, writable) == nil {
		folder, err := os.Open(dir)
		if err != nil {
			return err
		}
		if err := errors.Join(folder.Sync(), folder.Close()); err != nil {
			return err
		}
		if dir == "/" {
			break
		}
		dir = filepath.Dir(dir)
	}
	return nil
}
