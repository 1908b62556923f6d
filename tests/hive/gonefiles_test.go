package hive

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func TestAVersionWhoseStoredFileIsGoneDoesNotComeBack(t *testing.T) {
	l, _ := forked(t)
	for i := range 200 { // enough to be looked for by a listing
		write(t, l.main.folder("t", "1"), fmt.Sprint("row", i))
	}
	write(t, l.main.folder("t", "1"), "the lost row")
	l.record("main")
	whole := l.Head("main").ID
	l.main.overwrite("t", "1", "x")
	l.record("main")
	overwrite := l.Head("main").ID
	l.main.insert("t", "3", "c")
	l.record("main")
	for _, path := range l.Files() {
		if data, _ := os.ReadFile(path); string(data) == "the lost row" {
			require.NoError(t, os.Remove(path))
		}
	}

	_, err := l.API.Restore(t.Context(), client.RestoreRequest{Name: "sales.t", From: whole, Branch: "main"})
	require.ErrorContains(t, err, "its files are gone")
	_, err = l.API.Revert(t.Context(), client.RevertRequest{Commit: overwrite, Branch: "main"})
	require.ErrorContains(t, err, "its files are gone")
	_, err = l.API.Reset(t.Context(), client.ResetRequest{Branch: "main", To: whole})
	require.ErrorContains(t, err, "its files are gone")
	l.main.sees("t", "x", "b", "c")
}
