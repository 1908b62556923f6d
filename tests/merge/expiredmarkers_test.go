package merge_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// expire leaves the current snapshot, and those that Tarn adds for markers.
func (b *branch) expire() {
	var ids []int64
	for _, snapshot := range b.load().Metadata().Snapshots() {
		if snapshot.SnapshotID != b.current() {
			ids = append(ids, snapshot.SnapshotID)
		}
	}
	b.update(stack.Object{"action": "remove-snapshots", "snapshot-ids": ids})
}

func TestMarkersOfExpiredBatches(t *testing.T) {
	s := stack.Streams[0]
	runScenarios(t, []scenario{
		{"a trial's stay away when it undoes one", formatTwo, func(_ *testing.T, main, _ *branch) {
			main.deliver(s, 10, 0)
			trial := main.fork(main.name + "x")
			last := trial.deliver(s, 20, 1, 2, 3)
			main.gives(main.merge(trial), 1, 2, 3, 101, 102, 10, 21, 22, 23)
			main.append(4)
			main.expire()
			twin := main.fork(main.name + "y")
			trial.gives(trial.revert(last), 1, 2, 3, 101, 102, 10, 21, 22)
			main.gives(main.merge(trial), 1, 2, 3, 4, 101, 102, 10, 21, 22)
			twin.gives(twin.revert(last), 1, 2, 3, 4, 101, 102, 10, 21, 22)
			for _, b := range []*branch{main, twin} {
				b.deliver(s, 10, 0, 1)
				b.has(1, 2, 3, 4, 101, 102, 10, 11, 21, 22)
			}
		}},
		{"a revert takes them back", formatTwo, func(t *testing.T, main, _ *branch) {
			first, second := main.deliver(s, 10, 0, 1), main.deliver(s, 10, 2)
			main.append(4)
			main.append(5)
			main.expire()
			twin := main.fork(main.name + "y")
			require.Contains(t, fmt.Sprint(twin.revert(first).Notes), "will not write the undone batches again")
			twin.deliver(s, 10, 1, 2)
			twin.has(1, 2, 3, 4, 5, 101, 102, 10, 12)

			undo := main.gives(main.revert(second), 1, 2, 3, 4, 5, 101, 102, 10, 11)
			redone := main.fork(main.name + "z")
			redone.gives(redone.revert(undo), 1, 2, 3, 4, 5, 101, 102, 10, 11, 12)
			for _, b := range []*branch{main, redone} {
				b.deliver(s, 10, 0, 1, 2)
				b.has(1, 2, 3, 4, 5, 101, 102, 10, 11, 12)
			}
		}},
		{"a row merge brings none", formatTwo, func(_ *testing.T, main, _ *branch) {
			main.deliver(s, 10, 0)
			trial := main.fork(main.name + "x")
			main.set("tarn.merge.key", "id")
			trial.deliver(s, 20, 1, 2)
			trial.delete(copyOnWrite, 1)
			last := main.deliver(s, 10, 1)
			main.delete(copyOnWrite, 2)
			main.gives(main.merge(trial), 3, 101, 102, 10, 11, 21, 22)
			main.compact("a")
			main.gives(main.revert(last), 3, 101, 102, 10, 21, 22)
			main.deliver(s, 10, 0, 1, 2)
			main.has(3, 101, 102, 10, 11, 12, 21, 22)
		}},
	})
}
