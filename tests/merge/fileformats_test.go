package merge_test

import (
	"bytes"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// addFile stores a file of the partition p, and appends it without statistics.
func (c cells) addFile(format iceberg.FileFormat, rows int, content []byte) (location string) {
	location = c.Folder() + "/data/" + uuid.NewString()
	require.NoError(c.t, stack.WriteFile(location, content))
	file, err := iceberg.NewDataFileBuilder(partSpec, iceberg.EntryContentData, location, format,
		map[int]any{1000: "p"}, nil, nil, int64(rows), int64(len(content)))
	require.NoError(c.t, err)
	require.NoError(c.t, c.TryChange(func(_ *table.Table, txn *table.Transaction) error {
		return txn.AddDataFiles(c.t.Context(), []iceberg.DataFile{file.Build()}, nil, table.WithoutAutoNameMapping())
	}))
	return location
}

func (c cells) liveFiles() (locations []string) {
	tasks, err := c.Load().Scan().PlanFiles(c.t.Context())
	require.NoError(c.t, err)
	for _, task := range tasks {
		locations = append(locations, task.File.FilePath())
	}
	return locations
}

func TestORCIsRefusedByNameUnlessBothSidesAreKept(t *testing.T) {
	server := serverWithNamespace(t)
	for name, properties := range map[string][]string{"keyless": nil, "keyed": {"tarn.merge.key", "id"}} {
		base := emptyCells(t, server, name, properties...)
		main, dev := base.fork("target"+name), base.fork("source"+name)
		theirs, ours := dev.addFile(iceberg.OrcFile, 1, []byte("ORC")), main.addFile(iceberg.OrcFile, 1, []byte("ORC"))

		conflict := main.conflicts(dev, asItIs, theirs+": it is in the format ORC")
		require.Contains(t, conflict.Hint, "--prefer "+main.table+"=both")
		_, err := main.diff(dev)
		require.ErrorContains(t, err, "it is in the format ORC")

		_, err = main.merge(dev, main.prefer(client.Both))
		require.NoError(t, err)
		require.ElementsMatch(t, []string{theirs, ours}, main.liveFiles())
	}
}

const avroCells = `{"type": "record", "name": "table", "fields": [
	{"name": "id", "field-id": 1, "type": ["null", "long"]}, {"name": "part", "field-id": 2, "type": ["null", "string"]},
	{"name": "a", "field-id": 3, "type": ["null", "string"]}, {"name": "b", "field-id": 4, "type": ["null", "string"]}]}`

// rewriteAsAvro makes one Avro file all that the table has.
func (c cells) rewriteAsAvro(rows ...string) {
	schema, err := avro.Parse(avroCells)
	require.NoError(c.t, err)
	var content bytes.Buffer
	writer, err := ocf.NewWriter(&content, schema, ocf.WithSchema(avroCells))
	require.NoError(c.t, err)
	for _, text := range rows {
		v := strings.Fields(text)
		id, err := strconv.ParseInt(v[0], 10, 64)
		require.NoError(c.t, err)
		require.NoError(c.t, writer.Encode(row{"id": id, "part": v[1], "a": v[2], "b": v[3]}))
	}
	require.NoError(c.t, writer.Close())
	if c.Load().CurrentSnapshot() != nil {
		require.NoError(c.t, c.TryDelete(iceberg.AlwaysTrue{}))
	}
	c.addFile(iceberg.AvroFile, len(rows), content.Bytes())
}

// The merge rewrites all of these files as Parquet, which iceberg-go can read.
func TestRowsOfAvroFilesMerge(t *testing.T) {
	main := emptyCells(t, serverWithNamespace(t), "t", "tarn.merge.key", "id")
	main.rewriteAsAvro("1 p a b", "2 p a b", "3 p a b", "4 p a b")
	dev := main.fork("dev")
	dev.rewriteAsAvro("1 p dev b", "3 p a b", "4 p a b", "5 p dev b")
	main.rewriteAsAvro("1 p a main", "2 p a b", "3 p main b", "4 p a b")

	main.merges(dev, asItIs, "1 p dev main", "3 p main b", "4 p a b", "5 p dev b")
}
