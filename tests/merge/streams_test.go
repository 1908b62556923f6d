package merge_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// deliver sends batches of one row each, whose id is the batch's number plus an offset. It returns the branch's head.
func (b *branch) deliver(s stack.Stream, offset int, batches ...int) string {
	b.tb.Helper()
	for _, batch := range batches {
		id := offset + batch
		rows := fmt.Sprintf(`{"id":%d,"part":%q,"key":%d}`, id, partOf(id), id%10)
		b.server.Rows(b.name, b.tableName()).Deliver(s, batch, rows)
	}
	return b.head()
}

func TestAStreamWritesEachBatchOnce(t *testing.T) {
	for _, s := range []stack.Stream{stack.Streams[0], stack.Streams[1], stack.Streams[3]} {
		t.Run(s.Name, func(t *testing.T) { runScenarios(t, streamScenarios(s)) })
	}
}

func streamScenarios(s stack.Stream) []scenario {
	other := stack.Streams[2]
	return []scenario{
		{"after a revert", allFormats, func(_ *testing.T, main, _ *branch) {
			main.deliver(s, 10, 0)
			last := main.deliver(s, 10, 1)
			main.deliver(other, 20, 0)
			main.gives(main.revert(last), 1, 2, 3, 101, 102, 10, 20)
			main.deliver(s, 10, 0, 1, 1)
			main.deliver(other, 20, 0)
			main.has(1, 2, 3, 101, 102, 10, 11, 20)
		}},
		{"after a revert of the revert", formatTwo, func(_ *testing.T, main, _ *branch) {
			undo := main.gives(main.revert(main.deliver(s, 10, 0, 1)), 1, 2, 3, 101, 102, 10)
			main.gives(main.revert(undo), 1, 2, 3, 101, 102, 10, 11)
			main.deliver(s, 10, 1, 2)
			main.has(1, 2, 3, 101, 102, 10, 11, 12)
		}},
		{"after reverts from the oldest on", formatTwo, func(t *testing.T, main, _ *branch) {
			first, second := main.deliver(s, 10, 0), main.deliver(s, 10, 1)
			require.Contains(t, fmt.Sprint(main.revert(first).Notes), "will not write the undone batches again")
			require.Empty(t, main.revert(second).Notes)
			main.deliver(s, 10, 0, 1)
			main.has(1, 2, 3, 101, 102, 10, 11)
		}},
		{"after restores back and forth", formatTwo, func(_ *testing.T, main, _ *branch) {
			early := main.deliver(s, 10, 0)
			main.deliver(other, 20, 0)
			late := main.deliver(s, 10, 1, 2)
			main.gives(main.restore(early), 1, 2, 3, 101, 102, 10)
			main.gives(main.restore(late), 1, 2, 3, 101, 102, 10, 11, 12, 20)
			main.deliver(s, 10, 2)
			main.gives(main.restore(early), 1, 2, 3, 101, 102, 10)
			main.deliver(s, 10, 0, 1, 2)
			main.deliver(other, 20, 0)
			main.has(1, 2, 3, 101, 102, 10, 11, 12, 20)
		}},
		{"after a restore that changes no file", formatTwo, func(_ *testing.T, main, _ *branch) {
			before := main.head()
			main.deliver(s, 200, 0)
			main.delete(copyOnWrite, 200)
			main.gives(main.restore(before), 1, 2, 3, 101, 102)
			main.deliver(s, 200, 0)
			main.has(1, 2, 3, 101, 102, 200)
		}},
		{"after a restore of a table that was replaced", formatTwo, func(_ *testing.T, main, _ *branch) {
			before := main.deliver(s, 10, 0)
			main.replace(7)
			main.gives(main.restore(before), 1, 2, 3, 101, 102, 10)
			main.deliver(s, 10, 0, 1)
			main.has(1, 2, 3, 101, 102, 10, 11)
		}},
		{"after a trial on a branch is merged, both ways", formatTwo, func(t *testing.T, main, _ *branch) {
			main.deliver(s, 10, 0)
			trial := main.fork(main.name + "x")
			trial.deliver(s, 20, 1, 2, 3)
			trial.deliver(other, 30, 0)
			files := main.files(main.load())
			main.gives(main.merge(trial), 1, 2, 3, 101, 102, 10, 21, 22, 23, 30)
			require.Len(t, main.files(main.load()), len(files)+1, "no snapshot is replayed")
			main.deliver(s, 10, 0, 1)
			main.deliver(other, 40, 0)

			trial.gives(trial.merge(main), 1, 2, 3, 101, 102, 10, 11, 21, 22, 23, 30, 40)
			trial.deliver(s, 20, 3, 4)
			main.gives(main.merge(trial), 1, 2, 3, 101, 102, 10, 11, 21, 22, 23, 24, 30, 40)
			main.deliver(s, 10, 1, 2)
			main.has(1, 2, 3, 101, 102, 10, 11, 12, 21, 22, 23, 24, 30, 40)
		}},
		{"after a trial's version is taken or restored", formatTwo, func(_ *testing.T, main, _ *branch) {
			main.deliver(s, 10, 0)
			trial := main.fork(main.name + "x")
			trial.deliver(s, 20, 1, 2)
			main.deliver(s, 10, 1)
			twin := main.fork(main.name + "y")
			main.gives(main.take(trial, client.Source), 1, 2, 3, 101, 102, 10, 21, 22)
			twin.gives(twin.restore(trial.name), 1, 2, 3, 101, 102, 10, 21, 22)
			for _, b := range []*branch{main, twin} {
				b.deliver(s, 10, 0, 1, 2)
				b.has(1, 2, 3, 101, 102, 10, 11, 12, 21, 22)
			}
		}},
	}
}
