package rows

import (
	"bufio"
	"math"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/rows/childprocess"
)

const (
	maxFileBytes = 32 << 20
	// minGroupBytes is the room that a file must have left to get another row group.
	minGroupBytes = 8 << 20
	batchBytes    = 256 << 10
	// cellBytes is the most that a number, or the length of some bytes, takes in a page with its levels.
	cellBytes = 9
)

// output writes rows as Parquet files. A row group ends when its cells would fill the file even if
// they did not compress at all.
type output struct {
	rowGroups
	host       *childprocess.Host
	root       *schema.GroupNode
	properties *parquet.WriterProperties
	buffers    []buffer
	fileBytes  int
}

// buffer holds the cells of one column until there are enough to write.
type buffer struct {
	defs, reps []int16
	values     []value
	bytes      []byte
}

func newOutput(host *childprocess.Host, fields schema.FieldList) (*output, error) {
	root, err := schema.NewGroupNode("table", parquet.Repetitions.Required, fields, noID)
	if err != nil {
		return nil, err
	}
	o := &output{host: host, root: root}
	o.sink = bufio.NewWriterSize(host, 1<<20)
	o.buffers = make([]buffer, schema.NewSchema(root).NumColumns())
	options := append(statisticsOptions(root), parquet.WithCompression(compress.Codecs.Snappy))
	o.properties = parquet.NewWriterProperties(options...)
	return o, nil
}

// statisticsOptions gives bounds only to types whose order all agree on, since readers skip rows by them.
func statisticsOptions(root *schema.GroupNode) []parquet.WriterProperty {
	options := []parquet.WriterProperty{parquet.WithStats(false)}
	for _, column := range schema.NewSchema(root).Columns() {
		t := column.PhysicalType()
		if len(column.ColumnPath()) == 1 && (t == parquet.Types.Int32 || t == parquet.Types.Int64) {
			options = append(options, parquet.WithStatsFor(column.Path(), true))
		}
	}
	return options
}

func (o *output) add(column int, c cell) {
	o.batchBytes += cellBytes + len(c.bytes)
	o.buffers[column].add(c)
}

func (b *buffer) add(c cell) {
	b.defs, b.reps = append(b.defs, c.def), append(b.reps, c.rep)
	if c.hasValue {
		start := len(b.bytes)
		b.bytes = append(b.bytes, c.bytes...)
		b.values = append(b.values, value{c.number, b.bytes[start:]})
	}
}

// flushTo empties the buffer into a column of a row group.
func (b *buffer) flushTo(group file.BufferedRowGroupWriter, index int) error {
	column, err := group.Column(index)
	if err == nil {
		err = b.writeTo(column)
	}
	b.defs, b.reps, b.values, b.bytes = b.defs[:0], b.reps[:0], b.values[:0], b.bytes[:0]
	return err
}

// Write takes the bytes of the current file.
func (o *output) Write(data []byte) (int, error) {
	o.fileBytes += len(data)
	return o.sink.Write(data)
}

func (o *output) endRow() error {
	if o.batchBytes < batchBytes {
		return nil
	}
	if err := o.writeBatch(); err != nil || o.fileBytes+o.groupBytes+batchBytes < maxFileBytes {
		return err
	}
	if err := o.closeGroup(); err != nil || o.fileBytes+minGroupBytes < maxFileBytes {
		return err
	}
	return o.endFile()
}

func (o *output) writeBatch() error {
	begin := func() (*file.Writer, error) {
		return file.NewParquetWriterWithError(o, o.root, file.WithWriterProps(o.properties))
	}
	return o.addBatch(len(o.buffers), begin, func(i int) error { return o.buffers[i].flushTo(o.group, i) })
}

func (o *output) endFile() error {
	if err := o.writeBatch(); err != nil || o.file == nil {
		return err
	}
	if _, err := o.closeFile(); err != nil {
		return err
	}
	o.fileBytes = 0
	return o.host.Emit()
}

func (b *buffer) writeTo(column file.ColumnChunkWriter) error {
	switch w := column.(type) {
	case *file.BooleanColumnChunkWriter:
		return writeWith(b, w.WriteBatch, func(v value) bool { return v.number != 0 })
	case *file.Int32ColumnChunkWriter:
		return writeWith(b, w.WriteBatch, func(v value) int32 { return int32(v.number) })
	case *file.Int64ColumnChunkWriter:
		return writeWith(b, w.WriteBatch, func(v value) int64 { return v.number })
	case *file.Int96ColumnChunkWriter:
		return writeWith(b, w.WriteBatch, func(v value) parquet.Int96 { return parquet.Int96(v.bytes) })
	case *file.Float32ColumnChunkWriter:
		return writeWith(b, w.WriteBatch, func(v value) float32 { return math.Float32frombits(uint32(v.number)) })
	case *file.Float64ColumnChunkWriter:
		return writeWith(b, w.WriteBatch, func(v value) float64 { return math.Float64frombits(uint64(v.number)) })
	case *file.ByteArrayColumnChunkWriter:
		return writeWith(b, w.WriteBatch, func(v value) parquet.ByteArray { return v.bytes })
	case *file.FixedLenByteArrayColumnChunkWriter:
		return writeWith(b, w.WriteBatch, func(v value) parquet.FixedLenByteArray { return v.bytes })
	}
	return catalog.Invalidf("cannot write a column of the type %s", column.Type())
}

func writeWith[T any](b *buffer, writeBatch func([]T, []int16, []int16) (int64, error), unwrap func(value) T) error {
	typed := make([]T, len(b.values))
	for i, v := range b.values {
		typed[i] = unwrap(v)
	}
	_, err := writeBatch(typed, b.defs, b.reps)
	return err
}
