package manifest

import (
	"bytes"
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/google/uuid"
)

const deletedPositionField = 2147483545

// AddEmptyDeletes lists a file of position deletes without rows for each partition of some data files, and
// returns those.
func (b *Builder) AddEmptyDeletes(ctx context.Context, data []*Entry) ([]*Entry, error) {
	content, err := emptyPositionDeletes()
	if err != nil {
		return nil, err
	}
	seen, byManifest := map[Partition]bool{}, map[*Manifest]map[int][]NewFile{}
	for _, entry := range data {
		if seen[entry.Partition] {
			continue
		}
		if byManifest[entry.Manifest] == nil {
			byManifest[entry.Manifest] = map[int][]NewFile{}
		}
		seen[entry.Partition] = true
		path := fmt.Sprintf("%s/%s-deletes.parquet", b.folder, uuid.NewString())
		b.workspace.unwritten[path] = content
		byManifest[entry.Manifest][entry.position] = []NewFile{{Path: path, Bytes: int64(len(content))}}
	}
	first := len(b.list)
	for m, byPosition := range byManifest {
		if err := b.addBeside(ctx, m, deletesManifest, byPosition); err != nil {
			return nil, err
		}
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
