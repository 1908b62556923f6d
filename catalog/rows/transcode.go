package rows

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// An Avro file is read from a Parquet copy with the same field ids and rows, so that projection, evolution and
// deletes exist only once.

const transcodedGroupBytes = 16 << 20

// transcoder holds the cells of one row group.
type transcoder struct {
	file    *file.Writer
	buffers []buffer
	bytes   int
}

// transcodeAvro writes the first rows of an Avro file as uncompressed Parquet.
func transcodeAvro(from *io.SectionReader, to io.Writer, maxRows int64) error {
	decoder, root, err := openAvro(from)
	if err != nil {
		return err
	}
	defer decoder.Close()
	sink := bufio.NewWriterSize(to, 64<<10)
	t, err := newTranscoder(root, sink)
	if err != nil {
		return err
	}
	for range maxRows {
		var row any
		err := decoder.Decode(&row)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return fmt.Errorf("it is damaged: %w", err)
		}
		t.addFields(root, row, nesting{})
		if t.bytes < transcodedGroupBytes {
			continue
		}
		if err := t.writeGroup(); err != nil {
			return err
		}
	}
	return errors.Join(t.writeGroup(), t.file.Close(), sink.Flush())
}

func newTranscoder(root *avroType, sink io.Writer) (*transcoder, error) {
	nodes, err := root.parquetChildren()
	if err != nil {
		return nil, err
	}
	group, err := schema.NewGroupNode("table", parquet.Repetitions.Required, nodes, noID)
	if err != nil {
		return nil, err
	}
	properties := parquet.NewWriterProperties(parquet.WithDictionaryDefault(false), parquet.WithStats(false))
	writer, err := file.NewParquetWriterWithError(sink, group, file.WithWriterProps(properties))
	return &transcoder{file: writer, buffers: make([]buffer, root.leaves)}, err
}

// nesting is where a value goes: its first column, the levels of its parent, and how many lists and maps it lies in.
type nesting struct {
	leaf            int
	def, rep, depth int16
}

func (t *transcoder) addFields(of *avroType, record any, at nesting) {
	values, _ := record.(map[string]any)
	for _, field := range of.fields {
		t.add(field.avroType, values[field.name], at)
		at.leaf += field.leaves
	}
}

func (t *transcoder) add(of *avroType, decoded any, at nesting) {
	if decoded == nil {
		t.addLevels(of, at)
		return
	}
	at.def++
	switch of.kind {
	case datatype.Primitive:
		v := fromAvro(decoded)
		t.addLevels(of, at)
		t.buffers[at.leaf].values = append(t.buffers[at.leaf].values, v)
		t.bytes += len(v.bytes)
	case datatype.Struct:
		t.addFields(of, decoded, at)
	default:
		t.addElements(of, decoded.([]any), at)
	}
}

func (t *transcoder) addElements(of *avroType, elements []any, at nesting) {
	if len(elements) == 0 {
		t.addLevels(of, at)
	}
	at.def++
	at.depth++
	for _, element := range elements {
		if of.kind == datatype.Map {
			t.addFields(of, element, at)
		} else {
			t.add(of.fields[0].avroType, element, at)
		}
		at.rep = at.depth
	}
}

func (t *transcoder) addLevels(of *avroType, at nesting) {
	for i := range of.leaves {
		b := &t.buffers[at.leaf+i]
		b.defs, b.reps = append(b.defs, at.def), append(b.reps, at.rep)
		t.bytes += cellBytes
	}
}

func fromAvro(decoded any) value {
	switch v := decoded.(type) {
	case bool:
		return fromBool(v)
	case int32:
		return value{number: int64(v)}
	case int64:
		return value{number: v}
	case float32:
		return value{number: int64(math.Float32bits(v))}
	case float64:
		return value{number: int64(math.Float64bits(v))}
	case string:
		return value{bytes: []byte(v)}
	}
	return value{bytes: decoded.([]byte)}
}

func (t *transcoder) writeGroup() error {
	if t.bytes == 0 {
		return nil
	}
	group, err := t.file.AppendRowGroupChecked()
	if err != nil {
		return err
	}
	for i := range t.buffers {
		column, err := group.NextColumn()
		if err != nil {
			return err
		}
		if err := t.buffers[i].writeTo(column); err != nil {
			return err
		}
	}
	clear(t.buffers)
	t.bytes = 0
	return group.Close()
}
