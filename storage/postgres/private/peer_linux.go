package private

import (
	"net"
	"syscall"
)

// serverBehind asks the kernel, since the pid file may be from another
// container's numbering. It returns 0 for a process that can't be seen from here.
func (*home) serverBehind(conn *net.UnixConn) (pid int) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0
	}
	_ = raw.Control(func(fd uintptr) {
		if peer, err := syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED); err == nil {
			pid = int(peer.Pid)
		}
	})
	return pid
}
