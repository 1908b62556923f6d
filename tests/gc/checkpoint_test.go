package gc

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// checkpoint writes a file of rows as Flink does before it commits, and returns that and its manifest.
func (l *lake) checkpoint(number int, rows string) []string {
	id := strings.Repeat("5e", 16)
	staged := fmt.Sprintf("%s/metadata/%s-%s-00000-0-%d-00001.avro", l.main.Folder(), id, id, number)
	file := l.main.Write(rows)
	var content bytes.Buffer
	entries := []iceberg.ManifestEntry{iceberg.NewManifestEntry(iceberg.EntryStatusADDED, new(int64), nil, nil, file)}
	_, err := iceberg.WriteManifest(staged, &content, 2, *iceberg.UnpartitionedSpec, l.main.Load().Schema(), 0, entries)
	require.NoError(l.t, err)
	require.NoError(l.t, stack.WriteFile(staged, content.Bytes()))
	return []string{stack.LocalPath(file.FilePath()), stack.LocalPath(staged)}
}

func TestTheFilesOfAStoppedFlinkJobsCheckpointStay(t *testing.T) {
	l := start(t)
	pending, stray := l.checkpoint(7, `{"id":2}`), l.plant(l.main.Folder()+"/data/stray.parquet")
	for _, path := range pending {
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-30*day)))
	}

	l.age()
	require.NoFileExists(t, stray)
	for _, where := range []*string{new("id = 1"), nil} {
		_, err := l.API.Erase(t.Context(), client.EraseRequest{Table: orders, Where: where, Confirm: true})
		require.NoError(t, err)
	}
	require.Subset(t, l.Files(), pending)

	l.try(client.CollectRequest{GraceSeconds: new(int64), Confirm: true})
	require.NoFileExists(t, pending[0])
	require.NoFileExists(t, pending[1])
}

func TestAnErasureFailsWhileAStreamHasYetToCommitTheRows(t *testing.T) {
	l := start(t)
	rows := fmt.Sprintf(`{"id":2,"key":%q},{"id":3}`, person)
	pending := l.checkpoint(7, rows)
	_, err := l.API.Erase(t.Context(), erasing(orders, "key"))
	require.ErrorContains(t, err, "2 files that a stream may be about to commit")
	require.ErrorContains(t, err, pending[0])

	// The job commits that checkpoint, dies before it has deleted the manifest, and has begun another file.
	marker := iceberg.Properties{"flink.job-id": "j", "flink.max-committed-checkpoint-id": "7"}
	require.NoError(t, l.main.TryChange(func(_ *table.Table, txn *table.Transaction) error {
		return txn.AddFiles(t.Context(), []string{"file://" + pending[0]}, marker, false)
	}))
	next := l.main.Write(rows)
	_, err = l.API.Erase(t.Context(), erasing(orders, "key"))
	require.ErrorContains(t, err, "1 file that a stream may be about to commit")
	require.Equal(t, []string{stack.LocalPath(next.FilePath())}, slices.Compact(l.traces()))
	l.main.Has(1, 3)
}
