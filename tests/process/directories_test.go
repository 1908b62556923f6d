package process

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const filesInUpdate = 3000

func TestAKillInTheMiddleOfAnUpdateLosesNoFile(t *testing.T) {
	for _, kind := range []string{"Hive", "Delta"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			untilKilledMidway(t, func() bool { return killDuringUpdate(t, kind == "Delta") })
		})
	}
}

func killDuringUpdate(t *testing.T, isDelta bool) (wasMidway bool) {
	dir := t.TempDir()
	s := serve(t, dir, "--hms-listen", "127.0.0.1:0")
	folder := func(revision string) string {
		return stack.LocalPath(stack.Ask[ms.Table](s.thrift(t), "get_table", "default@"+revision, "t").Storage.Location)
	}
	names := func(folder string) (names []string) {
		entries, err := os.ReadDir(folder)
		require.NoError(t, err)
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return names
	}
	// A Hive table's rows are the names of its files.
	read, write := names, func(folder string, rows ...string) {
		for _, row := range rows {
			require.NoError(t, os.WriteFile(folder+"/"+row, []byte(row), 0o666))
		}
	}
	table := ms.Table{Database: "default", Name: "t"}
	if isDelta {
		read = func(folder string) []string { return stack.OpenDelta(t, folder).Rows() }
		write = func(folder string, rows ...string) { stack.OpenDelta(t, folder).Insert(rows...) }
		created := stack.OpenDelta(t, stack.Ask[ms.Database](s.thrift(t), "get_database", "default").Location+"/t")
		created.Insert()
		table = created.Definition("default", "t")
	}
	s.thrift(t).Do("create_table", table)
	onMain := folder("main")
	write(onMain, "old")
	s.Branch("dev", "main")
	var rows []string
	for i := range filesInUpdate {
		rows = append(rows, fmt.Sprint("new-", i))
	}
	write(folder("dev"), rows...)
	_, err := s.API.Merge(t.Context(), client.MergeRequest{Source: "dev", Target: "main"})
	require.NoError(t, err)
	write(onMain, "unrecorded")

	before := len(names(onMain))
	go func(api *client.Client) { _, _ = api.Sync(t.Context(), client.SyncRequest{}) }(s.API)
	for deadline := time.Now().Add(patience); len(names(onMain)) == before; {
		require.True(t, time.Now().Before(deadline), "the update never began")
	}
	require.EqualError(t, s.signal(syscall.SIGKILL), "signal: killed")
	wasMidway = len(names(onMain)) < before+filesInUpdate
	if isDelta && wasMidway {
		require.Equal(t, []string{"old", "unrecorded"}, read(onMain))
	}

	s = serve(t, dir, "--hms-listen", "127.0.0.1:0")
	_, err = s.API.Sync(t.Context(), client.SyncRequest{}) // it waits out the dead server's lease
	require.NoError(t, err)
	want := slices.Sorted(slices.Values(append(rows, "old", "unrecorded")))
	require.Equal(t, want, read(folder("main")))
	s.Tag("v1", "main")
	_, err = s.API.Sync(t.Context(), client.SyncRequest{Revision: "v1"})
	require.NoError(t, err)
	require.Equal(t, want, read(folder("v1")))
	return wasMidway
}
