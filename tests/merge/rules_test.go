package merge_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

var (
	allFormats   = []shape{{1, true}, {2, true}, {3, true}}
	withDeletes  = []shape{{2, true}, {3, true}}
	formatTwo    = []shape{{2, true}}
	formatThree  = []shape{{3, true}}
	noPartitions = []shape{{2, false}}
)

// scenario starts from two branches of a table that has the files {1, 2}, {3} and {101, 102}.
type scenario struct {
	name   string
	shapes []shape
	run    func(t *testing.T, main, dev *branch)
}

func runScenarios(t *testing.T, scenarios []scenario) {
	server := stack.New(t)
	server.REST("main").CreateNamespace("db")
	for i, s := range scenarios {
		for j, shape := range s.shapes {
			t.Run(s.name+"/"+shape.String(), func(t *testing.T) {
				name := fmt.Sprintf("%d_%d", i, j)
				server.Branch("main"+name, "main")
				main := open(t, server, "main"+name, table.Identifier{"db", "t" + name})
				main.create(shape)
				main.append(1, 2, 101, 102)
				main.append(3)
				s.run(t, main, main.fork("dev"+name))
			})
		}
	}
}

func TestRows(t *testing.T) {
	runScenarios(t, []scenario{
		{"appends go on top of any change", allFormats, func(t *testing.T, main, dev *branch) {
			dev.append(4, 201)
			dev.append(5)
			main.delete(copyOnWrite, 1)
			main.compact("a")
			main.overwrite(103)
			before := main.load().CurrentSnapshot().SnapshotID
			main.gives(main.merge(dev), 2, 3, 103, 4, 5, 201)
			dev.has(1, 2, 3, 101, 102, 4, 5, 201)
			tasks, err := main.load().NewIncrementalAppendScan().FromSnapshotExclusive(before).PlanFiles(t.Context())
			require.NoError(t, err)
			require.Len(t, tasks, 3, "an incremental reader sees the merged files")
		}},
		{"appended rows escape earlier deletes", withDeletes, func(_ *testing.T, main, dev *branch) {
			dev.append(11)
			main.upsert(21)
			main.delete(mergeOnRead, 2)
			main.gives(main.merge(dev), 3, 101, 102, 11, 21)
		}},
		{"only the source changed", allFormats, func(t *testing.T, main, dev *branch) {
			dev.delete(copyOnWrite, 1)
			files := main.files(main.load())
			main.gives(main.merge(dev), 2, 3, 101, 102)
			require.Equal(t, dev.load().MetadataLocation(), main.load().MetadataLocation())
			require.Equal(t, files, main.files(main.load()))
		}},
		{"a compaction of files that the target left alone", allFormats, func(t *testing.T, main, dev *branch) {
			dev.compact("a")
			main.append(4)
			main.delete(copyOnWrite, 101)
			main.gives(main.merge(dev), 1, 2, 3, 4, 102)
			require.Equal(t, table.OpReplace, main.load().CurrentSnapshot().Summary.Operation)
		}},
		{"a compaction of files that the target rewrote", allFormats, func(_ *testing.T, main, dev *branch) {
			dev.compact("a")
			main.delete(copyOnWrite, 1)
			main.gives(main.merge(dev), 2, 3, 101, 102)
		}},
		{"a compaction of files that position deletes reach", withDeletes, func(_ *testing.T, main, dev *branch) {
			dev.compact("a")
			main.delete(mergeOnRead, 1)
			main.gives(main.merge(dev), 2, 3, 101, 102)
		}},
		{"a compaction of files that equality deletes reach", withDeletes, func(_ *testing.T, main, dev *branch) {
			dev.compact("a")
			main.upsert(11)
			main.gives(main.merge(dev), 2, 3, 11, 101, 102)
		}},
		{"a compaction that applied a delete which the target undid", withDeletes, func(_ *testing.T, main, _ *branch) {
			deletion := main.delete(mergeOnRead, 1)
			dev := main.fork(main.name + "x")
			dev.compact("a")
			main.gives(main.revert(deletion), 1, 2, 3, 101, 102)
			main.gives(main.merge(dev), 1, 2, 3, 101, 102)
		}},
		{"deletes, updates and overwrites in other partitions", withDeletes, func(_ *testing.T, main, dev *branch) {
			dev.delete(copyOnWrite, 3)
			dev.delete(mergeOnRead, 2)
			dev.upsert(11)
			dev.overwrite(201)
			main.append(111)
			main.delete(mergeOnRead, 102)
			main.gives(main.merge(dev), 11, 101, 111, 201)
		}},
		{"a delete where the target added", allFormats, func(t *testing.T, main, dev *branch) {
			dev.delete(copyOnWrite, 1)
			main.append(4)
			o := main.merge(dev)
			main.gives(o, 2, 3, 4, 101, 102)
			require.Contains(t, fmt.Sprint(o.Notes), main.name+" added rows to part=a, which the deletes")
		}},
		{"a picked delete that follows another", withDeletes, func(t *testing.T, main, dev *branch) {
			dev.delete(copyOnWrite, 1)
			dev.delete(copyOnWrite, 2)
			o := main.pick(dev.head())
			main.gives(o, 1, 3, 101, 102)
			require.Contains(t, fmt.Sprint(o.Notes), main.name+" has further rows in part=a, which the deletes")
		}},
		{"a delete where the target deleted", withDeletes, func(_ *testing.T, main, dev *branch) {
			dev.delete(mergeOnRead, 1)
			main.delete(mergeOnRead, 2)
			main.gives(main.merge(dev), 3, 101, 102)
		}},
		{"an upsert where the target rewrote", withDeletes, func(_ *testing.T, main, dev *branch) {
			dev.upsert(11)
			main.compact("a")
			main.gives(main.merge(dev), 2, 3, 11, 101, 102)
		}},
		{"a delete in a table without partitions", noPartitions, func(_ *testing.T, main, dev *branch) {
			dev.delete(copyOnWrite, 1)
			main.append(201)
			main.gives(main.merge(dev), 2, 3, 101, 102, 201)
		}},
		{"a delete where the target wrote under another spec", formatTwo, func(_ *testing.T, main, dev *branch) {
			dev.delete(copyOnWrite, 1)
			main.repartition("key")
			main.append(201)
			main.gives(main.merge(dev), 2, 3, 101, 102, 201)
		}},
		{"taking in the target first", allFormats, func(_ *testing.T, main, dev *branch) {
			dev.delete(copyOnWrite, 1)
			main.append(4)
			dev.gives(dev.merge(main), 2, 3, 4, 101, 102)
			main.append(103)
			main.gives(main.merge(dev), 2, 3, 4, 101, 102, 103)
		}},
		{"an equality delete never reaches rows that came after it", withDeletes, func(_ *testing.T, main, dev *branch) {
			dev.upsert(11)
			main.append(21)
			dev.gives(dev.merge(main), 2, 3, 11, 21, 101, 102)
			busy := main.fork(main.name + "x")
			busy.append(103)
			busy.gives(busy.merge(dev), 2, 3, 11, 21, 101, 102, 103)
			main.gives(main.merge(dev), 2, 3, 11, 21, 101, 102)
			dev.append(4)
			main.append(5)
			dev.gives(dev.merge(main), 2, 3, 4, 5, 11, 21, 101, 102)
			main.gives(main.merge(dev), 2, 3, 4, 5, 11, 21, 101, 102)
		}},
		{"rewritten rows whose ids both sides gave out", formatThree, func(_ *testing.T, main, dev *branch) {
			dev.append(4)
			dev.compact("a")
			quiet := main.fork(main.name + "x")
			quiet.set("owner", "x")
			quiet.gives(quiet.merge(dev), 1, 2, 3, 4, 101, 102)
			main.append(103)
			main.gives(main.merge(dev), 1, 2, 3, 4, 101, 102, 103)
		}},
		{"strict, by request and by property", formatTwo, func(_ *testing.T, main, dev *branch) {
			dev.append(4)
			main.append(5)
			main.refuses(main.mergeWith(dev, func(r *client.MergeRequest) { r.Strict = true }), "strict")
			main.set("tarn.merge.strict", "true")
			main.refuses(main.merge(dev), "strict")
		}},
		{"a dry run writes nothing", formatTwo, func(t *testing.T, main, dev *branch) {
			dev.append(4)
			head := main.append(5)
			files := main.files(main.load())
			o := main.mergeWith(dev, func(r *client.MergeRequest) { r.DryRun = true })
			require.Len(t, o.Changes, 1)
			require.Equal(t, head, main.head())
			require.Equal(t, files, main.files(main.load()))
		}},
	})
}

func TestNoRowArrivesTwice(t *testing.T) {
	runScenarios(t, []scenario{
		{"merges again and both ways, with compactions", []shape{{1, true}, {2, true}}, func(_ *testing.T, main, dev *branch) {
			dev.append(4)
			main.append(103)
			main.gives(main.merge(dev), 1, 2, 3, 4, 101, 102, 103)
			main.compact("a")
			dev.append(5)
			main.gives(main.merge(dev), 1, 2, 3, 4, 5, 101, 102, 103)
			dev.gives(dev.merge(main), 1, 2, 3, 4, 5, 101, 102, 103)
			dev.compact("b")
			main.append(6)
			main.gives(main.merge(dev), 1, 2, 3, 4, 5, 6, 101, 102, 103)
			dev.gives(dev.merge(main), 1, 2, 3, 4, 5, 6, 101, 102, 103)
		}},
		{"after a squash", allFormats, func(t *testing.T, main, dev *branch) {
			dev.append(4)
			main.append(103)
			require.Len(t, main.squash(dev).Commit.Parents, 1)
			main.compact("a")
			dev.append(5)
			main.gives(main.squash(dev), 1, 2, 3, 4, 5, 101, 102, 103)
		}},
		{"after a cherry-pick", allFormats, func(t *testing.T, main, dev *branch) {
			dev.append(4)
			second := dev.append(5)
			main.gives(main.pick(second), 1, 2, 3, 5, 101, 102)
			main.compact("a")
			require.Nil(t, main.pick(second).Commit)
			main.gives(main.merge(dev), 1, 2, 3, 4, 5, 101, 102)
		}},
		{"a pick that was reverted is wanted again", formatTwo, func(_ *testing.T, main, dev *branch) {
			picked := dev.append(4)
			main.append(103)
			main.gives(main.revert(main.gives(main.pick(picked), 1, 2, 3, 4, 101, 102, 103)), 1, 2, 3, 101, 102, 103)
			main.gives(main.merge(dev), 1, 2, 3, 4, 101, 102, 103)
			main.compact("a")
			main.gives(main.pick(picked), 1, 2, 3, 4, 101, 102, 103)
		}},
		{"a pick that was reverted stays where it was made", formatTwo, func(_ *testing.T, main, dev *branch) {
			picked := dev.append(4)
			main.revert(main.pick(picked).Commit.ID)
			main.append(103)
			dev.refuses(dev.merge(main), "has undone its copy of a change")
			discarding := dev.fork(dev.name + "x")
			discarding.revert(picked)
			discarding.gives(discarding.merge(main), 1, 2, 3, 101, 102, 103)
			main.pick(picked)
			dev.gives(dev.merge(main), 1, 2, 3, 4, 101, 102, 103)
		}},
		{"a pick and its revert alone are no change", formatTwo, func(_ *testing.T, main, dev *branch) {
			main.append(103)
			dev.merge(main)
			main.revert(main.pick(dev.append(4)).Commit.ID)
			dev.gives(dev.merge(main), 1, 2, 3, 4, 101, 102, 103)
			main.append(104)
			main.gives(main.merge(dev), 1, 2, 3, 4, 101, 102, 103, 104)
		}},
		{"a revert picked before what it undoes", formatTwo, func(t *testing.T, main, dev *branch) {
			undo := dev.gives(dev.revert(dev.append(4)), 1, 2, 3, 101, 102)
			dev.append(5)
			main.append(103)
			require.Nil(t, main.pick(undo).Commit)
			main.gives(main.merge(dev), 1, 2, 3, 5, 101, 102, 103)
		}},
		{"a delete reverted twice", allFormats, func(_ *testing.T, main, _ *branch) {
			deletion := main.delete(copyOnWrite, 3)
			dev := main.fork(main.name + "x")
			main.gives(main.revert(deletion), 1, 2, 3, 101, 102)
			main.compact("a")
			main.gives(main.revert(deletion), 1, 2, 3, 101, 102)
			dev.gives(dev.revert(deletion), 1, 2, 3, 101, 102)
			dev.append(103)
			main.gives(main.merge(dev), 1, 2, 3, 101, 102, 103)
		}},
		{"merging after reverting the merge", formatTwo, func(t *testing.T, main, dev *branch) {
			dev.append(4)
			main.append(5)
			revert := main.gives(main.revert(main.merge(dev).Commit.ID), 1, 2, 3, 5, 101, 102)
			again := main.merge(dev)
			require.Nil(t, again.Commit)
			require.Contains(t, fmt.Sprint(again.Notes), "tarn revert "+revert[:12])
			dev.append(6)
			main.gives(main.merge(dev), 1, 2, 3, 5, 6, 101, 102)
			main.gives(main.revert(revert), 1, 2, 3, 4, 5, 6, 101, 102)
		}},
		{"one file added on both sides", formatTwo, func(t *testing.T, main, dev *branch) {
			donor := open(t, main.server, "main", table.Identifier{"db", "donor"})
			donor.create(shape{2, true})
			donor.append(4)
			tasks, err := donor.load().Scan().PlanFiles(t.Context())
			require.NoError(t, err)
			for _, b := range []*branch{main, dev} {
				b.change(func(_ *table.Table, txn *table.Transaction) error {
					return txn.AddDataFiles(t.Context(), []iceberg.DataFile{tasks[0].File}, nil)
				})
			}
			dev.append(5)
			main.append(6)
			main.refuses(main.merge(dev), "both added the same 1 row")
		}},
	})
}

func TestUndo(t *testing.T) {
	runScenarios(t, []scenario{
		{"an append in the middle", allFormats, func(_ *testing.T, main, _ *branch) {
			bad := main.append(4, 103)
			main.append(5)
			main.gives(main.revert(bad), 1, 2, 3, 5, 101, 102)
		}},
		{"an append that later deletes reach", withDeletes, func(_ *testing.T, main, _ *branch) {
			bad := main.append(4, 5)
			main.delete(mergeOnRead, 4)
			undo := main.gives(main.revert(bad), 1, 2, 3, 101, 102)
			main.gives(main.revert(undo), 1, 2, 3, 5, 101, 102)
		}},
		{"an append that was compacted", allFormats, func(_ *testing.T, main, _ *branch) {
			before, bad := main.head(), main.append(4)
			main.compact("a")
			main.gives(main.revert(bad), 1, 2, 3, 101, 102)
			main.append(5)
			main.gives(main.restore(before), 1, 2, 3, 101, 102)
		}},
		{"a range", allFormats, func(_ *testing.T, main, _ *branch) {
			from := main.head()
			main.append(4)
			main.compact("a")
			to := main.delete(copyOnWrite, 101)
			main.append(5, 103)
			main.gives(main.revert(from+".."+to), 1, 2, 3, 5, 101, 102, 103)
		}},
		{"files that come back regain their deletes", withDeletes, func(_ *testing.T, main, _ *branch) {
			main.delete(mergeOnRead, 2)
			main.upsert(11)
			bad := main.overwrite(4)
			main.append(21)
			main.gives(main.revert(bad), 3, 11, 21, 101, 102)
		}},
		{"an upsert, with later rows of its key", withDeletes, func(_ *testing.T, main, _ *branch) {
			bad := main.upsert(11)
			main.append(21)
			undo := main.gives(main.revert(bad), 1, 2, 3, 21, 101, 102)
			main.gives(main.revert(undo), 2, 3, 11, 21, 101, 102)
		}},
		{"a delete whose partition was rewritten since", withDeletes, func(_ *testing.T, main, _ *branch) {
			bad := main.delete(mergeOnRead, 1)
			main.compact("a")
			main.gives(main.revert(bad), 1, 2, 3, 101, 102)
		}},
		{"a revert on the source", allFormats, func(_ *testing.T, main, dev *branch) {
			dev.gives(dev.revert(dev.head()), 1, 2, 101, 102)
			main.append(4)
			main.gives(main.merge(dev), 1, 2, 4, 101, 102)
		}},
		{"a take that changed row ids", formatThree, func(_ *testing.T, main, dev *branch) {
			other := main.fork(main.name + "x")
			other.append(201)
			dev.overwrite(4)
			dev.gives(dev.merge(other), 4, 101, 102, 201)
			main.gives(main.merge(other), 1, 2, 3, 101, 102, 201)
			before := main.head()
			main.gives(main.take(dev, client.Source), 4, 101, 102, 201)
			restored := main.gives(main.restore(before), 1, 2, 3, 101, 102, 201)
			busy := main.fork(main.name + "y")
			busy.append(301)
			busy.gives(busy.revert(restored), 4, 101, 102, 201, 301)
			main.gives(main.revert(restored), 4, 101, 102, 201)
		}},
		{"a restore keeps counters and lineage", allFormats, func(t *testing.T, main, _ *branch) {
			good := main.head()
			main.addColumn("c1")
			main.repartition("key")
			main.overwrite(4)
			main.gives(main.restore(good), 1, 2, 3, 101, 102)
			require.Equal(t, []string{"id", "part", "key"}, main.columns())
			main.addColumn("c2")
			main.append(5)
			main.has(1, 2, 3, 5, 101, 102)
		}},
		{"a restore from before an upgrade", []shape{{1, true}}, func(t *testing.T, main, _ *branch) {
			good := main.head()
			for _, version := range []int{2, 3} {
				main.change(func(_ *table.Table, txn *table.Transaction) error { return txn.UpgradeFormatVersion(version) })
				main.delete(copyOnWrite, 1)
				main.gives(main.restore(good), 1, 2, 3, 101, 102)
				require.Equal(t, version, main.load().Metadata().Version())
			}
		}},
		{"a restore when the present files are gone", formatTwo, func(t *testing.T, main, _ *branch) {
			good := main.head()
			main.append(4)
			require.NoError(t, os.Remove(stack.LocalPath(main.load().CurrentSnapshot().ManifestList)))
			main.gives(main.restore(good), 1, 2, 3, 101, 102)
		}},
	})
}

func (b *branch) repartition(column string) {
	b.change(func(_ *table.Table, txn *table.Transaction) error {
		return txn.UpdateSpec(true).AddIdentity(column).Commit()
	})
}

func (b *branch) update(updates ...stack.Object) {
	b.server.REST(b.name).Update(b.tableName(), updates...).OK()
}

// replace is what CREATE OR REPLACE does: the next snapshot has no parent.
func (b *branch) replace(ids ...int) {
	b.update(stack.Object{"action": "remove-snapshot-ref", "ref-name": "main"})
	b.append(ids...)
}

func TestDefinitions(t *testing.T) {
	runScenarios(t, []scenario{
		{"a new column and new rows", allFormats, func(t *testing.T, main, dev *branch) {
			dev.addColumn("c1")
			dev.append(4)
			main.append(5)
			reverse := dev.fork(dev.name + "x")
			reverse.gives(reverse.merge(main), 1, 2, 3, 4, 5, 101, 102)
			main.gives(main.merge(dev), 1, 2, 3, 4, 5, 101, 102)
			for _, b := range []*branch{main, reverse} {
				require.Equal(t, []any{"c1", nil}, []any{b.read()[4]["c1"], b.read()[5]["c1"]})
			}
		}},
		{"changes to different columns, and to one in different ways", formatTwo, func(t *testing.T, main, dev *branch) {
			dev.addColumn("c1")
			dev.alter(func(u *table.UpdateSchema) {
				u.UpdateColumn([]string{"key"}, table.ColumnUpdate{FieldType: iceberg.Optional[iceberg.Type]{Valid: true, Val: iceberg.PrimitiveTypes.Int64}})
			})
			dev.append(4)
			main.renameColumn("key", "digit")
			main.append(5)
			main.gives(main.merge(dev), 1, 2, 3, 4, 5, 101, 102)
			require.Equal(t, []string{"id", "part", "digit", "c1"}, main.columns())
			require.Equal(t, int64(4), main.read()[4]["digit"])
		}},
		{"one column changed in two ways", formatTwo, func(_ *testing.T, main, dev *branch) {
			dev.renameColumn("key", "k")
			main.renameColumn("key", "digit")
			main.refuses(main.merge(dev), "the column digit in different ways")
		}},
		{"a required column and rows without it", formatTwo, func(_ *testing.T, main, dev *branch) {
			dev.alter(func(u *table.UpdateSchema) {
				u.UpdateColumn([]string{"key"}, table.ColumnUpdate{Required: iceberg.Optional[bool]{Valid: true, Val: true}})
			})
			main.append(5)
			main.refuses(main.merge(dev), "would be required")
			dev.refuses(dev.merge(main), "would be required")
		}},
		{"a widening cannot be undone under wider rows", formatTwo, func(_ *testing.T, main, _ *branch) {
			widening := main.alter(func(u *table.UpdateSchema) {
				u.UpdateColumn([]string{"key"}, table.ColumnUpdate{FieldType: iceberg.Optional[iceberg.Type]{Valid: true, Val: iceberg.PrimitiveTypes.Int64}})
			})
			main.append(5)
			main.refuses(main.revert(widening), "cannot be read as int")
		}},
		{"a new spec and new rows", allFormats, func(t *testing.T, main, dev *branch) {
			dev.repartition("key")
			dev.append(4)
			main.append(5)
			main.gives(main.merge(dev), 1, 2, 3, 4, 5, 101, 102)
			require.Equal(t, dev.load().Spec().String(), main.load().Spec().String())
		}},
		{"two new specs", allFormats, func(_ *testing.T, main, dev *branch) {
			dev.repartition("key")
			dev.append(4)
			main.repartition("id")
			main.refuses(main.merge(dev), "its partitioning")
			main.gives(main.take(dev, client.Source), 1, 2, 3, 4, 101, 102)
		}},
		{"one field id for two columns", allFormats, func(_ *testing.T, main, dev *branch) {
			dev.addColumn("c1")
			dev.append(4)
			main.addColumn("c2")
			main.append(5)
			other := main.fork(main.name + "x")
			dropped, taken := main.fork(main.name+"y"), main.fork(main.name+"z")
			main.gives(main.merge(dev), 1, 2, 3, 4, 5, 101, 102)
			dev.append(7)
			other.append(6)
			main.gives(main.merge(dev), 1, 2, 3, 4, 5, 7, 101, 102)
			main.gives(main.merge(other), 1, 2, 3, 4, 5, 6, 7, 101, 102)
			dev.gives(dev.merge(main), 1, 2, 3, 4, 5, 6, 7, 101, 102)
			dev.renameColumn("c1", "c1_renamed")
			dev.append(8)
			main.gives(main.merge(dev), 1, 2, 3, 4, 5, 6, 7, 8, 101, 102)
			for _, b := range []*branch{main, dev} {
				require.ElementsMatch(b.tb, []string{"id", "part", "key", "c1_renamed", "c2"}, b.columns())
				rows := b.read()
				require.Equal(b.tb, []any{"c1", nil, nil, "c2", "c1", "c2"},
					[]any{rows[7]["c1_renamed"], rows[7]["c2"], rows[6]["c1_renamed"], rows[6]["c2"], rows[8]["c1_renamed"], rows[8]["c2"]})
			}
			dropped.dropColumn("c2")
			dropped.gives(dropped.mergeWith(dev, func(r *client.MergeRequest) { r.Source = dev.name + "~4" }), 1, 2, 3, 4, 5, 101, 102)
			require.Nil(main.tb, dropped.read()[5]["c1"])
			taken.gives(taken.take(dev, client.Source), 1, 2, 3, 4, 5, 6, 7, 8, 101, 102)
		}},
		{"a new column on each side, merged to and fro", formatTwo, func(t *testing.T, main, dev *branch) {
			dev.addColumn("c1")
			main.addColumn("c2")
			for id := 4; id < 8; id += 2 {
				dev.append(id)
				main.append(id + 1)
				require.Empty(t, main.merge(dev).conflict)
				require.Empty(t, dev.merge(main).conflict)
			}
			main.has(1, 2, 3, 4, 5, 6, 7, 101, 102)
			require.Equal(t, []any{"c1", "c1"}, []any{main.read()[4]["c1"], dev.read()[7]["c1"]})
		}},
		{"the same column added on both sides", formatTwo, func(_ *testing.T, main, dev *branch) {
			dev.addColumn("c1")
			dev.append(4)
			main.addColumn("c1")
			main.append(5)
			main.gives(main.merge(dev), 1, 2, 3, 4, 5, 101, 102)
		}},
		{"rows picked without their column", formatTwo, func(_ *testing.T, main, dev *branch) {
			column := dev.addColumn("c1")
			rows := dev.append(4)
			main.append(5)
			main.refuses(main.pick(rows), "does not have yet")
			main.gives(main.pick(column), 1, 2, 3, 5, 101, 102)
			main.gives(main.pick(rows), 1, 2, 3, 4, 5, 101, 102)
		}},
		{"properties", formatTwo, func(t *testing.T, main, dev *branch) {
			dev.set("owner", "etl")
			dev.append(4)
			main.set("tier", "gold")
			main.gives(main.merge(dev), 1, 2, 3, 4, 101, 102)
			require.Subset(t, main.load().Properties(), map[string]string{"owner": "etl", "tier": "gold"})
			dev.set("tier", "silver")
			main.refuses(main.merge(dev), "the property tier")
		}},
		{"a tag inside the table keeps its rows", allFormats, func(t *testing.T, main, dev *branch) {
			dev.append(4)
			tagged := dev.load().CurrentSnapshot().SnapshotID
			dev.update(stack.Object{"action": "set-snapshot-ref", "ref-name": "audited", "type": "tag", "snapshot-id": tagged})
			main.append(5)
			main.gives(main.merge(dev), 1, 2, 3, 4, 5, 101, 102)
			rows, err := main.load().Scan(table.WithSnapshotID(main.load().SnapshotByName("audited").SnapshotID)).ToArrowTable(t.Context())
			require.NoError(t, err)
			require.EqualValues(t, 6, rows.NumRows())
		}},
		{"a rename and new rows", formatTwo, func(t *testing.T, main, dev *branch) {
			dev.append(4)
			main.server.REST(dev.name).Rename(dev.tableName(), "db.renamed")
			main.append(5)
			require.Empty(t, main.merge(dev).conflict)
			open(t, main.server, main.name, table.Identifier{"db", "renamed"}).has(1, 2, 3, 4, 5, 101, 102)
		}},
		{"a drop and new rows", formatTwo, func(t *testing.T, main, dev *branch) {
			main.server.REST(dev.name).Drop(dev.tableName())
			main.append(5)
			main.refuses(main.merge(dev), "drops it")
			_, err := main.server.API.Merge(t.Context(), client.MergeRequest{Source: main.name, Target: dev.name})
			require.ErrorContains(t, err, "dropped it")
		}},
		{"a replacement and new rows", allFormats, func(_ *testing.T, main, dev *branch) {
			dev.replace(7)
			quiet, other := main.fork(main.name+"x"), main.fork(main.name+"y")
			main.append(5)
			main.refuses(main.merge(dev), "replaced it")
			dev.refuses(dev.merge(main), "replaced it")

			quiet.gives(quiet.merge(dev), 7)
			other.append(6)
			quiet.refuses(quiet.merge(other), "replaced it")
			dev.append(8)
			quiet.append(9)
			quiet.gives(quiet.merge(dev), 7, 8, 9)
			dev.gives(dev.merge(quiet), 7, 8, 9)
		}},
		{"replaced night after night", formatTwo, func(_ *testing.T, main, dev *branch) {
			for _, id := range []int{7, 8, 9} {
				dev.replace(id)
				main.gives(main.merge(dev), id)
			}
			main.gives(main.revert(main.head()), 8)
		}},
		{"different formats", formatTwo, func(_ *testing.T, main, dev *branch) {
			dev.change(func(_ *table.Table, txn *table.Transaction) error { return txn.UpgradeFormatVersion(3) })
			main.append(5)
			dev.delete(mergeOnRead, 1)
			main.delete(mergeOnRead, 2)
			reverse := dev.fork(dev.name + "x")
			reverse.gives(reverse.merge(main), 3, 5, 101, 102)
			main.gives(main.merge(dev), 3, 5, 101, 102)
			require.Equal(main.tb, 3, main.load().Metadata().Version())
		}},
		{"history that is gone", formatTwo, func(t *testing.T, main, dev *branch) {
			dev.append(4)
			require.NoError(t, os.Remove(stack.LocalPath(dev.load().CurrentSnapshot().ManifestList)))
			main.append(5)
			main.refuses(main.merge(dev), "cannot be read")
		}},
		{"expiry is no change", formatTwo, func(_ *testing.T, main, dev *branch) {
			dev.append(4)
			main.append(5)
			expire := func() *branch {
				head, others := dev.head(), main.server.REST(main.name).Load(main.tableName()).Lineage()[1:]
				_, err := main.server.API.DeleteRef(main.tb.Context(), client.Branch, dev.name)
				require.NoError(main.tb, err)
				main.update(stack.Object{"action": "remove-snapshots", "snapshot-ids": others})
				main.server.Branch(dev.name, head)
				return dev
			}
			o := main.mergeWith(expire(), func(r *client.MergeRequest) { r.DryRun = true })
			require.Empty(main.tb, o.conflict)
			main.append(6)
			main.gives(main.merge(expire()), 1, 2, 3, 4, 5, 6, 101, 102)
		}},
	})
}
