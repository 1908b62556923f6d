package private

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// What the cluster's directory holds.
const (
	dataName        = "data"
	draftName       = "data.new"
	logName         = "postgres.log"
	serviceName     = "service.conf"
	ownerLockName   = "tarn.lock"
	runningLockName = "postgres.lock"
)

// home is the cluster's directory, claimed by this process.
type home struct {
	dir string
	// ownerLock is held by Tarn alone, so it is free as soon as Tarn dies.
	ownerLock *os.File
	// runningLock is inherited by every Postgres process, so it is free only
	// when the last has gone. Unlike a process id, it can't go stale.
	runningLock *os.File
	log         *os.File
}

func claimHome(dir string) (*home, error) {
	if dir == "" {
		return nil, errors.New("no directory was given")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	mode := fs.FileMode(0o700)
	if os.Geteuid() == 0 {
		mode = 0o711 // Postgres runs under another account
	}
	if err := os.MkdirAll(dir, mode); err != nil {
		return nil, err
	}
	h := &home{dir: dir}
	h.ownerLock, err = h.open(ownerLockName)
	if err != nil {
		return nil, err
	}
	locked, err := tryLock(h.ownerLock)
	if err == nil && !locked {
		err = fmt.Errorf("%s is in use by another Tarn server: stop that one, or choose another --data-dir", dir)
	}
	if err == nil {
		h.runningLock, err = h.open(runningLockName)
	}
	if err != nil {
		return nil, errors.Join(err, h.ownerLock.Close())
	}
	return h, nil
}

func (h *home) release() (err error) {
	if h.log != nil {
		err = h.log.Close()
	}
	// Closing would keep the lock while a child that is being started holds a copy of it.
	unlock := syscall.Flock(int(h.ownerLock.Fd()), syscall.LOCK_UN)
	return errors.Join(err, h.runningLock.Close(), unlock, h.ownerLock.Close())
}

func (h *home) path(names ...string) string { return filepath.Join(h.dir, filepath.Join(names...)) }

func (h *home) open(name string) (*os.File, error) {
	return os.OpenFile(h.path(name), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
}

func tryLock(file *os.File) (bool, error) {
	err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("lock %s: %w", file.Name(), err)
	}
	return true, nil
}

// openLog starts a new log, and keeps that of the run before.
func (h *home) openLog() error {
	err := os.Rename(h.path(logName), h.path(logName+".old"))
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		h.log, err = h.open(logName)
	}
	return err
}

// attach gives a Postgres program the log and the running lock.
func (h *home) attach(cmd *exec.Cmd) {
	cmd.Stdout, cmd.Stderr = h.log, h.log
	cmd.ExtraFiles = []*os.File{h.runningLock}
}

// failure explains a program's exit with the end of the log.
func (h *home) failure(program string, exit error) error {
	tail := make([]byte, 1500)
	n := 0
	if info, err := h.log.Stat(); err == nil {
		n, _ = h.log.ReadAt(tail, max(0, info.Size()-int64(len(tail))))
	}
	return fmt.Errorf("%s failed (%w); %s ends with:\n%s", program, exit,
		h.log.Name(), strings.TrimSpace(string(tail[:n])))
}
