package cli_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheFlagsAboutRowsAreCheckedAndCompleted(t *testing.T) {
	isolate(t)
	serve(t, "--demo")
	for line, want := range map[string]string{
		"tarn diff main main --rows":                     "--rows needs --table",
		"tarn diff main main --where x":                  "--where needs --rows",
		"tarn diff main main --table db.t --rows --stat": "--limit 0",
		"tarn blame db.t":                                `"where" not set`,
		"tarn merge main --key id":                       "expected NS.T=COL",
		"tarn revert main --key db.t=a,,b":               "expected NS.T=COL",
		"tarn merge main --key db.t=a --key db.t=b":      "already given",
		"tarn cherry-pick main --prefer db.t=mine":       "or NS.T=both",
	} {
		require.Regexp(t, `(?s)`+want+`.*\[exit 2\]`, run(t, line))
	}
	require.Regexp(t, `^shop.orders=\n:6\n`, run(t, "tarn __complete revert main~1..main --key shop.o"))
	require.Regexp(t, `^db.t=both\n:4\n`, run(t, "tarn __complete request merge 7 --prefer db.t=b"))
}
