package hivetable

import (
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/metastore"
)

// Existing catalogs hold these bytes. A change to them needs a new format of entries.
func TestStoredFormat(t *testing.T) {
	storage := metastore.Storage{
		Columns: []metastore.Column{{Name: "id", Type: "int", Comment: new("key")}}, Location: "s3://b/t", InputFormat: "In", OutputFormat: "Out",
		Compressed: true, Buckets: 4, BucketColumns: []string{"id"}, SortColumns: []metastore.Order{{Column: "id", Ascending: 1}},
		SerDe:      metastore.SerDe{Name: "s", Library: "Serde", Parameters: map[string]string{"path": "s3://b/t"}},
		Parameters: map[string]string{"a": "1"}, SubDirectories: true,
		Skew: &metastore.Skew{Columns: []string{"id"}, Values: [][]string{{"1"}}, Locations: []metastore.SkewLocation{{Values: []string{"1"}, Location: "x"}}},
	}
	const storedStorage = `{"columns":[{"name":"id","type":"int","comment":"key"}],"input_format":"In","output_format":"Out","compressed":true,` +
		`"buckets":4,"serde":{"name":"s","library":"Serde","parameters":{"path":"."}},"bucket_columns":["id"],"sort_columns":[{"column":"id","ascending":1}],` +
		`"parameters":{"a":"1"},"skew":{"columns":["id"],"values":[["1"]],"locations":[{"values":["1"],"location":"x"}]},"sub_directories":true}`

	definition := Definition{Store: "s3://b/store", Home: "dev", Table: metastore.Table{
		Name: "t", Database: "d", Owner: "etl", OwnerType: metastore.Role, CreateTime: 1, LastAccessTime: 2, Retention: 3, Storage: Unlocated(storage),
		PartitionKeys: []metastore.Column{{Name: "p", Type: "string"}}, Parameters: map[string]string{"b": "2"},
		OriginalText: "o", ExpandedText: "e", Type: metastore.ManagedTable,
	}}
	require.Equal(t, `{"owner":"etl","create_time":1,"last_access_time":2,"retention":3,"storage":`+storedStorage+
		`,"partition_keys":[{"name":"p","type":"string"}],"parameters":{"b":"2"},"original_text":"o","expanded_text":"e","type":"MANAGED_TABLE",`+
		`"owner_type":2,"store":"s3://b/store","home":"dev"}`, string(definition.Encode()))

	edits := Edits{}
	edits.PutPartition("KEY", Partition{Location: "l", Folder: "f", CreateTime: 1, LastAccessTime: 2, Parameters: map[string]string{"c": "3"}}, storage)
	edits.PutFile(File{Name: "p=1/part", Stored: "abc-part", Size: 5})
	edits.PutStatistics("KEY", metastore.Statistics{Of: metastore.StatisticsSubject{Table: "t", LastAnalyzed: 7}, Columns: []metastore.ColumnStatistics{
		{Name: "id", Type: "int", Data: metastore.StatisticsData{Long: &metastore.RangeStatistics[int64]{Low: new(int64(1)), Distinct: 2}}},
	}})
	edits["sKEY"] = hex.EncodeToString([]byte(edits["sKEY"]))
	require.Equal(t, Edits{
		"pKEY":                  `{"storage":"154c020ad5935cc3e673","location":"l","folder":"f","created":1,"accessed":2,"parameters":{"c":"3"}}`,
		"d154c020ad5935cc3e673": storedStorage,
		"fp=1/part":             `{"stored":"abc-part","size":5}`,
		"sKEY": "0c0001020001000b0002000000000b0003000000000a00050000000000000007000f00020c000000010b00010000000269640b00020000" +
			"0003696e740c00030c00020a000100000000000000010a000300000000000000000a0004000000000000000200000000",
	}, edits)
}
