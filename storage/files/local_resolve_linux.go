package files

import (
	"errors"

	"golang.org/x/sys/unix"
)

// isLinkFree asks the kernel, in one call, whether a path meets no symbolic link as far as it exists. False
// means that it may.
func isLinkFree(path string) bool {
	fd, err := unix.Openat2(unix.AT_FDCWD, path,
		&unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err == nil {
		return unix.Close(fd) == nil
	}
	return errors.Is(err, unix.ENOENT)
}
