// Package account runs the Postgres programs, which refuse to run as root. For root it runs them as an unprivileged
// account, and changes no permission on the folders above the programs and the data. It imports no other part of Tarn.
package account

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
)

// Runner starts the programs of one folder.
type Runner struct {
	bin        string
	credential *syscall.Credential // nil unless Tarn runs as root
	kept       capability
}

// capability is what Postgres keeps of root's rights, to reach programs in a folder that its account cannot enter.
type capability struct {
	name   string
	number uintptr
}

// capabilities starts with none, and ends with the one that Docker gives.
var capabilities = []capability{{"unprivileged", 0}, {"CAP_DAC_READ_SEARCH", 2}, {"CAP_DAC_OVERRIDE", 1}}

// NewRunner returns a Runner that reaches both bin and data, which must exist.
func NewRunner(ctx context.Context, bin, data string, log *slog.Logger) (Runner, error) {
	if os.Geteuid() != 0 {
		return Runner{bin: bin}, nil
	}
	name, credential, err := unprivileged()
	if err != nil {
		return Runner{}, err
	}
	var failures []error
	for _, kept := range capabilities {
		runner := Runner{bin: bin, credential: credential, kept: kept}
		if err := runner.probe(ctx, data); err != nil {
			failures = append(failures, fmt.Errorf("  %s: %w", kept.name, err))
			continue
		}
		if kept.number != 0 {
			log.Warn("Postgres keeps root's access to files; run Tarn as an ordinary user to avoid this",
				"account", name, "using", kept.name)
		}
		return runner, nil
	}
	if ctx.Err() != nil {
		return Runner{}, ctx.Err()
	}
	return Runner{}, fmt.Errorf("the private Postgres refuses to run as root, and the account %q cannot run %s on %s: "+
		"run Tarn as an ordinary user, move --data-dir and the programs to folders that this account can enter, "+
		"or use --database-url. Tried:\n%w", name, bin, data, errors.Join(failures...))
}

func unprivileged() (string, *syscall.Credential, error) {
	for _, name := range []string{"tarn", "postgres", "_postgres", "nobody"} {
		account, err := user.Lookup(name)
		if err != nil {
			continue
		}
		// Signed, because nobody is -2 on macOS.
		uid, uidErr := strconv.ParseInt(account.Uid, 10, 64)
		gid, gidErr := strconv.ParseInt(account.Gid, 10, 64)
		if uidErr == nil && gidErr == nil && uid != 0 {
			return name, &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, nil
		}
	}
	return "", nil, errors.New("the private Postgres refuses to run as root, and there is no account named tarn, " +
		"postgres or nobody: add one, run Tarn as an ordinary user, or use --database-url")
}

// probe has Postgres find its libraries and the data folder, print a setting and exit.
func (r Runner) probe(ctx context.Context, data string) error {
	var output bytes.Buffer
	cmd := r.Command(ctx, "postgres", "-c", "config_file="+os.DevNull, "-C", "port")
	cmd.Stderr = &output
	err := r.Start(cmd, data)
	if err == nil {
		err = cmd.Wait()
	}
	if err != nil {
		return fmt.Errorf("%w %s", err, bytes.TrimSpace(output.Bytes()))
	}
	return nil
}

// Command describes a program, to be started with Start. It gets a session of
// its own, out of reach of the terminal's Ctrl-C, and none of the user's PG* variables.
func (r Runner) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(r.bin, program), args...)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "TZ=UTC"}
	if libraries, ok := os.LookupEnv("LD_LIBRARY_PATH"); ok {
		cmd.Env = append(cmd.Env, "LD_LIBRARY_PATH="+libraries)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: r.credential}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// Start starts cmd on the data folder.
func (r Runner) Start(cmd *exec.Cmd, data string) error {
	if r.credential != nil && runtime.GOOS == "linux" {
		// An inherited descriptor leads past folders that the account cannot enter, such as /root.
		folder, err := os.Open(data)
		if err != nil {
			return err
		}
		defer folder.Close()
		data = fmt.Sprintf("/proc/self/fd/%d", 3+len(cmd.ExtraFiles))
		cmd.ExtraFiles = append(cmd.ExtraFiles, folder)
	}
	cmd.Env = append(cmd.Env, "PGDATA="+data)
	if r.kept.number != 0 {
		return startKeeping(cmd, r.kept.number)
	}
	return cmd.Start()
}

// Own hands the data folder to the account, unless it has it already.
func (r Runner) Own(data string) error {
	if r.credential == nil {
		return nil
	}
	uid, gid := int(r.credential.Uid), int(r.credential.Gid)
	root, err := os.OpenRoot(data)
	if err != nil {
		return err
	}
	defer root.Close()
	info, err := root.Stat(".")
	if err != nil || int(info.Sys().(*syscall.Stat_t).Uid) == uid {
		return err
	}
	// The top folder goes last, so that an interrupted change is taken up again.
	err = fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		return root.Lchown(name, uid, gid)
	})
	if err != nil {
		return err
	}
	return root.Lchown(".", uid, gid)
}
