package gc

import (
	"bytes"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestTheFilesOfAStoppedFlinkJobsCheckpointStay(t *testing.T) {
	l := start(t)
	folder, id := l.main.Folder(), strings.Repeat("5e", 16)
	pending, stray := folder+"/data/pending.parquet", folder+"/data/stray.parquet"
	staged := folder + "/metadata/" + id + "-" + id + "-00000-0-7-00001.avro"
	file, err := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, iceberg.EntryContentData, pending, iceberg.ParquetFile, nil, nil, nil, 1, 1)
	require.NoError(t, err)
	var content bytes.Buffer
	entries := []iceberg.ManifestEntry{iceberg.NewManifestEntry(iceberg.EntryStatusADDED, new(int64), nil, nil, file.Build())}
	_, err = iceberg.WriteManifest(staged, &content, 2, *iceberg.UnpartitionedSpec, l.main.Load().Schema(), 0, entries)
	require.NoError(t, err)
	for _, location := range []string{pending, stray, staged} {
		require.NoError(t, stack.WriteFile(location, content.Bytes()))
	}

	l.age()
	require.Subset(t, l.Files(), []string{stack.LocalPath(pending), stack.LocalPath(staged)})
	require.NoFileExists(t, stack.LocalPath(stray))

	l.try(client.CollectRequest{GraceSeconds: new(int64), Confirm: true})
	require.NoFileExists(t, stack.LocalPath(pending))
	require.NoFileExists(t, stack.LocalPath(staged))
}
