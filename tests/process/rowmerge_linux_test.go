package process

import (
	"crypto/rand"
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// A limit on the size of the server's files ends a write midway, as a full disk does, and takes no mount.
func TestARowMergeThatCannotStoreItsResultChangesNothing(t *testing.T) {
	const room = 32 << 10
	noise := make([]byte, 2*room)
	_, _ = rand.Read(noise) // it never fails
	m := newCellMerge(t, hex.EncodeToString(noise))
	pid := m.victim.cmd.Process.Pid
	var usual unix.Rlimit
	require.NoError(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &usual))
	require.NoError(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: room, Max: usual.Max}, nil))

	reply := m.victim.Do("POST", "/api/v1/merge", devIntoMain)

	reply.Fails(503, "unavailable", "/data/merged-")
	require.Contains(t, string(reply.Body), unix.EFBIG.Error())
	require.NoError(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &usual, nil))
	require.Empty(t, m.requireRecovery(m.victim.API), "the half-written file is gone at once")
}
