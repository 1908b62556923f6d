//go:build !linux

package private

import (
	"net"
	"strconv"
)

// serverBehind trusts the pid file, which a server writes before it listens.
func (h *home) serverBehind(*net.UnixConn) int {
	pid, _ := strconv.Atoi(h.pidFileLines()[0])
	return pid
}
