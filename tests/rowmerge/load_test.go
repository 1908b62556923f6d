//go:build load

package rowmerge_test

import "github.com/tarn-catalog/tarn/tests/internal/random"

// So many take minutes under the race detector, which sees the same code in the default few.
func init() { random.SetHistories(40) }
