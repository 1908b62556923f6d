package merge_test

import (
	"slices"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
)

func (b *branch) manifests() []iceberg.ManifestFile {
	loaded := b.load()
	files, err := loaded.FS(b.tb.Context())
	require.NoError(b.tb, err)
	manifests, err := loaded.CurrentSnapshot().Manifests(files)
	require.NoError(b.tb, err)
	return manifests
}

// mergeLong merges a long history, and returns the operations of the new snapshots and the rows that they append.
func (b *branch) mergeLong(source *branch, ids ...int) (operations []table.Operation, appended int64) {
	b.tb.Helper()
	before := b.load().Metadata()
	b.gives(b.merge(source), ids...)
	for _, snapshot := range b.load().Metadata().Snapshots()[len(before.Snapshots()):] {
		operations = append(operations, snapshot.Summary.Operation)
	}
	tasks, err := b.load().NewIncrementalAppendScan().FromSnapshotExclusive(before.CurrentSnapshot().SnapshotID).PlanFiles(b.tb.Context())
	require.NoError(b.tb, err)
	for _, task := range tasks {
		appended += task.File.Count()
	}
	return operations, appended
}

func span(first, count int) (ids []int) {
	for i := range count {
		ids = append(ids, first+i)
	}
	return ids
}

func TestLongHistories(t *testing.T) {
	base := []int{1, 2, 3, 101, 102}
	runScenarios(t, []scenario{
		{"appends arrive as one, and each is still known", formatThree, func(t *testing.T, main, dev *branch) {
			var commits []string
			var early *branch
			for _, id := range span(10, 17) {
				commits = append(commits, dev.append(id))
				if id == 12 {
					early = dev.fork(dev.name + "x")
				}
			}
			main.append(4)
			manifests, all := len(main.manifests()), slices.Concat(base, []int{4}, span(10, 17))
			operations, appended := main.mergeLong(dev, all...)
			require.Equal(t, []table.Operation{table.OpAppend}, operations)
			require.EqualValues(t, 17, appended)
			require.Len(t, main.manifests(), manifests+1)

			main.gives(main.pick(commits[5]), all...)
			early.append(5)
			early.gives(early.merge(main), append(all, 5)...)
			main.gives(main.revert(commits[16]), all[:len(all)-1]...)
			dev.append(6)
			dev.gives(dev.merge(main), append(all[:len(all)-1], 6)...)
		}},
		{"appends between compactions stay appends", withDeletes, func(t *testing.T, main, dev *branch) {
			for _, id := range span(10, 9) {
				dev.append(id)
				dev.compact("a")
			}
			main.delete(mergeOnRead, 101) // which gives out no row id
			operations, appended := main.mergeLong(dev, slices.Concat([]int{1, 2, 3, 102}, span(10, 9))...)
			require.Equal(t, []table.Operation{table.OpAppend, table.OpReplace}, operations)
			require.EqualValues(t, 9, appended)
			require.LessOrEqual(t, len(main.manifests()), 6)
			main.append(4)
			main.read() // no row id is given out twice
		}},
		{"deletes keep to the rows that they had", withDeletes, func(t *testing.T, main, dev *branch) {
			for _, id := range span(10, 9) {
				dev.append(id, id+10)
				dev.delete(mergeOnRead, id)
			}
			main.append(103)
			operations, _ := main.mergeLong(dev, slices.Concat(base, []int{103}, span(20, 9))...)
			require.Equal(t, []table.Operation{table.OpAppend, table.OpDelete}, operations)
		}},
		{"upserts spare the rows that were appended after them", formatTwo, func(_ *testing.T, main, dev *branch) {
			for _, id := range span(10, 9) {
				dev.upsert(id)
				dev.append(id + 10)
			}
			main.append(103)
			main.gives(main.merge(dev), slices.Concat([]int{101, 102, 103}, span(10, 9), span(20, 9))...)
		}},
	})
}
