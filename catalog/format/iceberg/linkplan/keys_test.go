package linkplan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/format"
)

func TestOnlyValuesThatComeBackUnchangedBecomeKeys(t *testing.T) {
	const unfit = "unfit"
	for _, c := range []struct{ icebergType, stored, want string }{
		{"string", "a/b c", "a/b c"},
		{"string", strings.Repeat("x", format.MaxPartitionValueBytes+1), unfit},
		{"string", "__HIVE_DEFAULT_PARTITION__", unfit},
		{"long", "-9223372036854775808", "-9223372036854775808"},
		{"decimal(9, 2)", "-5", "-0.05"},
		{"date", "-1", "1969-12-31"},
		{"date", "-719163", unfit},
		{"date", "2932897", unfit},
		{"timestamp", "86400000000", "1970-01-02 00:00:00"},
		{"timestamp", "1500000", "1970-01-01 00:00:01.5"},
		{"timestamp", "1500001", unfit},
		{"timestamp", "-1000", unfit},
	} {
		value, ok := hiveValue(&c.stored, c.icebergType)
		if !ok {
			value = unfit
		}
		require.Equal(t, c.want, value, "%s %s", c.icebergType, c.stored)
	}
}
