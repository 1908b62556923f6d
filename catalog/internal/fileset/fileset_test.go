package fileset

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLocationsKnowAFileInEverySpelling(t *testing.T) {
	for listed, spellings := range map[string][]string{
		"s3://bucket/t/a b":                          {"s3a://bucket/t/a b", "s3n://bucket/t/a b", "S3://bucket/t//a b", "s3://bucket/t/a%20b", "s3://bucket/t/x/../a b"},
		"s3://bucket/t/a%20b":                        {"s3a://bucket/t/a%20b"},
		"file:///lake/t/a":                           {"file:/lake/t/a", "/lake/t/a", "file:///lake/./t/a"},
		"abfss://c@account.dfs.core.windows.net/t/a": {"abfs://c@account.dfs.core.windows.net/t/a", "wasbs://c@account.blob.core.windows.net/t/a"},
	} {
		for _, spelling := range spellings {
			var set Locations
			require.True(t, set.Add(spelling), spelling)
			require.True(t, set.Has(listed), spelling)
			require.False(t, set.Has(listed+"x"), spelling)
		}
	}
}

func TestAFolderCoversOnlyWhatIsInside(t *testing.T) {
	var set Locations
	set.AddFolder("s3a://bucket/t/")
	for location, isCovered := range map[string]bool{"s3://bucket/t/data/a": true, "s3://bucket/t2/a": false, "s3://other/t/a": false, "gs://bucket/t/a": false} {
		require.Equal(t, isCovered, set.Covers(location), location)
	}
}
