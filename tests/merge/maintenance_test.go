package merge_test

import (
	"slices"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

// filesIn returns the data files of a part, and the position deletes that apply to them.
func (b *branch) filesIn(part string) (data, deletes []iceberg.DataFile) {
	tasks, err := b.load().Scan().PlanFiles(b.tb.Context())
	require.NoError(b.tb, err)
	for _, task := range tasks {
		if task.File.Partition()[1000] == part {
			data, deletes = append(data, task.File), append(deletes, task.DeleteFiles...)
		}
	}
	return data, slices.CompactFunc(deletes, func(x, y iceberg.DataFile) bool { return x.FilePath() == y.FilePath() })
}

func (b *branch) dataFiles(ids ...int) (files []iceberg.DataFile) {
	t := b.load()
	batch := rowsFor(b.tb, t.Schema(), ids)
	for file, err := range table.WriteRecords(b.tb.Context(), t, batch.Schema(), once(batch)) {
		require.NoError(b.tb, err)
		files = append(files, file)
	}
	return files
}

// deleteAsSpark writes position deletes that name their one data file, which iceberg-go's do not.
func (b *branch) deleteAsSpark(id int) {
	tasks, err := b.load().Scan(table.WithRowFilter(iceberg.EqualTo(iceberg.Reference("id"), int32(id)))).PlanFiles(b.tb.Context())
	require.NoError(b.tb, err)
	require.Len(b.tb, tasks, 1)
	scratch := b.fork(b.name + "scratch")
	scratch.delete(mergeOnRead, id)
	_, written := scratch.filesIn(partOf(id))
	require.Len(b.tb, written, 1)
	b.change(func(t *table.Table, txn *table.Transaction) error {
		file, err := iceberg.NewDataFileBuilder(t.Spec(), iceberg.EntryContentPosDeletes, written[0].FilePath(), iceberg.ParquetFile,
			written[0].Partition(), nil, nil, 1, written[0].FileSizeBytes())
		require.NoError(b.tb, err)
		const pathField = 2147483546
		bounds := map[int][]byte{pathField: []byte(tasks[0].File.FilePath())}
		return txn.NewRowDelta(nil).AddDeletes(file.LowerBoundValues(bounds).UpperBoundValues(bounds).Build()).Commit(b.tb.Context())
	})
}

// compactAsSpark rewrites a part's live rows under the sequence number that it started from, and leaves
// their position deletes dangling.
func (b *branch) compactAsSpark(part string) (commit string, dangling []iceberg.DataFile) {
	old, dangling := b.filesIn(part)
	fresh := b.dataFiles(slices.DeleteFunc(b.ids(), func(id int) bool { return partOf(id) != part })...)
	return b.change(func(t *table.Table, txn *table.Transaction) error {
		return txn.NewRewrite(nil).DataSequenceNumber(t.CurrentSnapshot().SequenceNumber).ApplyResult(table.CompactionGroupResult{OldDataFiles: old, NewDataFiles: fresh}).Commit(b.tb.Context())
	}), dangling
}

// overwriteAndDrop replaces a part's rows, and drops dangling deletes of any part on the way, as Java does.
func (b *branch) overwriteAndDrop(dangling []iceberg.DataFile, ids ...int) {
	old, _ := b.filesIn(partOf(ids[0]))
	fresh := b.dataFiles(ids...)
	b.change(func(_ *table.Table, txn *table.Transaction) error {
		return txn.ReplaceFiles(b.tb.Context(), old, fresh, dangling, nil)
	})
}

func TestRowsAfterMaintenance(t *testing.T) {
	runScenarios(t, []scenario{
		{"undoing a compaction whose deletes still dangle", formatTwo, func(_ *testing.T, main, _ *branch) {
			main.deleteAsSpark(1)
			compaction, _ := main.compactAsSpark("a")
			main.append(4)
			main.gives(main.revert(compaction), 2, 3, 4, 101, 102)
		}},
		{"undoing a compaction whose deletes were dropped since", formatTwo, func(_ *testing.T, main, _ *branch) {
			main.deleteAsSpark(1)
			compaction, dangling := main.compactAsSpark("a")
			main.overwriteAndDrop(dangling, 103)
			main.gives(main.revert(compaction), 2, 3, 103)
		}},
		{"dropping dangling deletes changes no rows", formatTwo, func(_ *testing.T, main, _ *branch) {
			main.delete(mergeOnRead, 1)
			main.append(201)
			_, dangling := main.compactAsSpark("a")
			dev, other, third := main.fork(main.name+"x"), main.fork(main.name+"y"), main.fork(main.name+"z")
			dev.overwriteAndDrop(dangling, 103)
			main.append(4)
			main.gives(main.merge(dev), 2, 3, 4, 103, 201)
			other.overwriteAndDrop(dangling, 202)
			other.gives(other.merge(dev), 2, 3, 103, 202)
			third.delete(mergeOnRead, 2)
			dev.gives(dev.merge(third), 3, 103, 201)
		}},
		{"an append that the source undoes and brings back, and the target deleted from", withDeletes, func(_ *testing.T, main, _ *branch) {
			load := main.append(4, 5)
			dev := main.fork(main.name + "x")
			undo := dev.gives(dev.revert(load), 1, 2, 3, 101, 102)
			if main.load().Metadata().Version() == 2 {
				main.deleteAsSpark(4)
			} else {
				main.delete(mergeOnRead, 4)
			}
			stepwise := main.fork(main.name + "y")
			stepwise.gives(stepwise.merge(dev), 1, 2, 3, 101, 102)
			dev.gives(dev.revert(undo), 1, 2, 3, 4, 5, 101, 102)
			main.gives(main.merge(dev), 1, 2, 3, 5, 101, 102)
			// Both had removed the row when they last merged, and now one adds it again.
			stepwise.gives(stepwise.merge(dev), 1, 2, 3, 4, 5, 101, 102)
		}},
		{"a file in the table's own folder added on both sides", formatTwo, func(t *testing.T, main, dev *branch) {
			files := main.dataFiles(4)
			for _, b := range []*branch{main, dev} {
				b.change(func(_ *table.Table, txn *table.Transaction) error { return txn.AddDataFiles(t.Context(), files, nil) })
			}
			dev.append(5)
			o := main.merge(dev)
			main.has(1, 2, 3, 4, 101, 102)
			main.refuses(o, "both added the same 1 row")
		}},
		{"position deletes that come back are new to a writer that started earlier", withDeletes, func(t *testing.T, main, _ *branch) {
			undo := main.gives(main.revert(main.delete(mergeOnRead, 1)), 1, 2, 3, 101, 102)
			main.gives(main.revert(undo), 2, 3, 101, 102)
			loaded := main.load()
			storage, err := loaded.FS(t.Context())
			require.NoError(t, err)
			manifests, err := loaded.CurrentSnapshot().Manifests(storage)
			require.NoError(t, err)
			deletes := slices.IndexFunc(manifests, func(m iceberg.ManifestFile) bool { return m.ManifestContent() == iceberg.ManifestContentDeletes })
			require.Equal(t, loaded.CurrentSnapshot().SequenceNumber, manifests[deletes].MinSequenceNum())
		}},
		{"appends on both sides after a replacement was merged", allFormats, func(_ *testing.T, main, dev *branch) {
			dev.replace(7)
			main.gives(main.merge(dev), 7)
			main.append(8)
			dev.append(9)
			dev.gives(dev.merge(main), 7, 8, 9)
			main.append(6)
			main.gives(main.merge(dev), 6, 7, 8, 9)
		}},
	})
}

func TestRowsKeepDistinctIDs(t *testing.T) {
	runScenarios(t, []scenario{
		{"a file comes back after the table took another branch's ids", formatThree, func(_ *testing.T, main, dev *branch) {
			dev.append(4)
			main.append(201)
			deletion := main.delete(copyOnWrite, 201)
			dev.gives(dev.merge(main), 1, 2, 3, 4, 101, 102)
			main.gives(main.take(dev, client.Source), 1, 2, 3, 4, 101, 102)
			main.gives(main.revert(deletion), 1, 2, 3, 4, 101, 102, 201)
		}},
		{"the source took rewritten rows from a third branch", formatThree, func(_ *testing.T, main, dev *branch) {
			third := main.fork(main.name + "x")
			third.append(201)
			third.append(202)
			third.compact("c")
			dev.delete(copyOnWrite, 3)
			dev.gives(dev.take(third, client.Source), 1, 2, 3, 101, 102, 201, 202)
			main.append(103)
			main.gives(main.merge(dev), 1, 2, 3, 101, 102, 103, 201, 202)
		}},
	})
}

func TestDefinitionsThatAreGone(t *testing.T) {
	runScenarios(t, []scenario{
		{"a column that came and went keeps its field id", formatTwo, func(_ *testing.T, main, dev *branch) {
			third := main.fork(main.name + "x")
			dev.addColumn("c1")
			dev.append(4)
			dev.dropColumn("c1")
			main.append(5)
			main.gives(main.merge(dev), 1, 2, 3, 4, 5, 101, 102)
			third.addColumn("c2")
			third.dropColumn("c2")
			third.append(6)
			main.gives(main.merge(third), 1, 2, 3, 4, 5, 6, 101, 102)
		}},
		{"a new column with the name of a new partition field", formatTwo, func(_ *testing.T, main, dev *branch) {
			dev.addColumn("shard")
			main.change(func(_ *table.Table, txn *table.Transaction) error {
				return txn.UpdateSpec(true).AddField("id", iceberg.BucketTransform{NumBuckets: 4}, "shard").Commit()
			})
			main.refuses(main.merge(dev), "shard")
		}},
	})
}
