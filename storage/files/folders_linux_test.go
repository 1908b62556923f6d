package files

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLinkCopiesToAnotherFileSystem(t *testing.T) {
	other, err := os.MkdirTemp("/dev/shm", "tarn-test-")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(other)) })
	store, err := Open(t.Context(), Config{Warehouse: t.TempDir(), Allowed: []string{other}})
	require.NoError(t, err)
	require.NoError(t, store.Write(t.Context(), store.Warehouse()+"/f", []byte("12345")))
	made, err := store.Link(t.Context(), store.Warehouse()+"/f", other+"/t/f", 5)
	require.NoError(t, err)
	seen, err := store.Stat(t.Context(), other+"/t/f")
	require.NoError(t, err)
	require.Equal(t, made, seen)
	content, err := os.ReadFile(other + "/t/f")
	require.NoError(t, err)
	require.Equal(t, "12345", string(content))
}
