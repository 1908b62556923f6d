package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsglue "github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/smithy-go"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/glue"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

const (
	glueNotFound = "EntityNotFoundException"
	glueExists   = "AlreadyExistsException"
)

// glueRaces are the errors of a call whose first attempt landed without a reply, or that met another.
var glueRaces = []string{glueNotFound, glueExists, "ConcurrentModificationException"}

// gluePassing are failures that the SDK retries for a whole call, but not for one partition of a batch.
var gluePassing = []string{
	"InternalServiceException", "InternalFailure", "OperationTimeoutException", "ThrottlingException",
	"ResourceNotReadyException",
}

type glueStore struct{ client *glue.Client }

// OpenGlue opens the Glue catalog of the server's own AWS settings. It sends nothing.
func OpenGlue(ctx context.Context) (*Registry, error) {
	client, err := glue.Open(ctx)
	if err != nil {
		return nil, catalog.Invalidf("the server cannot call Glue: %w", err)
	}
	return &Registry{store: glueStore{client}, name: "Glue", backoff: glue.Backoff}, nil
}

func (glueStore) Close() {}

func codeOf(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

// glueError gives an error of the SDK a kind.
func glueError(action string, err error) error {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return glueFailure(action, refusal.ErrorCode(), refusal.ErrorMessage())
	}
	if err != nil {
		return catalog.Errorf(catalog.Unavailable, "cannot reach Glue: %w", err)
	}
	return nil
}

func glueFailure(action, code, message string) error {
	failure := fmt.Errorf("%s failed in Glue with %s: %s", action, code, message)
	switch {
	case slices.Contains(glueRaces, code) || slices.Contains(gluePassing, code):
		return catalog.Errorf(catalog.Unavailable, "%w: %w", errAgain, failure)
	case code == "AccessDeniedException":
		return catalog.Errorf(catalog.Forbidden, "%w", failure)
	case code == "InvalidInputException", code == "ValidationException", code == "ResourceNumberLimitExceededException":
		return catalog.Invalidf("%w", failure)
	}
	return catalog.Errorf(catalog.Unavailable, "%w", failure)
}

// outcome reads what Glue says of single partitions. A lasting error outranks one that may pass.
func outcome(action string, batch []Partition, failed []types.PartitionError) (done int, err error) {
	for _, failure := range failed {
		if detail := cmp.Or(failure.ErrorDetail, &types.ErrorDetail{}); err == nil || errors.Is(err, errAgain) {
			err = glueFailure(fmt.Sprintf("%s of %q", action, failure.PartitionValues),
				aws.ToString(detail.ErrorCode), aws.ToString(detail.ErrorMessage))
		}
	}
	return len(batch) - len(failed), err
}

func (g glueStore) read(ctx context.Context, t *Table) (*stored, error) {
	reply, err := g.client.GetTable(ctx, &awsglue.GetTableInput{DatabaseName: &t.Database, Name: &t.Name})
	switch {
	case codeOf(err) == glueNotFound:
		return nil, nil
	case err != nil:
		return nil, glueError("GetTable", err)
	case reply.Table == nil:
		return nil, catalog.Errorf(catalog.Unavailable, "Glue answered GetTable without a table")
	}
	table := metastore.Table{Parameters: reply.Table.Parameters, PartitionKeys: glue.Columns(reply.Table.PartitionKeys)}
	table.Storage = glue.Storage(reply.Table.StorageDescriptor)
	return &stored{table, reply.Table.VersionId}, nil
}

func (g glueStore) create(ctx context.Context, t *Table) error {
	// Asking first spares the right to create databases where there is one.
	_, err := g.client.GetDatabase(ctx, &awsglue.GetDatabaseInput{Name: &t.Database})
	if codeOf(err) == glueNotFound {
		database := &types.DatabaseInput{Name: &t.Database}
		_, err = g.client.CreateDatabase(ctx, &awsglue.CreateDatabaseInput{DatabaseInput: database})
	}
	if err != nil && codeOf(err) != glueExists {
		return glueError("the request for the database "+t.Database, err)
	}
	_, err = g.client.CreateTable(ctx, &awsglue.CreateTableInput{DatabaseName: &t.Database, TableInput: tableInput(t)})
	return glueError("CreateTable", err)
}

func (g glueStore) update(ctx context.Context, t *Table, old *stored) error {
	// Archived versions would count against Glue's quota with every export.
	_, err := g.client.UpdateTable(ctx, &awsglue.UpdateTableInput{
		DatabaseName: &t.Database, TableInput: tableInput(t), VersionId: old.version, SkipArchive: new(true),
	})
	return glueError("UpdateTable", err)
}

func (g glueStore) drop(ctx context.Context, t *Table) error {
	_, err := g.client.DeleteTable(ctx, &awsglue.DeleteTableInput{DatabaseName: &t.Database, Name: &t.Name})
	if codeOf(err) == glueNotFound {
		return nil
	}
	return glueError("DeleteTable", err)
}

func (g glueStore) eachPartition(ctx context.Context, t *Table, visit func(Partition, []metastore.Column)) error {
	return glue.EachPage(func(token *string) (*string, error) {
		page, next, err := g.client.PartitionPage(ctx, nil, t.Database, t.Name, token)
		for _, listed := range page {
			storage := glue.Storage(listed.StorageDescriptor)
			visit(Partition{listed.Values, storage.Location}, storage.Columns)
		}
		return next, glueError("GetPartitions", err)
	})
}

func (g glueStore) addPartitions(ctx context.Context, t *Table, batch []Partition) (int, error) {
	input := &awsglue.BatchCreatePartitionInput{DatabaseName: &t.Database, TableName: &t.Name}
	for _, partition := range batch {
		input.PartitionInputList = append(input.PartitionInputList, *partitionInput(t, partition))
	}
	reply, err := g.client.BatchCreatePartition(ctx, input)
	if err != nil {
		return 0, glueError("BatchCreatePartition", err)
	}
	return outcome("BatchCreatePartition", batch, reply.Errors)
}

func (g glueStore) updatePartitions(ctx context.Context, t *Table, batch []Partition) (int, error) {
	input := &awsglue.BatchUpdatePartitionInput{DatabaseName: &t.Database, TableName: &t.Name}
	for _, partition := range batch {
		input.Entries = append(input.Entries, types.BatchUpdatePartitionRequestEntry{
			PartitionValueList: partition.Values, PartitionInput: partitionInput(t, partition),
		})
	}
	reply, err := g.client.BatchUpdatePartition(ctx, input)
	if err != nil {
		return 0, glueError("BatchUpdatePartition", err)
	}
	failed := make([]types.PartitionError, len(reply.Errors))
	for i, entry := range reply.Errors {
		failed[i] = types.PartitionError{PartitionValues: entry.PartitionValueList, ErrorDetail: entry.ErrorDetail}
	}
	return outcome("BatchUpdatePartition", batch, failed)
}

func (g glueStore) dropPartitions(ctx context.Context, t *Table, batch []Partition) (int, error) {
	input := &awsglue.BatchDeletePartitionInput{DatabaseName: &t.Database, TableName: &t.Name}
	for _, partition := range batch {
		input.PartitionsToDelete = append(input.PartitionsToDelete, types.PartitionValueList{Values: partition.Values})
	}
	reply, err := g.client.BatchDeletePartition(ctx, input)
	if err != nil {
		return 0, glueError("BatchDeletePartition", err)
	}
	return outcome("BatchDeletePartition", batch, reply.Errors)
}

// commentLength is the most that Glue and Hive take for a column.
const commentLength = 255

func tableInput(t *Table) *types.TableInput {
	return &types.TableInput{
		Name: &t.Name, TableType: &t.Definition.Type, Parameters: t.Definition.Parameters,
		PartitionKeys:     glueColumns(t.Definition.PartitionKeys),
		StorageDescriptor: glueStorage(t.Definition.Storage, t.Definition.Storage.Location),
	}
}

func partitionInput(t *Table, partition Partition) *types.PartitionInput {
	storage := glueStorage(t.Definition.Storage, partition.Location)
	return &types.PartitionInput{Values: partition.Values, StorageDescriptor: storage}
}

func glueStorage(storage metastore.Storage, location string) *types.StorageDescriptor {
	descriptor := &types.StorageDescriptor{Columns: glueColumns(storage.Columns), Location: &location}
	if serde := storage.SerDe; serde.Library != "" {
		descriptor.InputFormat, descriptor.OutputFormat = &storage.InputFormat, &storage.OutputFormat
		descriptor.NumberOfBuckets = -1
		descriptor.SerdeInfo = &types.SerDeInfo{SerializationLibrary: &serde.Library, Parameters: serde.Parameters}
	}
	return descriptor
}

func glueColumns(columns []metastore.Column) []types.Column {
	converted := make([]types.Column, len(columns))
	for i, column := range withShortComments(columns) {
		converted[i] = types.Column{Name: &column.Name, Type: &column.Type, Comment: column.Comment}
	}
	return converted
}

// withShortComments cuts each comment to one line that a registry takes. Java counts UTF-16 units.
func withShortComments(columns []metastore.Column) []metastore.Column {
	short := append([]metastore.Column{}, columns...)
	for i, column := range columns {
		if column.Comment == nil {
			continue
		}
		var line strings.Builder
		room := commentLength
		for _, r := range *column.Comment {
			room -= utf16.RuneLen(r)
			if room < 0 {
				break
			}
			if unicode.IsControl(r) {
				r = ' '
			}
			line.WriteRune(r)
		}
		short[i].Comment = new(line.String())
	}
	return short
}
