package account

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// platformWays are ordered by what they leave Postgres able to do, least first.
var platformWays = []way{
	{name: "an inherited descriptor", byDescriptor: true},
	{name: "a private mount", byDescriptor: true, prepare: mountPrograms},
	{name: "CAP_DAC_READ_SEARCH", prepare: keepCapability(unix.CAP_DAC_READ_SEARCH)},
	{name: "a user namespace", rootOwnsData: true, broad: true, prepare: renumberRoot},
	{name: "CAP_DAC_OVERRIDE", broad: true, prepare: keepCapability(unix.CAP_DAC_OVERRIDE)},
}

// mountPrograms covers the closed folders above bin with open, empty ones that
// lead to the programs alone. A descriptor won't do here: Postgres and the
// dynamic loader both look for their files by the program's real path.
func mountPrograms(bin string, _ *syscall.SysProcAttr) error {
	var outermost, visible string
	for child := bin; child != "/"; child = filepath.Dir(child) {
		info, err := os.Stat(filepath.Dir(child))
		if err != nil {
			return err
		}
		if info.Mode()&0o001 == 0 {
			outermost = filepath.Dir(child)
			if visible == "" {
				visible = child
			}
		}
	}
	if visible == "" {
		return errors.New("no closed folder lies above the programs")
	}
	if err := unix.Unshare(unix.CLONE_NEWNS | unix.CLONE_FS); err != nil {
		return fmt.Errorf("unshare: %w", err)
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("keep mounts private: %w", err)
	}
	source, err := os.Open(visible)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := unix.Mount("tmpfs", outermost, "tmpfs", 0, "mode=0755"); err != nil {
		return fmt.Errorf("cover %s: %w", outermost, err)
	}
	unix.Umask(0o022) // this thread's own, after CLONE_FS
	if err := os.MkdirAll(visible, 0o755); err != nil {
		return err
	}
	return unix.Mount(fmt.Sprintf("/proc/self/fd/%d", source.Fd()), visible, "", unix.MS_BIND|unix.MS_REC, "")
}

func keepCapability(capability uintptr) func(string, *syscall.SysProcAttr) error {
	// Without SECBIT_NO_SETUID_FIXUP, access(2) ignores the capabilities of all
	// but root, and Postgres checks its own programs with access(2).
	const noSetuidFixup = 1 << 2
	return func(_ string, attr *syscall.SysProcAttr) error {
		attr.AmbientCaps = []uintptr{capability}
		return errors.Join(
			unix.Prctl(unix.PR_SET_SECUREBITS, noSetuidFixup, 0, 0, 0),
			unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
		)
	}
}

// renumberRoot shows root to Postgres under the account's number, with no
// capabilities. It also works in a container that has no user but root.
func renumberRoot(_ string, attr *syscall.SysProcAttr) error {
	attr.Cloneflags = unix.CLONE_NEWUSER
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: int(attr.Credential.Uid), HostID: 0, Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: int(attr.Credential.Gid), HostID: os.Getegid(), Size: 1}}
	attr.Credential = nil
	return nil
}
