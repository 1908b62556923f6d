package manifest

import (
	"bytes"
	"context"
	"fmt"
	"maps"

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
	seen, byManifest := map[Partition]bool{}, map[*Manifest]map[int]bool{}
	for _, entry := range data {
		if seen[entry.Partition] {
			continue
		}
		if byManifest[entry.Manifest] == nil {
			byManifest[entry.Manifest] = map[int]bool{}
		}
		seen[entry.Partition], byManifest[entry.Manifest][entry.position] = true, true
	}
	first := len(b.list)
	for m, positions := range byManifest {
		if err := b.addDeletesBeside(ctx, m, positions, content); err != nil {
			return nil, err
		}
	}
	return b.workspace.Entries(ctx, b.list[first:])
}

// addDeletesBeside lists a manifest of delete files, one in the partition of each of some entries of m.
func (b *Builder) addDeletesBeside(ctx context.Context, m *Manifest, positions map[int]bool, content []byte) error {
	original, err := b.workspace.read(ctx, m.Path)
	if err != nil {
		return err
	}
	in, err := openManifest(original, func(l layout) {
		l.keepFields([]string{"file_path", "file_format", "partition", "record_count", "file_size_in_bytes"})
		l.upgrade(b.version, true)
	})
	if err != nil {
		return damaged(m.Path, err)
	}
	defer in.Close()
	header := maps.Clone(in.Metadata())
	header["content"] = []byte("deletes")
	out := Manifest{SpecID: m.SpecID, Content: 1, Partitions: m.Partitions}
	return b.addFiles(out, in.layout, header, func(add func(NewFile, any) error) error {
		return in.each(func(position int, _, old record) error {
			if !positions[position] {
				return nil
			}
			path := fmt.Sprintf("%s/%s-deletes.parquet", b.folder, uuid.NewString())
			b.workspace.unwritten[path] = content
			return add(NewFile{Path: path, Bytes: int64(len(content))}, old["partition"])
		})
	})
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
