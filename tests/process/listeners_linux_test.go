package process

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPrivatePostgresOpensNoTCPPort(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	postgres, listeners := s.postgres(t), tcpListeners(t)
	listening := func(pid int) []string {
		return slices.DeleteFunc(openFiles(t, pid), func(file string) bool { return !listeners[file] })
	}
	require.Len(t, listening(s.cmd.Process.Pid), 2, "the check finds Tarn's own ports")
	require.NotEmpty(t, openFiles(t, postgres[0]))
	for _, pid := range postgres {
		require.Empty(t, listening(pid))
	}
}

// tcpListeners returns the listening sockets, named as openFiles names them.
func tcpListeners(t *testing.T) map[string]bool {
	const stateField, inodeField, listenState = 3, 9, "0A"
	tables, err := filepath.Glob("/proc/net/tcp*")
	require.NoError(t, err)
	listeners := map[string]bool{}
	for _, table := range tables {
		text, err := os.ReadFile(table)
		require.NoError(t, err)
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); fields[stateField] == listenState {
				listeners["socket:["+fields[inodeField]+"]"] = true
			}
		}
	}
	return listeners
}

func openFiles(t *testing.T, pid int) (files []string) {
	links, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	require.NoError(t, err)
	for _, link := range links {
		if file, err := os.Readlink(link); !os.IsNotExist(err) { // else it was closed meanwhile
			require.NoError(t, err)
			files = append(files, file)
		}
	}
	return files
}
