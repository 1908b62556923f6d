package merge_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestAPickIntoFormatTwoBringsNoStoredRowIDs(t *testing.T) {
	upgrade := stack.Object{"action": "upgrade-format-version", "format-version": 3}
	runScenarios(t, []scenario{
		{"which would collide after an upgrade", formatTwo, func(t *testing.T, main, dev *branch) {
			dev.update(upgrade)
			upgraded := dev.head()
			dev.append(201, 202, 203)
			dev.delete(copyOnWrite, 202)
			main.append(4)
			main.gives(main.pick(upgraded+".."+dev.name), 1, 2, 3, 4, 101, 102, 201, 203)
			require.Equal(t, 2, main.load().Metadata().Version())
			main.update(upgrade)
			main.append(5, 6, 7)
			main.has(1, 2, 3, 4, 5, 6, 7, 101, 102, 201, 203)
		}},
	})
}
