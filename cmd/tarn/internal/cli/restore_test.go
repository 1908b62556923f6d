package cli_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABranchWhoseFilesAreGoneIsNotRestored(t *testing.T) {
	isolate(t)
	serve(t, "--demo")
	succeed(t, "tarn branch delete dev")
	err := filepath.WalkDir(os.Getenv("TARN_WAREHOUSE"), func(path string, _ fs.DirEntry, err error) error {
		if err == nil && filepath.Ext(path) == ".parquet" {
			return os.Remove(path)
		}
		return err
	})
	require.NoError(t, err)

	output := run(t, "tarn branch restore dev")
	require.Regexp(t, `(?s)its files are gone: \S+\.parquet.*\[exit 1\]`, output)
	succeed(t, regexp.MustCompile(`tarn branch create dev --from \w+`).FindString(output))
}
