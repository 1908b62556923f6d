package rows

import (
	"bufio"
	"cmp"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/tarn-catalog/tarn/catalog/rows/childprocess"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// cellWriter writes cells under any Parquet schema, and ends a file only when it is told to.
type cellWriter struct {
	rowGroups
	out        outgoingFile
	root       *schema.GroupNode
	properties *parquet.WriterProperties
	buffers    []buffer
	// meters has nil for a column without statistics.
	meters []*meter

	current NewFile
	written []NewFile
}

func newCellWriter(
	host *childprocess.Host, fields schema.FieldList, meters map[int]*meter, codec compress.Compression,
) (*cellWriter, error) {
	root, err := schema.NewGroupNode("table", parquet.Repetitions.Required, fields, noID)
	if err != nil {
		return nil, err
	}
	w := &cellWriter{out: outgoingFile{host}, root: root, buffers: make([]buffer, schema.NewSchema(root).NumColumns())}
	w.sink = bufio.NewWriterSize(w.out, 1<<20)
	w.properties = parquet.NewWriterProperties(append(statisticsOptions(root), parquet.WithCompression(codec))...)
	for i := range w.buffers {
		w.meters = append(w.meters, meters[i])
	}
	return w, nil
}

// Write takes the bytes of the current file.
func (w *cellWriter) Write(data []byte) (int, error) {
	w.current.Bytes += int64(len(data))
	return w.sink.Write(data)
}

func (w *cellWriter) add(column int, c cell) {
	w.batchBytes += cellBytes + len(c.bytes)
	w.buffers[column].add(c)
}

func (w *cellWriter) endRow() error {
	w.current.Rows++
	if w.batchBytes < batchBytes {
		return nil
	}
	if err := w.writeBatch(); err != nil || w.groupBytes < rowGroupBytes {
		return err
	}
	return w.closeGroup()
}

func (w *cellWriter) writeBatch() error {
	begin := func() (*file.Writer, error) {
		return file.NewParquetWriterWithError(w, w.root, file.WithWriterProps(w.properties))
	}
	return w.addBatch(len(w.buffers), begin, func(i int) error {
		return cmp.Or(w.meters[i].add(&w.buffers[i]), w.buffers[i].flushTo(w.group, i))
	})
}

// endFile does nothing if there has been no row since the last.
func (w *cellWriter) endFile() error {
	if err := w.writeBatch(); err != nil || w.file == nil {
		return err
	}
	closed, err := w.closeFile()
	if err != nil {
		return err
	}
	footer, err := closed.FileMetadata()
	if err != nil {
		return err
	}
	w.current.Columns = map[int]datatype.Statistics{}
	for i, m := range w.meters {
		if m == nil {
			continue
		}
		statistics := m.measure.statistics(m.leaf, m.width)
		statistics.Bytes = columnBytes(footer, i)
		w.current.Columns[m.id], m.measure = statistics, measure{}
	}
	w.written = append(w.written, w.current)
	w.current = NewFile{}
	return w.out.end()
}

// meter takes the statistics of one column.
type meter struct {
	id, width int
	leaf      *leaf
	convert   converter
	measure   measure
}

// newMeter returns nil for a type that it cannot measure. A column that was widened keeps the narrow type, as the
// versions from before that can read no other bounds.
func newMeter(id int, stored, primitive string, width int) *meter {
	if datatype.Widens(stored, primitive) {
		primitive = stored
	}
	convert, _ := conversion(stored, primitive)
	l, err := newLayout([]*datatype.Field{{ID: id, Type: &datatype.Type{Primitive: primitive}}})
	if convert == nil || err != nil || len(l.leaves) != 1 {
		return nil
	}
	return &meter{id: id, width: width, leaf: l.leaves[0], convert: convert}
}

func (m *meter) add(b *buffer) (err error) {
	if m == nil {
		return nil
	}
	m.measure.add(m.leaf, len(b.defs), nil)
	converted := make([]value, 1) // one at a time, since a converter may reuse its bytes
	for _, stored := range b.values {
		converted[0], err = m.convert(stored)
		if err != nil {
			return err
		}
		m.measure.add(m.leaf, 0, converted)
	}
	return nil
}
