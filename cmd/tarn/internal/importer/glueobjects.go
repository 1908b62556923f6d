package importer

import (
	"cmp"
	"maps"
	"math"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/storage/glue"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// Glue requires little more than a name. What is absent is read as Athena and Trino read it.

const errLink = problem("it is a link to another catalog: import that one")

func glueDatabase(database types.Database) client.ImportEntry {
	entry := client.ImportEntry{Kind: string(catalog.Namespace), Path: []string{aws.ToString(database.Name)}}
	describeDatabase(&entry,
		metastore.Database{Description: aws.ToString(database.Description), Parameters: database.Parameters})
	if database.TargetDatabase != nil || database.FederatedDatabase != nil {
		entry.Problem = errLink.Error()
	}
	return entry
}

func glueTable(from types.Table) (table metastore.Table, err error) {
	if from.TargetTable != nil || from.FederatedTable != nil {
		return table, errLink
	}
	table = metastore.Table{
		Owner: aws.ToString(from.Owner), CreateTime: seconds(from.CreateTime),
		LastAccessTime: seconds(from.LastAccessTime), Retention: from.Retention,
		PartitionKeys: glue.Columns(from.PartitionKeys), Parameters: maps.Collect(maps.All(from.Parameters)),
		OriginalText: aws.ToString(from.ViewOriginalText), ExpandedText: aws.ToString(from.ViewExpandedText),
		Type: aws.ToString(from.TableType),
	}
	switch {
	case aws.ToBool(from.IsMaterializedView):
		table.Type = metastore.MaterializedView
	case table.Type == "" && (table.OriginalText != "" || from.ViewDefinition != nil):
		table.Type = metastore.VirtualView
	case table.Type == "" || table.Type == metastore.ExternalTable:
		// Hive takes a table without the parameter for a managed one.
		table.Type, table.Parameters["EXTERNAL"] = metastore.ExternalTable, "TRUE"
	}
	// Trino finds its views by their comment.
	if description := aws.ToString(from.Description); description != "" && table.Parameters["presto_view"] == "" {
		table.Parameters["comment"] = description
	}
	if hive.IcebergKind(&table) == "" {
		table.Storage, err = glueStorage(from.StorageDescriptor)
	}
	return table, err
}

func gluePartition(from types.Partition) (metastore.Partition, error) {
	storage, err := glueStorage(from.StorageDescriptor)
	return metastore.Partition{
		Values: from.Values, CreateTime: seconds(from.CreationTime), LastAccessTime: seconds(from.LastAccessTime),
		Storage: storage, Parameters: from.Parameters,
	}, err
}

func glueStorage(from *types.StorageDescriptor) (metastore.Storage, error) {
	from = cmp.Or(from, &types.StorageDescriptor{})
	storage, skew := glue.Storage(from), cmp.Or(from.SkewedInfo, &types.SkewedInfo{})
	switch {
	case from.SchemaReference != nil && len(from.Columns) == 0:
		return storage, problem("its columns are in the Glue Schema Registry")
	case len(skew.SkewedColumnNames) > 0 && from.StoredAsSubDirectories:
		return storage, problem("it keeps skewed values in directories, which Glue does not describe as Hive does")
	}
	// Skew without directories is only a hint, and Glue's form of it is its writer's own. It is left out.
	return storage, nil
}

// seconds is 0 for a time that is absent, or that a metastore cannot hold.
func seconds(at *time.Time) int32 {
	if at == nil || at.Unix() < 0 || at.Unix() > math.MaxInt32 {
		return 0
	}
	return int32(at.Unix())
}
