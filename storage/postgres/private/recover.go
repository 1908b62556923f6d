package private

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const pidFileName = "postmaster.pid"

// recover takes the running lock, and clears away what a killed Tarn or Postgres left.
func (h *home) recover(ctx context.Context, socket *socket, log *slog.Logger) error {
	if err := h.outliveOrphans(ctx, socket, log); err != nil {
		return err
	}
	// A killed server's socket can outlast its lock by a moment.
	for deadline := time.Now().Add(time.Second); h.foreignServerAnswers(socket); time.Sleep(10 * pollInterval) {
		if time.Now().After(deadline) {
			return fmt.Errorf("a Postgres server that Tarn did not start is running on %s: stop it first",
				h.path(dataName))
		}
	}
	// Postgres would trust the process ids in these files, which may be another
	// program's by now. Its check of shared memory still guards the data.
	for _, name := range []string{pidFileName, socketName + ".lock"} {
		if err := os.Remove(h.path(dataName, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// outliveOrphans waits for the processes of an earlier run. A server is asked to
// stop; initdb, and the children of a killed server, end by themselves.
func (h *home) outliveOrphans(ctx context.Context, socket *socket, log *slog.Logger) error {
	patience := time.After(stopPatience)
	for asked := false; ; {
		if locked, err := tryLock(h.runningLock); locked || err != nil {
			return err
		}
		if !asked {
			if pid := h.listeningProcess(socket); pid > 0 {
				log.Warn("stopping the Postgres that an earlier run left behind", "pid", pid)
				if err := syscall.Kill(pid, syscall.SIGINT); err != nil && !errors.Is(err, syscall.ESRCH) {
					return fmt.Errorf("stop the Postgres of an earlier run (process %d): %w", pid, err)
				}
				asked = true
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-patience:
			return fmt.Errorf("an earlier run's Postgres processes still hold %s: "+
				"end them (lsof lists them) and start again", h.runningLock.Name())
		case <-time.After(pollInterval):
		}
	}
}

// listeningProcess returns the server that answers on the socket, or 0.
func (h *home) listeningProcess(socket *socket) int {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket.path()})
	if err != nil {
		return 0
	}
	defer conn.Close()
	return h.serverBehind(conn)
}

// foreignServerAnswers finds a server that someone started by hand on the data.
func (h *home) foreignServerAnswers(socket *socket) bool {
	const portLine, socketLine = 3, 4
	paths := []string{socket.path()}
	if lines := h.pidFileLines(); len(lines) > socketLine && filepath.IsAbs(lines[socketLine]) {
		paths = append(paths, filepath.Join(lines[socketLine], socketPrefix+lines[portLine]))
	}
	for _, path := range paths {
		if conn, err := net.Dial("unix", path); err == nil {
			conn.Close()
			return true
		}
	}
	return false
}

func (h *home) pidFileLines() []string {
	text, _ := os.ReadFile(h.path(dataName, pidFileName)) // a missing file reads as one empty line
	return strings.Split(string(text), "\n")
}
