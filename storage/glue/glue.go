// Package glue sets up calls to an AWS Glue Data Catalog, for imports and exports. It may import storage/metastore.
package glue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"

	"github.com/tarn-catalog/tarn/storage/metastore"
)

const (
	attempts       = 10
	firstBackoff   = 250 * time.Millisecond
	maxBackoff     = 20 * time.Second
	dialTimeout    = 5 * time.Second
	requestTimeout = 2 * time.Minute
	maxPages       = 1_000_000
	// partitionPage is the most that Glue gives at once.
	partitionPage = int32(1000)
)

// Client is the SDK's, with retries that outlast throttling.
type Client struct {
	*glue.Client
	Region string
}

// Open reads the standard AWS settings. It sends nothing.
func Open(ctx context.Context) (*Client, error) {
	transport := awshttp.NewBuildableClient().WithTimeout(requestTimeout).WithDialerOptions(func(d *net.Dialer) {
		d.Timeout = dialTimeout
	})
	settings, err := config.LoadDefaultConfig(ctx, config.WithLogger(logging.Nop{}), config.WithHTTPClient(transport))
	if err != nil {
		return nil, fmt.Errorf("reading the AWS settings: %w", err)
	}
	if settings.Region == "" {
		return nil, errors.New("set AWS_REGION to the region of the Glue catalog")
	}
	endpoint := &endpoint{HTTPClient: settings.HTTPClient}
	return &Client{Region: settings.Region, Client: glue.NewFromConfig(settings, func(o *glue.Options) {
		o.HTTPClient, o.Retryer = endpoint, retry.NewStandard(endpoint.retryOptions)
	})}, nil
}

// endpoint remembers whether Glue has ever answered.
type endpoint struct {
	aws.HTTPClient
	reached atomic.Bool
}

func (e *endpoint) Do(request *http.Request) (*http.Response, error) {
	response, err := e.HTTPClient.Do(request)
	if err == nil {
		e.reached.Store(true)
	}
	return response, err
}

// retryOptions do not wait for an endpoint that was never reached.
func (e *endpoint) retryOptions(o *retry.StandardOptions) {
	o.MaxAttempts, o.RateLimiter = attempts, ratelimit.None
	o.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
		return Backoff(attempt), nil
	})
	o.Retryables = slices.Insert(o.Retryables, 0,
		retry.IsErrorRetryable(retry.IsErrorRetryableFunc(func(err error) aws.Ternary {
			if _, answered := errors.AsType[smithy.APIError](err); !answered && !e.reached.Load() {
				return aws.FalseTernary
			}
			return aws.UnknownTernary
		})))
}

// Backoff is how long to wait after some failed attempts.
func Backoff(failures int) time.Duration {
	return rand.N(min(firstBackoff<<min(failures, attempts), maxBackoff))
}

// EachPage calls fetch with each token that it returns. A page may be empty and still not the last.
func EachPage(fetch func(token *string) (*string, error)) (err error) {
	var token *string
	for seen := map[string]bool{}; !seen[aws.ToString(token)] && len(seen) < maxPages; {
		seen[aws.ToString(token)] = true
		token, err = fetch(token)
		if err != nil || aws.ToString(token) == "" {
			return err
		}
	}
	return errors.New("the pages of a listing never end")
}

// PartitionPage returns some partitions of a table, and the next token. catalogID is nil for the caller's own catalog.
func (c *Client) PartitionPage(
	ctx context.Context, catalogID *string, database, table string, token *string,
) ([]types.Partition, *string, error) {
	page, err := c.GetPartitions(ctx, &glue.GetPartitionsInput{
		CatalogId: catalogID, DatabaseName: &database, TableName: &table,
		MaxResults: new(partitionPage), NextToken: token,
	})
	if err != nil {
		return nil, nil, err
	}
	return page.Partitions, page.NextToken, nil
}

// Storage reads a descriptor, but for its skew. What is absent is read as Athena and Trino read it.
func Storage(from *types.StorageDescriptor) metastore.Storage {
	from = cmp.Or(from, &types.StorageDescriptor{})
	serde := cmp.Or(from.SerdeInfo, &types.SerDeInfo{})
	storage := metastore.Storage{
		Columns: Columns(from.Columns), Location: aws.ToString(from.Location),
		InputFormat:  aws.ToString(from.InputFormat),
		OutputFormat: aws.ToString(from.OutputFormat), Compressed: from.Compressed,
		SerDe: metastore.SerDe{Name: aws.ToString(serde.Name), Library: aws.ToString(serde.SerializationLibrary),
			Parameters: serde.Parameters},
		Buckets: from.NumberOfBuckets, BucketColumns: from.BucketColumns, Parameters: from.Parameters,
		SubDirectories: from.StoredAsSubDirectories,
	}
	for _, order := range from.SortColumns {
		storage.SortColumns = append(storage.SortColumns,
			metastore.Order{Column: aws.ToString(order.Column), Ascending: order.SortOrder})
	}
	return storage
}

// Columns returns columns as a metastore has them.
func Columns(from []types.Column) (columns []metastore.Column) {
	for _, column := range from {
		// Glue takes types in any case, and Hive's parser only in lower case.
		columns = append(columns, metastore.Column{
			Name: aws.ToString(column.Name), Type: strings.ToLower(aws.ToString(column.Type)), Comment: column.Comment,
		})
	}
	return columns
}
