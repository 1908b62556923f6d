package datafile

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
)

const noisy, noisyRenamed = "1:n:int 2:noise:binary", "1:id:long 2:noise:binary"

// writeNoise stores numbered rows that do not compress, in row groups of about 64 MiB.
func (l *lake) writeNoise(rows, rowBytes int) *manifest.Entry {
	schema := l.arrowSchema(schemaOf(noisy), true)
	var buf bytes.Buffer
	properties := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy), parquet.WithMaxRowGroupLength(int64(64<<20/rowBytes)), parquet.WithBatchSize(64))
	w, err := pqarrow.NewFileWriter(schema, &buf, properties, pqarrow.DefaultWriterProps())
	require.NoError(l, err)
	random, noise := rand.NewChaCha8([32]byte{}), make([]byte, rowBytes)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	numbers, _ := builder.Field(0).(*array.Int32Builder)
	noises, _ := builder.Field(1).(*array.BinaryBuilder)
	for n := range rows {
		_, _ = random.Read(noise)
		numbers.Append(int32(n))
		if noises.Append(noise); n%10_000 == 0 || n == rows-1 {
			require.NoError(l, w.WriteBuffered(builder.NewRecordBatch()))
		}
	}
	require.NoError(l, w.Close())
	return l.store(buf.Bytes(), int64(rows))
}

func TestALargeFileIsSplit(t *testing.T) {
	const rows, rowBytes = 9000, 4096
	l := newLake(t)
	written, count, err := l.rewriteToFiles(tableWith(noisy, noisyRenamed), l.writeNoise(rows, rowBytes))
	require.NoError(t, err)
	require.EqualValues(t, rows, count)
	require.Len(t, written, 2)
	random, noise, next := rand.NewChaCha8([32]byte{}), make([]byte, rowBytes), int64(0)
	for _, file := range written {
		require.LessOrEqual(t, len(file), maxFileBytes)
		for batches := array.NewTableReader(l.read(file), 0); batches.Next(); {
			ids, _ := batches.RecordBatch().Column(0).(*array.Int64)
			noises, _ := batches.RecordBatch().Column(1).(*array.Binary)
			for i := range ids.Len() {
				_, _ = random.Read(noise)
				require.True(t, ids.Value(i) == next && bytes.Equal(noise, noises.Value(i)), next)
				next++
			}
		}
	}
	require.EqualValues(t, rows, next)
}
