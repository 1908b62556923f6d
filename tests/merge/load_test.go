//go:build load

package merge_test

import "github.com/tarn-catalog/tarn/tests/internal/random"

// These sizes take minutes under the race detector, which sees the same code at the default ones.
func init() {
	random.SetHistories(thoroughHistories)
	merges, tables = 100, 500
}
