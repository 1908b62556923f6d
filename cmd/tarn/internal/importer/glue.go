package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/hive/metastore"
)

const (
	glueAttempts    = 10
	glueMaxBackoff  = 20 * time.Second
	glueDialTimeout = 5 * time.Second
	// gluePartitionPage is the most that Glue gives at once.
	gluePartitionPage = int32(1000)
)

// glueRefusals are the errors that concern one database or table.
var glueRefusals = []string{"AccessDeniedException", "EntityNotFoundException", "InvalidInputException", "GlueEncryptionException"}

// Glue reads one AWS Glue Data Catalog.
type Glue struct {
	client *glue.Client
	region string
	// catalogID is nil for the caller's own catalog. account is its id, once Glue has told it.
	catalogID *string
	account   string
	// reached is set before any calls run side by side.
	reached bool
}

// NewGlue reads the standard AWS settings. It sends nothing.
func NewGlue(ctx context.Context, catalogID string) (*Glue, error) {
	transport := awshttp.NewBuildableClient().WithTimeout(requestTimeout).WithDialerOptions(func(d *net.Dialer) { d.Timeout = glueDialTimeout })
	settings, err := config.LoadDefaultConfig(ctx, config.WithLogger(logging.Nop{}), config.WithHTTPClient(transport))
	if err != nil {
		return nil, fmt.Errorf("reading the AWS settings: %w", err)
	} else if settings.Region == "" {
		return nil, errors.New("set AWS_REGION to the region of the Glue catalog")
	}
	g := &Glue{region: settings.Region, account: catalogID}
	if catalogID != "" {
		g.catalogID = &catalogID
	}
	g.client = glue.NewFromConfig(settings, func(o *glue.Options) { o.Retryer = retry.NewStandard(g.retryOptions) })
	return g, nil
}

// retryOptions outlast throttling, but do not wait for an endpoint that was never reached.
func (g *Glue) retryOptions(o *retry.StandardOptions) {
	o.MaxAttempts, o.RateLimiter = glueAttempts, ratelimit.None
	o.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
		return rand.N(min(firstBackoff<<min(attempt, glueAttempts), glueMaxBackoff)), nil
	})
	o.Retryables = slices.Insert(o.Retryables, 0, retry.IsErrorRetryable(retry.IsErrorRetryableFunc(func(err error) aws.Ternary {
		if _, answered := errors.AsType[smithy.APIError](err); !answered && !g.reached {
			return aws.FalseTernary
		}
		return aws.UnknownTernary
	})))
}

// Name implements Source.
func (g *Glue) Name() string {
	if g.account == "" {
		return "Glue in " + g.region
	}
	return fmt.Sprintf("Glue catalog %s in %s", g.account, g.region)
}

// Walk implements Source.
func (g *Glue) Walk(ctx context.Context, filter client.NamespaceFilter, progress Progress) ([]client.ImportEntry, error) {
	var all []client.ImportEntry
	err := eachPage(func(token *string) (*string, error) {
		page, err := g.client.GetDatabases(ctx, &glue.GetDatabasesInput{CatalogId: g.catalogID, NextToken: token})
		if err != nil {
			return nil, classifyGlue(err)
		}
		g.reached = true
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

// eachPage calls fetch with each token that it returns. A page may be empty and still not the last.
func eachPage(fetch func(token *string) (*string, error)) (err error) {
	var token *string
	for seen := map[string]bool{}; !seen[aws.ToString(token)] && len(seen) < maxPages; {
		seen[aws.ToString(token)] = true
		if token, err = fetch(token); err != nil || aws.ToString(token) == "" {
			return err
		}
	}
	return errors.New("the pages of a listing never end")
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
	err = eachPage(func(token *string) (*string, error) {
		page, err := g.client.GetTables(ctx, &glue.GetTablesInput{CatalogId: g.catalogID, DatabaseName: &database.Path[0], NextToken: token})
		if err != nil {
			return nil, classifyGlue(err)
		}
		for _, listed := range page.TableList {
			entry := client.ImportEntry{Kind: string(catalog.Table), Path: []string{database.Path[0], aws.ToString(listed.Name)}}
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
	return eachPage(func(token *string) (*string, error) {
		page, err := g.client.GetPartitions(ctx, &glue.GetPartitionsInput{
			CatalogId: g.catalogID, DatabaseName: &database, TableName: &table, MaxResults: new(gluePartitionPage), NextToken: token,
		})
		if err != nil {
			return nil, classifyGlue(err)
		}
		partitions := make([]metastore.Partition, len(page.Partitions))
		for i, listed := range page.Partitions {
			if partitions[i], err = gluePartition(listed); err != nil {
				return nil, err
			}
		}
		return page.NextToken, add(partitions)
	})
}
