//go:build load

package merge_test

// These sizes take minutes under the race detector, which sees the same code at the default ones.
func init() { *histories, merges, tables = thoroughHistories, 100, 500 }
