package driver

import (
	"fmt"
	"os"
	"strings"
)

// memory returns the largest value that a line of /proc/PID/status has, in bytes. Without /proc it is 0.
func memory(pids []int, line string) (largest int64) {
	for _, pid := range pids {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		_, rest, _ := strings.Cut(string(status), line+":")
		var kibibytes int64
		_, _ = fmt.Sscan(rest, &kibibytes)
		largest = max(largest, kibibytes<<10)
	}
	return largest
}

// resetPeak makes VmHWM start over. Where that is not allowed, it stays the peak since the process began.
func resetPeak(pids []int) {
	for _, pid := range pids {
		_ = os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", pid), []byte("5"), 0)
	}
}
