package manifest

import (
	"bytes"
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

const deletedPositionField = 2147483545

// AddEmptyDeletes lists a file of position deletes without rows for each partition of some data files, and
// returns those.
func (b *Builder) AddEmptyDeletes(ctx context.Context, table *metadata.Table, data []*Entry) ([]*Entry, error) {
	content, err := emptyPositionDeletes()
	if err != nil {
		return nil, err
	}
	var files []NewFile
	seen := map[Partition]bool{}
	for _, entry := range data {
		if seen[entry.Partition] {
			continue
		}
		seen[entry.Partition] = true
		path := fmt.Sprintf("%s/%s-deletes.parquet", b.folder, b.newName())
		b.workspace.unwritten[path] = content
		files = append(files, NewFile{
			Path: path, Bytes: int64(len(content)), Content: PositionDeletes, Partition: entry.Partition,
		})
	}
	first := len(b.list)
	if err := b.Add(table, files); err != nil {
		return nil, err
	}
	return b.workspace.Entries(ctx, b.list[first:])
}

func emptyPositionDeletes() ([]byte, error) {
	required := parquet.Repetitions.Required
	path, err := schema.NewPrimitiveNodeLogical(
		"file_path", required, schema.StringLogicalType{}, parquet.Types.ByteArray, -1, deletedPathField)
	if err != nil {
		return nil, err
	}
	position := schema.NewInt64Node("pos", required, deletedPositionField)
	root, err := schema.NewGroupNode("table", required, schema.FieldList{path, position}, -1)
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	err = file.NewParquetWriter(&content, root).Close()
	return content.Bytes(), err
}
