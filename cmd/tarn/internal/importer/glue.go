package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsglue "github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/smithy-go"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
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
func (g *Glue) Walk(
	ctx context.Context, filter client.NamespaceFilter, progress Progress,
) ([]client.ImportEntry, error) {
	var all []client.ImportEntry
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

func (g *Glue) contents(ctx context.Context, database *client.ImportEntry) (contents []client.ImportEntry, err error) {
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
			entry := client.ImportEntry{
				Kind: string(catalog.Table), Path: []string{database.Path[0], aws.ToString(listed.Name)},
			}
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
