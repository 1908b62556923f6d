package cli_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/metastore"
)

func TestWorkingDirectoriesFromTheCommandLine(t *testing.T) {
	isolate(t)
	address := freeAddress(t)
	stop := serve(t, "--hms-listen", "etl="+address)
	succeed(t, "tarn branch create etl")
	etl, err := metastore.Dial(t.Context(), address)
	require.NoError(t, err)
	defer etl.Close()
	require.NoError(t, etl.Call(t.Context(), "create_table", nil, metastore.Table{
		Database: "default", Name: "clicks", PartitionKeys: []metastore.Column{{Name: "day", Type: "date"}},
		Storage: metastore.Storage{Columns: []metastore.Column{{Name: "url", Type: "string"}}},
	}))
	succeed(t, "tarn merge etl --into main")
	var partition metastore.Partition
	require.NoError(t, etl.Call(t.Context(), "append_partition", &partition, "default", "clicks", []string{"2026-03-01"}))
	write := func(name string) {
		require.NoError(t, os.WriteFile(strings.TrimPrefix(partition.Storage.Location, "file://")+"/"+name, []byte("row"), 0o666))
	}
	var transcript strings.Builder
	for i, line := range []string{
		"write", "tarn status --on etl", "tarn commit --on etl -m Load", "tarn commit --on etl", "write", "tarn sync --on etl --discard",
		"write", "tarn tag create v1 --from etl", "tarn diff main v1", "tarn table show default.clicks", "tarn table head default.clicks", "tarn status --on v1",
		"tarn table share default.clicks", "tarn table adopt default.clicks -m Back",
	} {
		if line == "write" {
			write(fmt.Sprint("part-", i))
		} else {
			transcript.WriteString(masked(run(t, line)))
		}
	}
	require.Equal(t, `default.clicks: 1 file added, 0 removed, 0 rewritten
[etl ID] Load
default.clicks: 1 file added, 0 removed, 0 rewritten
No unrecorded changes on etl.
The files of 1 table are in place.
Created tag v1 at ID
Changed files of default.clicks on etl were first recorded as ID.
changed table default.clicks
  + 1 partition, 2 data files (SIZE)
    in 1 partition: day=2026-03-01
table default.clicks at ID
Format:        hive
Files:         isolated: each branch has its own
Location:      LOCATION
Partitioning:  day

Columns:
  url  string
  day  date

Properties:
  transient_lastDdlTime = ID
! tarn: default.clicks is a Hive table: only an engine can read it
[exit 1]
! tarn: "v1" is a tag: only a branch takes writes
[exit 1]
The files of default.clicks are shared by every revision from here on.
Existing branches keep their isolated version until main is merged into them, and tags keep theirs.
The files of default.clicks are Tarn's own.
`, transcript.String())
	require.Contains(t, stop(), "thrift://"+address+" (etl)")
}
