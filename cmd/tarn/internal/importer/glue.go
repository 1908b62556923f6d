package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsglue "github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/smithy-go"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/storage/glue"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// glueRefusals are the errors that concern one database or table.
var glueRefusals = []string{
	"AccessDeniedException", "EntityNotFoundException", "InvalidInputException", "GlueEncryptionException",
}

// Glue reads one AWS Glue Data Catalog.
type Glue struct {
	client *glue.Client
	// catalogID is nil for the caller's own catalog. account is its id, once Glue has told it.
	catalogID *string
	account   string
}

// NewGlue reads the standard AWS settings. It sends nothing.
func NewGlue(ctx context.Context, catalogID string) (*Glue, error) {
	connection, err := glue.Open(ctx)
	if err != nil {
		return nil, err
	}
	g := &Glue{client: connection, account: catalogID}
	if catalogID != "" {
		g.catalogID = &catalogID
	}
	return g, nil
}

// Name implements Source.
func (g *Glue) Name() string {
	if g.account == "" {
		return "Glue in " + g.client.Region
	}
	return fmt.Sprintf("Glue catalog %s in %s", g.account, g.client.Region)
}

// Walk implements Source.
func (g *Glue) Walk(ctx context.Context, filter client.NamespaceFilter, progress Progress) ([]Entry, error) {
	var all []Entry
	err := glue.EachPage(func(token *string) (*string, error) {
		page, err := g.client.GetDatabases(ctx, &awsglue.GetDatabasesInput{CatalogId: g.catalogID, NextToken: token})
		if err != nil {
			return nil, classifyGlue(err)
		}
		for _, database := range page.DatabaseList {
			g.account, all = cmp.Or(g.account, aws.ToString(database.CatalogId)), append(all, glueDatabase(database))
		}
		return page.NextToken, nil
	})
	if err != nil {
		return nil, fmt.Errorf("the list of databases: %w", err)
	}
	databases, contents, err := listDatabases(ctx, g, all, filter, progress)
	if err == nil {
		err = loadPartitions(ctx, g, contents, progress)
	}
	return append(databases, contents...), err
}

func classifyGlue(err error) error {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok && slices.Contains(glueRefusals, refusal.ErrorCode()) {
		return unreadable(fmt.Errorf("%s: %s", refusal.ErrorCode(), refusal.ErrorMessage()))
	}
	return outage(err)
}

func (g *Glue) contents(ctx context.Context, database *Entry) (contents []Entry, err error) {
	if database.Problem != "" {
		return nil, nil
	}
	err = glue.EachPage(func(token *string) (*string, error) {
		page, err := g.client.GetTables(ctx,
			&awsglue.GetTablesInput{CatalogId: g.catalogID, DatabaseName: &database.Path[0], NextToken: token})
		if err != nil {
			return nil, classifyGlue(err)
		}
		for _, listed := range page.TableList {
			entry := Entry{Kind: string(catalog.Table), Path: []string{database.Path[0], aws.ToString(listed.Name)}}
			table, err := glueTable(listed)
			if err == nil {
				err = describeTable(&entry, table)
			}
			if err != nil {
				entry.Problem = err.Error()
			}
			contents = append(contents, entry)
		}
		return page.NextToken, nil
	})
	return contents, err
}

func (g *Glue) partitions(ctx context.Context, database, table string, add func([]metastore.Partition) error) error {
	return glue.EachPage(func(token *string) (*string, error) {
		page, next, err := g.client.PartitionPage(ctx, g.catalogID, database, table, token)
		if err != nil {
			return nil, classifyGlue(err)
		}
		partitions := make([]metastore.Partition, len(page))
		for i, listed := range page {
			partitions[i], err = gluePartition(listed)
			if err != nil {
				return nil, err
			}
		}
		return next, add(partitions)
	})
}

// Glue requires little more than a name. What is absent is read as Athena and Trino read it.

const errLink = problem("it is a link to another catalog: import that one")

func glueDatabase(database types.Database) Entry {
	entry := Entry{Kind: string(catalog.Namespace), Path: []string{aws.ToString(database.Name)}}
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
