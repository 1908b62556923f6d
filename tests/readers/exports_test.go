package readers

import (
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestALinkIsJudgedAgainWhenItsFileGetsAnotherPartition(t *testing.T) {
	l := start(t, habits{})
	l.append("main", "eu", 1)
	rows, err := l.exported(false)
	require.NoError(t, err)
	require.Equal(t, []string{"1/7/eu"}, rows)

	file, err := os.Stat(stack.LocalPath(l.dataFiles[0]))
	require.NoError(t, err)
	commit := l.REST("main").Load(tableName).NextAppend()
	commit.Snapshot.Summary["operation"] = "overwrite"
	l.storedValue = "eu"
	l.writeList(commit, []object{l.listFile(commit.Snapshot, "us", l.dataFiles[0], 1, int(file.Size()))})
	l.REST("main").Do(http.MethodPost, stack.TablePath(tableName), commit).OK()

	_, err = l.exported(false)
	require.ErrorContains(t, err, "plain links would give wrong rows")
	rows, err = l.exported(true)
	require.NoError(t, err)
	require.Equal(t, []string{"1/7/us"}, rows)
}

// link exports main without partitions, and reads no linked file.
func (l *lake) link() error {
	_, err := l.API.Export(l.t.Context(), client.ExportRequest{ExportSettings: client.ExportSettings{
		Revision: "main", To: l.Config.Files.Warehouse + "/exports", Unpartitioned: true,
	}})
	return err
}

func TestALinkedFileIsNotReadAgain(t *testing.T) {
	l := start(t, habits{})
	l.append("main", "eu", 1)
	require.NoError(t, l.link())
	require.NoError(t, os.WriteFile(stack.LocalPath(l.dataFiles[0]), []byte("unreadable"), 0o644))
	for _, partition := range []string{"us", "ch"} {
		l.append("main", partition, 2)
		require.NoError(t, l.link())
	}
}

func TestAnORCFileMustShowThatItHoldsAPartitionColumn(t *testing.T) {
	const metrics, refusal = "write.metadata.metrics.", "nothing shows that"
	for name, c := range map[string]struct {
		properties []string
		isRefused  bool
	}{
		"by default":         {nil, true},
		"with counts":        {[]string{metrics + "default", "counts"}, true},
		"on for the column":  {[]string{metrics + "default", "none", metrics + "column.region", "full"}, true},
		"off":                {[]string{metrics + "default", "None"}, false},
		"off for the column": {[]string{metrics + "column.size", "none", metrics + "column.region", "none"}, false},
		"past the inferred":  {[]string{metrics + "max-inferred-column-defaults", "2"}, false},
		"the last inferred":  {[]string{metrics + "max-inferred-column-defaults", "3"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			l := start(t, habits{format: "ORC", omitsPartitions: true})
			l.append("main", "eu", 1)
			l.REST("main").Update(tableName, stack.SetProperties(append(c.properties, "owner", "me")...)).OK()
			if c.isRefused {
				require.ErrorContains(t, l.link(), refusal)
			} else {
				require.NoError(t, l.link())
			}
		})
	}
}

func TestAnORCFileThatContradictsItsPartitionIsRefused(t *testing.T) {
	l := start(t, habits{format: "ORC"})
	// The writer has no statistics of size.
	l.REST("main").Update(tableName, stack.SetProperties("write.metadata.metrics.column.size", "none")).OK()
	l.append("main", "eu", 1)
	require.NoError(t, l.link())

	l.storedValue = "eu"
	l.append("main", "us", 2)
	require.ErrorContains(t, l.link(), "has other values of region than its partition")
}
