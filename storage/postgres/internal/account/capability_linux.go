package account

import (
	"errors"
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"
)

// startKeeping starts cmd with one capability. A descriptor won't do for the
// programs: Postgres and the dynamic loader both look for their files by the program's real path.
func startKeeping(cmd *exec.Cmd, capability uintptr) error {
	// Without SECBIT_NO_SETUID_FIXUP, access(2) ignores the capabilities of all
	// but root, and Postgres checks its own programs with access(2).
	const noSetuidFixup = 1 << 2
	cmd.SysProcAttr.AmbientCaps = []uintptr{capability}
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so no other goroutine meets these settings
		err := errors.Join(
			unix.Prctl(unix.PR_SET_SECUREBITS, noSetuidFixup, 0, 0, 0),
			unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
		)
		if err == nil {
			err = cmd.Start()
		}
		started <- err
	}()
	return <-started
}
