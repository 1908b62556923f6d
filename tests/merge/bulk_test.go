package merge_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net/http"
	"os"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

var partSpec = iceberg.NewPartitionSpec(iceberg.PartitionField{SourceIDs: []int{2}, FieldID: 1000, Name: "part", Transform: iceberg.IdentityTransform{}})

// bulk makes many snapshots of a partitioned table in format 2 as one commit. Its data files are only listed,
// each with one id as its bounds, so that nothing has a reason to read them.
type bulk struct {
	*branch
	table     stack.Table
	inherited []iceberg.ManifestFile
	own       []bulkManifest
	commit    stack.Commit
}

type bulkManifest struct {
	iceberg.ManifestFile
	live []iceberg.ManifestEntry
}

// inBulk commits the snapshots that write makes.
func (b *branch) inBulk(write func(*bulk)) {
	rest := b.server.REST(b.name)
	k := &bulk{branch: b, table: rest.Load(b.tableName())}
	k.commit.Requirements = k.table.NextAppend().Requirements
	for _, snapshot := range k.table.Metadata.Snapshots {
		if snapshot.ID == *k.table.Metadata.Refs["main"].SnapshotID {
			data, err := os.ReadFile(stack.LocalPath(snapshot.ManifestList))
			require.NoError(b.tb, err)
			k.inherited, err = iceberg.ReadManifestList(bytes.NewReader(data))
			require.NoError(b.tb, err)
		}
	}
	write(k)
	require.NoError(b.tb, rest.Do(http.MethodPost, stack.TablePath(b.tableName()), k.commit).Err())
}

// add appends a file, or overwrites the oldest that this commit has added. Like Java, it merges 100 manifests into one.
func (k *bulk) add(operation, part string, id int) {
	snapshot := k.table.NextAppend().Snapshot
	snapshot.Summary["operation"] = operation
	if last := len(k.commit.Updates) - 2; last >= 0 {
		parent := k.commit.Updates[last]["snapshot"].(*stack.Snapshot)
		snapshot.Parent, snapshot.SequenceNumber = &parent.ID, parent.SequenceNumber+1
	}
	k.own = slices.DeleteFunc(k.own, func(m bulkManifest) bool { return len(m.live) == 0 })
	if operation == "overwrite" {
		k.own[0] = k.manifest(snapshot, nil, k.own[0].live[1:], k.own[0].live[:1])
	}
	bounds := map[int][]byte{1: binary.LittleEndian.AppendUint32(nil, uint32(id))}
	path := fmt.Sprintf("%s/data/%s.parquet", k.table.Folder(), uuid.NewString())
	file, err := iceberg.NewDataFileBuilder(partSpec, iceberg.EntryContentData, path, iceberg.ParquetFile, map[int]any{1000: part}, nil, nil, 1, 500)
	require.NoError(k.tb, err)
	file.LowerBoundValues(bounds).UpperBoundValues(bounds).NullValueCounts(map[int]int64{1: 0})
	added := iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &snapshot.ID, &snapshot.SequenceNumber, &snapshot.SequenceNumber, file.Build())
	var merged []iceberg.ManifestEntry
	if len(k.own) >= 99 {
		for _, m := range k.own {
			merged = append(merged, m.live...)
		}
		k.own = nil
	}
	k.own = append(k.own, k.manifest(snapshot, []iceberg.ManifestEntry{added}, merged, nil))

	manifests := slices.Clone(k.inherited)
	for _, m := range k.own {
		manifests = append(manifests, m.ManifestFile)
	}
	var list bytes.Buffer
	require.NoError(k.tb, iceberg.WriteManifestList(2, &list, snapshot.ID, snapshot.Parent, &snapshot.SequenceNumber, 0, manifests))
	require.NoError(k.tb, stack.WriteFile(snapshot.ManifestList, list.Bytes()))
	k.commit.Updates = append(k.commit.Updates, stack.Object{"action": "add-snapshot", "snapshot": snapshot},
		stack.Object{"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": snapshot.ID})
}

func (k *bulk) manifest(snapshot *stack.Snapshot, added, existing, deleted []iceberg.ManifestEntry) bulkManifest {
	var data bytes.Buffer
	writer, err := iceberg.NewManifestWriter(2, &data, partSpec, plainSchema, snapshot.ID)
	require.NoError(k.tb, err)
	write := func(entries []iceberg.ManifestEntry, as func(iceberg.ManifestEntry) error) {
		for _, entry := range entries {
			require.NoError(k.tb, as(entry))
		}
	}
	write(deleted, writer.Delete)
	write(existing, writer.Existing)
	write(added, writer.Add)
	require.NoError(k.tb, writer.Close())
	location := fmt.Sprintf("%s/metadata/%s-m0.avro", k.table.Folder(), uuid.NewString())
	require.NoError(k.tb, stack.WriteFile(location, data.Bytes()))
	written, err := writer.ToManifestFile(location, int64(data.Len()))
	require.NoError(k.tb, err)
	live := slices.Concat(existing, added)
	row := iceberg.NewManifestFile(2, location, written.Length(), 0, snapshot.ID).Partitions(written.Partitions()).
		SequenceNum(snapshot.SequenceNumber, slices.Concat(live, deleted)[0].SequenceNum()).
		AddedFiles(written.AddedDataFiles()).ExistingFiles(written.ExistingDataFiles()).DeletedFiles(written.DeletedDataFiles()).
		AddedRows(written.AddedRows()).ExistingRows(written.ExistingRows()).DeletedRows(written.DeletedRows())
	return bulkManifest{row.Build(), live}
}
