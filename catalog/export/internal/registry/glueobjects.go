package registry

import (
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/tarn-catalog/tarn/storage/metastore"
)

// commentLength is the most that Glue and Hive take for a column.
const commentLength = 255

func tableInput(t *Table) *types.TableInput {
	return &types.TableInput{
		Name: &t.Name, TableType: &t.Definition.Type, Parameters: t.Definition.Parameters,
		PartitionKeys: glueColumns(t.Definition.PartitionKeys), StorageDescriptor: glueStorage(t.Definition.Storage, t.Definition.Storage.Location),
	}
}

func partitionInput(t *Table, partition Partition) *types.PartitionInput {
	return &types.PartitionInput{Values: partition.Values, StorageDescriptor: glueStorage(t.Definition.Storage, partition.Location)}
}

func glueStorage(storage metastore.Storage, location string) *types.StorageDescriptor {
	descriptor := &types.StorageDescriptor{Columns: glueColumns(storage.Columns), Location: &location}
	if storage.SerDe.Library != "" {
		descriptor.InputFormat, descriptor.OutputFormat, descriptor.NumberOfBuckets = &storage.InputFormat, &storage.OutputFormat, -1
		descriptor.SerdeInfo = &types.SerDeInfo{SerializationLibrary: &storage.SerDe.Library, Parameters: storage.SerDe.Parameters}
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
	short := make([]metastore.Column, len(columns))
	for i, column := range columns {
		if short[i] = column; column.Comment == nil {
			continue
		}
		var line strings.Builder
		room := commentLength
		for _, r := range *column.Comment {
			if room -= utf16.RuneLen(r); room < 0 {
				break
			} else if unicode.IsControl(r) {
				r = ' '
			}
			line.WriteRune(r)
		}
		short[i].Comment = new(line.String())
	}
	return short
}

// storageFrom keeps what tells whether a table or partition has to change.
func storageFrom(descriptor *types.StorageDescriptor) (storage metastore.Storage) {
	if descriptor == nil {
		return storage
	}
	storage.Location, storage.Columns = aws.ToString(descriptor.Location), columnsFrom(descriptor.Columns)
	if descriptor.SerdeInfo != nil {
		storage.SerDe.Library = aws.ToString(descriptor.SerdeInfo.SerializationLibrary)
	}
	return storage
}

func columnsFrom(columns []types.Column) (converted []metastore.Column) {
	for _, column := range columns {
		converted = append(converted, metastore.Column{Name: aws.ToString(column.Name), Type: aws.ToString(column.Type)})
	}
	return converted
}
