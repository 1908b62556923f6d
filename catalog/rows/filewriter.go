package rows

import (
	"bufio"
	"cmp"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// rowGroupBytes bounds what a writer holds, as if it did not compress at all.
const rowGroupBytes = 64 << 20

// fileWriter writes records as the data files of a table, and sends them to the parent.
type fileWriter struct {
	*filesWriter
	rowGroups
	layout     *layout
	hasLineage bool
	root       *schema.GroupNode
	columns    []*writtenColumn

	// current is the file that is being written.
	current WrittenFile
}

// writtenColumn collects the cells of one leaf.
type writtenColumn struct {
	*leaf
	buffer
	// levels turns a record's definition level into the file's, which does not count required fields. It has -1 for
	// a null in one of those.
	levels  []int16
	measure measure
}

var codecs = map[string]compress.Compression{
	"uncompressed": compress.Codecs.Uncompressed, "snappy": compress.Codecs.Snappy, "gzip": compress.Codecs.Gzip,
	"brotli": compress.Codecs.Brotli,
}

func (w *filesWriter) newFileWriter(l *layout, hasLineage bool, like WrittenFile) (out *fileWriter, err error) {
	if hasLineage {
		l, err = newLayout(slices.Concat(w.Fields, lineageFields))
		if err != nil {
			return nil, err
		}
	}
	out = &fileWriter{filesWriter: w, layout: l, hasLineage: hasLineage, current: like}
	nodes, err := dataNodes(l.fields)
	if err == nil {
		out.root, err = schema.NewGroupNode("table", parquet.Repetitions.Required, nodes, noID)
	}
	if err != nil {
		return nil, err
	}
	for _, leaf := range l.leaves {
		// To Arrow's statistics a nil slice is no value, and not the empty string.
		empty := buffer{bytes: []byte{}}
		out.columns = append(out.columns, &writtenColumn{leaf: leaf, buffer: empty, levels: storedLevels(leaf)})
	}
	out.sink = bufio.NewWriterSize(pieceWriter{out}, 1<<20)
	return out, nil
}

// properties gives a dictionary only to the columns whose first values repeat. Building one that is then given up
// takes a tenth of a merge's time.
func (w *fileWriter) properties() *parquet.WriterProperties {
	codec, isKnown := codecs[w.output.Codec]
	if !isKnown {
		codec = compress.Codecs.Zstd
	}
	options := statisticsOptions(w.root)
	options = append(options, parquet.WithCompression(codec), parquet.WithCompressionLevel(max(w.output.Level, 1)))
	for i, column := range schema.NewSchema(w.root).Columns() {
		values, distinct := w.columns[i].values, map[uint64]bool{}
		for _, v := range values {
			distinct[xxh3.HashSeed(v.bytes, uint64(v.number))] = true
		}
		options = append(options, parquet.WithDictionaryFor(column.Path(), 10*len(distinct) <= 9*len(values)))
		options = append(options, w.skippingOptions(w.columns[i].leaf, column.Path())...)
	}
	return parquet.NewWriterProperties(options...)
}

// skippingOptions let readers pass over the row groups that cannot have a value.
func (w *fileWriter) skippingOptions(l *leaf, path string) (options []parquet.WriterProperty) {
	if l.primitive == "string" && !l.isRepeated {
		options = append(options, parquet.WithStatsFor(path, true))
	}
	if l.primitive != "boolean" && slices.Contains(w.output.BloomFilters, l.ids[len(l.ids)-1]) {
		options = append(options, parquet.WithBloomFilterEnabledFor(path, true))
		options = append(options, parquet.WithAdaptiveBloomFilterEnabledFor(path, true))
	}
	return options
}

func storedLevels(l *leaf) (levels []int16) {
	var stored int16
	for _, isRequired := range l.required {
		if isRequired {
			levels = append(levels, -1)
			continue
		}
		levels = append(levels, stored)
		stored++
	}
	return append(levels, stored)
}

// dataNodes returns the Parquet schema that Iceberg's spec gives some fields.
func dataNodes(fields []*datatype.Field) (nodes schema.FieldList, _ error) {
	for _, field := range fields {
		node, err := dataNode(field)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, node)
	}
	return nodes, nil
}

func dataNode(field *datatype.Field) (schema.Node, error) {
	repetition, id := parquet.Repetitions.Optional, int32(max(field.ID, noID))
	if field.Required {
		repetition = parquet.Repetitions.Required
	}
	if field.Type.Kind == datatype.Primitive {
		t, _ := parquetTypeOf(field.Type.Primitive) // its layout knows it
		return schema.NewPrimitiveNodeLogical(field.Name, repetition, t.logical, t.physical, t.length, id)
	}
	children, err := dataNodes(field.Type.Fields)
	switch {
	case err != nil:
		return nil, err
	case field.Type == variantStorage:
		return schema.NewGroupNodeLogical(field.Name, repetition, children, schema.VariantLogicalType{}, id)
	}
	return parquetGroup(field.Name, repetition, field.Type.Kind, children, id)
}

type pieceWriter struct{ *fileWriter }

func (w pieceWriter) Write(data []byte) (int, error) {
	w.current.Bytes += int64(len(data))
	return len(data), w.send(uint32(w.current.Number), data)
}

func (w *fileWriter) add(row []byte, l lineage) error {
	w.batchBytes += len(row) + len(w.columns)
	w.current.Rows++
	columns := w.columns
	if w.hasLineage {
		columns = columns[:len(columns)-len(lineageFields)]
		for i, number := range [2]int64{l.id, l.sequence} {
			c := cell{}
			if number != NoRowID {
				c = cell{value: value{number: number}, def: 1, hasValue: true}
			}
			_ = w.columns[len(columns)+i].take(c) // they may be null
		}
	}
	for _, column := range columns {
		for more := true; more; {
			var c cell
			c, row = column.cutCell(row)
			if err := column.take(c); err != nil {
				return err
			}
			more = column.isRepeated && row[0] != 0
		}
		if column.isRepeated {
			row = row[1:]
		}
	}
	if int64(w.batchBytes) < min(batchBytes, w.groupLimit()) {
		return nil
	}
	if err := w.writeBatch(); err != nil || int64(w.groupBytes) < w.groupLimit() {
		return err
	}
	return w.endGroup()
}

// groupLimit shrinks a file's last row groups, so that it passes its size by a quarter at most.
func (w *fileWriter) groupLimit() int64 {
	room := max(w.targetBytes()-w.fileBytes(), w.targetBytes()/4)
	return min(room, rowGroupBytes, cmp.Or(w.output.GroupBytes, rowGroupBytes))
}

// targetBytes keeps the deletes of one data file together, or a compaction would gather them again and again.
func (w *fileWriter) targetBytes() int64 {
	if w.current.DeletesOf != nil {
		return math.MaxInt64
	}
	return w.output.FileBytes
}

func (w *fileWriter) fileBytes() int64 { return w.current.Bytes + int64(w.sink.Buffered()) }

func (c *writtenColumn) take(next cell) error {
	next.def = c.levels[next.def]
	if next.def < 0 {
		return catalog.Invalidf("a row would have no value in %s, which is required", c.path)
	}
	c.add(next)
	return nil
}

func (w *fileWriter) writeBatch() error {
	begin := func() (*file.Writer, error) {
		w.current.Number = w.nextNumber()
		return file.NewParquetWriterWithError(w.sink, w.root, file.WithWriterProps(w.properties()))
	}
	return w.addBatch(len(w.columns), begin, func(i int) error {
		column := w.columns[i]
		column.measure.add(column.leaf, len(column.defs), column.values)
		return column.flushTo(w.group, i)
	})
}

func (w *fileWriter) endGroup() error {
	if err := w.closeGroup(); err != nil || w.fileBytes() < w.targetBytes() {
		return err
	}
	return w.endFile()
}

func (w *fileWriter) endFile() error {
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
	done := w.current
	for _, group := range footer.RowGroups {
		first := group.Columns[0].MetaData
		done.GroupOffsets = append(done.GroupOffsets, cmp.Or(first.GetDictionaryPageOffset(), first.DataPageOffset))
	}
	done.Columns = map[int]datatype.Statistics{}
	for i, column := range w.columns {
		// Counts within lists and maps are not by row, and writers differ on them.
		if id := column.ids[len(column.ids)-1]; id >= 0 && !column.isRepeated {
			statistics := column.measure.statistics(column.leaf, w.output.BoundWidths[id])
			statistics.Bytes = columnBytes(footer, i)
			done.Columns[id] = statistics
		}
		column.measure = measure{}
	}
	w.finished(done)
	w.current.Rows, w.current.Bytes = 0, 0
	return nil
}
