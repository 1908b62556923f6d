package registry

import (
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/tarn-catalog/tarn/storage/metastore"
)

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
