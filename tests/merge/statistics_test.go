package merge_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// analyze gives the current snapshot a file of table statistics and one of partition statistics.
func (b *branch) analyze(name string) string {
	t := b.load()
	id, path := t.CurrentSnapshot().SnapshotID, t.Location()+"/metadata/"+name
	b.update(
		stack.Object{"action": "set-statistics", "statistics": stack.Object{
			"snapshot-id": id, "statistics-path": path + ".stats",
			"file-size-in-bytes": 9, "file-footer-size-in-bytes": 9, "blob-metadata": []any{},
		}},
		stack.Object{"action": "set-partition-statistics", "partition-statistics": stack.Object{
			"snapshot-id": id, "statistics-path": path + ".parquet", "file-size-in-bytes": 9,
		}})
	return b.head()
}

func (b *branch) hasStatistics(snapshot int64, name string) {
	b.tb.Helper()
	t := b.load()
	var paths []string
	for file := range t.Metadata().Statistics() {
		if file.SnapshotID == snapshot {
			paths = append(paths, file.StatisticsPath)
		}
	}
	for file := range t.Metadata().PartitionStatistics() {
		if file.SnapshotID == snapshot {
			paths = append(paths, file.StatisticsPath)
		}
	}
	path := t.Location() + "/metadata/" + name
	require.Equal(b.tb, []string{path + ".stats", path + ".parquet"}, paths)
}

func (b *branch) current() int64 { return b.load().CurrentSnapshot().SnapshotID }

func TestStatisticsFollowTheRowsThatTheyDescribe(t *testing.T) {
	runScenarios(t, []scenario{
		{"of a snapshot that both sides have", formatTwo, func(_ *testing.T, main, dev *branch) {
			dev.analyze("dev")
			main.append(4)
			main.gives(main.merge(dev), 1, 2, 3, 4, 101, 102)
			main.hasStatistics(dev.current(), "dev")
		}},
		{"of the target, when only the source wrote", formatTwo, func(_ *testing.T, main, dev *branch) {
			main.analyze("main")
			before := main.current()
			dev.append(4)
			main.gives(main.merge(dev), 1, 2, 3, 4, 101, 102)
			main.hasStatistics(before, "main")
		}},
		{"taken anew", formatTwo, func(_ *testing.T, main, _ *branch) {
			main.analyze("old")
			dev := main.fork(main.name + "x")
			dev.analyze("new")
			main.append(4)
			main.gives(main.merge(dev), 1, 2, 3, 4, 101, 102)
			main.hasStatistics(dev.current(), "new")
		}},
		{"of a snapshot whose copy has the same files", allFormats, func(_ *testing.T, main, dev *branch) {
			dev.append(4)
			dev.analyze("dev")
			main.set("owner", "ann")
			main.gives(main.merge(dev), 1, 2, 3, 4, 101, 102)
			main.hasStatistics(main.current(), "dev")
		}},
		{"of rows that are restored", formatTwo, func(_ *testing.T, main, _ *branch) {
			good := main.analyze("good")
			main.append(4)
			main.analyze("bad")
			main.gives(main.restore(good), 1, 2, 3, 101, 102)
			main.hasStatistics(main.current(), "good")
		}},
		{"of rows that the result does not have", formatTwo, func(t *testing.T, main, dev *branch) {
			dev.append(4)
			dev.analyze("dev")
			main.append(5)
			main.analyze("main")
			before := main.current()
			require.Contains(t, fmt.Sprint(main.merge(dev).Notes), "compute them again")
			main.hasStatistics(before, "main")
			for file := range main.load().Metadata().PartitionStatistics() {
				require.Equal(t, before, file.SnapshotID)
			}
		}},
	})
}
