package rows

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/tarn-catalog/tarn/storage/files"
)

// Files with one schema are misread alike, and a job in the child process costs many times a look at a footer.

const (
	maxSchemaBytes = 64 << 10
	// A Parquet file ends in its footer's length and these four bytes.
	parquetMagic = "PAR1"
	trailerBytes = 8
	schemaField  = 2
)

// StoredSchema returns a file's schema as its footer encodes it, or "" if it cannot tell. A job says what is wrong.
func StoredSchema(ctx context.Context, storage *files.Store, path string) string {
	file, err := storage.OpenFile(ctx, path)
	if err != nil {
		return ""
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return ""
	}
	end := info.Size() - trailerBytes
	trailer, err := io.ReadAll(io.NewSectionReader(file, end, trailerBytes))
	if err != nil || len(trailer) < trailerBytes || !bytes.HasSuffix(trailer, []byte(parquetMagic)) {
		return ""
	}
	length := int64(binary.LittleEndian.Uint32(trailer))
	footer := make([]byte, min(length, maxSchemaBytes))
	if _, err := file.ReadAt(footer, end-length); err != nil {
		return ""
	}
	return string(upToSchema(ctx, footer))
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
