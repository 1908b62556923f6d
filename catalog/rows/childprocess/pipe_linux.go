package childprocess

import (
	"os"

	"golang.org/x/sys/unix"
)

// widen lets a pipe hold a whole read, so that its two ends need not take turns every 64 KiB.
func widen(pipe *os.File) {
	_, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, 1<<20) // a narrow one is only slower
}
