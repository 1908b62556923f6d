package rows

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

const batchCells = 512

type cell struct {
	value
	def, rep int16
	hasValue bool
}

var errEnough = errors.New("enough rows")

// scan calls row for each row of the file, which must take one row from each cursor, or return errEnough.
func (s *source) scan(columns []column, expectedRows int64, row func(position int64, cursors []*cursor) error) error {
	var position int64
	for i := range s.reader.NumRowGroups() {
		group := s.reader.RowGroup(i)
		if group.NumRows() == 0 || s.skipsGroup != nil && s.skipsGroup(position, position+group.NumRows()) {
			position += group.NumRows()
			continue
		}
		cursors := make([]*cursor, len(columns))
		for j := range columns {
			cursors[j] = &cursor{column: &columns[j]}
			if err := cursors[j].open(group); err != nil {
				return err
			}
		}
		for range group.NumRows() {
			err := row(position, cursors)
			if errors.Is(err, errEnough) {
				return nil
			}
			if err != nil {
				return err
			}
			position++
		}
		for _, c := range cursors {
			if err := c.finish(); err != nil {
				return err
			}
		}
	}
	if position != expectedRows {
		return fmt.Errorf("it has %d rows, and its manifest says %d", position, expectedRows)
	}
	return nil
}

// scanLive is scan for the rows that deletes leave. Row gets the cursors of some fields, after the job's rules have
// seen that row.
func (s *source) scanLive(j job, fields []*datatype.Field, row func(position int64, cursors []*cursor) error) error {
	deleted, err := loadDeletions(s.host, j.File, deleteCacheOf(j.Reader))
	if err != nil {
		return err
	}
	own, tests := countLeaves(structOf(fields...)), slices.Concat(j.Rules...)
	for _, t := range tests {
		if err := t.compile(j.Fields); err != nil {
			return err
		}
		fields = append(slices.Clip(fields), t.field)
	}
	columns, err := s.project(slices.Concat(fields, deleted.keyFields))
	if err != nil {
		return err
	}
	isJudged, err := j.Judged.test()
	if err != nil {
		return err
	}
	live := 0
	return s.scan(columns, j.Rows, func(position int64, cursors []*cursor) error {
		if j.Task == headTask && live == j.MaxRows {
			return errEnough
		}
		for i, t := range tests {
			if err := cursors[own+i].nextRow(t.onCell); err != nil {
				return err
			}
			t.isBroken = t.isBroken && isJudged(position)
		}
		isDeleted, err := deleted.covers(position, cursors[own+len(tests):])
		if err != nil {
			return err
		}
		if isDeleted {
			return skipRow(cursors[:own])
		}
		live++
		return row(position, cursors[:own])
	})
}

// readRow gives use the cells of the next row, each with the index of its cursor.
func readRow(cursors []*cursor, use func(i int, c cell)) error {
	for i, cursor := range cursors {
		if err := cursor.nextRow(func(c cell) { use(i, c) }); err != nil {
			return err
		}
	}
	return nil
}

func skipRow(cursors []*cursor) error {
	for _, c := range cursors {
		if c.isFlat && c.at < c.cells {
			if c.defs[c.at] == c.maxDef {
				c.atValues++
			}
			c.at++
		} else if err := c.nextRow(nil); err != nil {
			return err
		}
	}
	return nil
}

// cursor reads one column of one row group.
type cursor struct {
	*column
	reader file.ColumnChunkReader
	// read fills the buffers from the current page, which holds the bytes of the values.
	read   func() (cells int, err error)
	maxDef int16
	// isFlat means that it has one cell for each row.
	isFlat              bool
	defs, reps          []int16
	values              []value
	cells, at, atValues int
	// everyRow is the leaf of each record, for a column that the file lacks.
	everyRow []byte
}

func (c *cursor) open(group *file.RowGroupReader) (err error) {
	if c.leaf < 0 {
		return nil
	}
	c.reader, err = group.Column(c.leaf)
	if err != nil {
		return c.damaged(err)
	}
	c.maxDef = c.reader.Descriptor().MaxDefinitionLevel()
	c.isFlat = c.reader.Descriptor().MaxRepetitionLevel() == 0
	c.defs, c.reps, c.values = make([]int16, batchCells), make([]int16, batchCells), make([]value, batchCells)
	switch reader := c.reader.(type) {
	case *file.BooleanColumnChunkReader:
		readWith(c, reader.ReadBatch, fromBool)
	case *file.Int32ColumnChunkReader:
		readWith(c, reader.ReadBatch, func(v int32) value { return value{number: int64(v)} })
	case *file.Int64ColumnChunkReader:
		readWith(c, reader.ReadBatch, func(v int64) value { return value{number: v} })
	case *file.Int96ColumnChunkReader:
		readWith(c, reader.ReadBatch, func(v parquet.Int96) value { return value{bytes: v[:]} })
	case *file.Float32ColumnChunkReader:
		readWith(c, reader.ReadBatch, func(v float32) value { return value{number: int64(math.Float32bits(v))} })
	case *file.Float64ColumnChunkReader:
		readWith(c, reader.ReadBatch, func(v float64) value { return value{number: int64(math.Float64bits(v))} })
	case *file.ByteArrayColumnChunkReader:
		readWith(c, reader.ReadBatchInPage, func(v parquet.ByteArray) value { return value{bytes: v} })
	case *file.FixedLenByteArrayColumnChunkReader:
		readWith(c, reader.ReadBatchInPage, func(v parquet.FixedLenByteArray) value { return value{bytes: v} })
	}
	return nil
}

func fromBool(isTrue bool) value {
	if isTrue {
		return value{number: 1}
	}
	return value{}
}

func readWith[T any](c *cursor, readBatch func(int64, []T, []int16, []int16) (int64, int, error), wrap func(T) value) {
	typed := make([]T, batchCells)
	c.read = func() (int, error) {
		cells, values, err := readBatch(batchCells, typed, c.defs, c.reps)
		if err != nil || c.reader.Err() != nil {
			return 0, errors.Join(err, c.reader.Err())
		}
		for i, v := range typed[:values] {
			c.values[i] = wrap(v)
		}
		for _, def := range c.defs[:cells] {
			if def == c.maxDef {
				values--
			}
		}
		if values != 0 {
			return 0, errors.New("a page does not have as many values as its levels say")
		}
		return int(cells), nil
	}
}

// hasMore reports whether there is a cell at c.at.
func (c *cursor) hasMore() (_ bool, err error) {
	if c.at == c.cells {
		c.cells, err = c.read()
		if err != nil {
			return false, c.damaged(err)
		}
		c.at, c.atValues = 0, 0
	}
	return c.at < c.cells, nil
}

// nextRow gives use the cells of the next row, whose bytes last only until it returns. A nil use skips the row.
func (c *cursor) nextRow(use func(cell)) error {
	if c.reader == nil {
		return c.pass(cell{}, use)
	}
	for isFirst := true; ; isFirst = false {
		more, err := c.hasMore()
		if err != nil {
			return err
		}
		if isFirst && (!more || c.reps[c.at] != 0) {
			return c.damaged(errors.New("it lacks rows"))
		}
		if !isFirst && (!more || c.reps[c.at] == 0) {
			return nil
		}
		in := cell{def: c.defs[c.at], rep: c.reps[c.at]}
		c.at++
		if in.def == c.maxDef {
			in.value = c.values[c.atValues]
			c.atValues++
		}
		if err := c.pass(in, use); err != nil {
			return err
		}
	}
}

func (c *cursor) pass(in cell, use func(cell)) error {
	if use == nil || in.rep > c.maxRep {
		return nil
	}
	out, err := c.translate(in)
	if err == nil {
		use(out)
	}
	return err
}

func (c *cursor) finish() error {
	if c.reader == nil {
		return nil
	}
	more, err := c.hasMore()
	if more {
		err = c.damaged(errors.New("it has more rows than its row group"))
	}
	return errors.Join(err, c.reader.Close())
}
