package datafile

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"slices"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
)

// Files with one schema are misread alike, and a job in the child process costs many times a look at a footer.

const (
	maxSchemaBytes = 64 << 10
	// A Parquet file ends in its footer's length and these four bytes.
	parquetMagic = "PAR1"
	trailerBytes = 8
	schemaField  = 2
)

// decidingSchema returns a file's encoded schema if that alone decides Misread, and else "".
func (t *Table) decidingSchema(ctx context.Context, data *manifest.Entry, hivePartitions []int) string {
	identities, err := identitiesOf(t.table, data)
	if err != nil || checkReadable(data, "it") != nil {
		return ""
	}
	for id := range identities {
		if !slices.Contains(hivePartitions, id) {
			return ""
		}
	}
	footer, err := t.startOfFooter(ctx, data.Path)
	if err != nil {
		return "" // the child says what is wrong
	}
	return string(upToSchema(ctx, footer))
}

func (t *Table) startOfFooter(ctx context.Context, path string) ([]byte, error) {
	file, err := t.storage.OpenFile(ctx, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	end := info.Size() - trailerBytes
	trailer, err := io.ReadAll(io.NewSectionReader(file, end, trailerBytes))
	if err != nil || len(trailer) < trailerBytes || !bytes.HasSuffix(trailer, []byte(parquetMagic)) {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(trailer))
	footer := make([]byte, min(length, maxSchemaBytes))
	_, err = file.ReadAt(footer, end-length)
	return footer, err
}

// upToSchema cuts a footer after its schema, which follows its version. It returns nil if it finds none.
func upToSchema(ctx context.Context, footer []byte) []byte {
	rest := &thrift.TMemoryBuffer{Buffer: bytes.NewBuffer(footer)}
	protocol := thrift.NewTCompactProtocolConf(rest, &thrift.TConfiguration{MaxMessageSize: maxSchemaBytes})
	for {
		_, kind, id, err := protocol.ReadFieldBegin(ctx)
		if err != nil || kind == thrift.STOP || protocol.Skip(ctx, kind) != nil {
			return nil
		}
		if id == schemaField {
			return footer[:len(footer)-rest.Len()]
		}
	}
}
