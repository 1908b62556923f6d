package rows

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/tarn-catalog/tarn/catalog/rows/childprocess"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// A copy has the file's own Parquet schema, and not a table's. So it reads alike in every version of the table, with
// the columns that some have dropped and without those that some have added.

// copiedBoundWidth is Iceberg's default.
const copiedBoundWidth = 16

var rowIDField = lineageFields[0]

// Copy says how a file is written again.
type Copy struct {
	// Without are the rows to leave out.
	Without *RowSet
	// Splits starts a new file after each of those, so that the rows of a file stay consecutive.
	Splits bool
	// FirstRowID, unless NoRowID, makes each row store the id that it would inherit.
	FirstRowID int64
	// Only, unless empty, has the ids of the columns to keep.
	Only []int
	// Types has the table's type of each column that gets statistics, by its id.
	Types map[int]string
}

// NewFile is a file that the Eraser has written.
type NewFile struct {
	Rows, Bytes int64
	Columns     map[int]datatype.Statistics
	// Referenced is the one data file that position deletes are for. Offset and VectorBytes place a vector.
	Referenced          string
	Offset, VectorBytes int64
}

// Copy gives store each Parquet file, and describes them in that order.
func (e *Eraser) Copy(ctx context.Context, file File, how Copy, store StoreFile) ([]NewFile, error) {
	return runErasure[[]NewFile](ctx, e, eraseJob{Copy: &copyJob{file, how}}, store)
}

type copyJob struct {
	File File
	Copy
}

func (j *copyJob) run(host *childprocess.Host) ([]NewFile, error) {
	s, err := openDescribed(host, j.File)
	if err != nil {
		return nil, err
	}
	defer s.close()
	leaves := j.keptLeaves(s)
	out, rowIDs, err := j.newWriter(s, leaves)
	if err != nil {
		return nil, err
	}
	var columns []column
	for _, leaf := range leaves {
		columns = append(columns, s.asStored(leaf))
	}
	err = s.scan(columns, j.File.Rows, func(position int64, cursors []*cursor) error {
		if j.Without != nil && j.Without.Contains(uint32(position)) {
			return j.leaveOut(out, cursors)
		}
		rowID := cell{value: value{number: j.FirstRowID + position}, def: 1, hasValue: true}
		err := readRow(cursors, func(i int, c cell) {
			if i == rowIDs && !c.hasValue {
				c = rowID
			}
			out.add(i, c)
		})
		if err != nil {
			return err
		}
		if rowIDs == len(cursors) {
			out.add(rowIDs, rowID)
		}
		return out.endRow()
	})
	if err == nil {
		err = out.endFile()
	}
	return out.written, err
}

func (j *copyJob) leaveOut(out *cellWriter, cursors []*cursor) error {
	if err := skipRow(cursors); err != nil || !j.Splits {
		return err
	}
	return out.endFile()
}

// keptLeaves returns the indexes of the Parquet columns to copy, in order.
func (j *copyJob) keptLeaves(s *source) (leaves []int) {
	for leaf := range s.leaves {
		isKept := func(n *node) bool { return n.leaf == leaf && slices.Contains(j.Only, n.id) }
		if len(j.Only) == 0 || slices.ContainsFunc(s.root.primitives(), isKept) {
			leaves = append(leaves, leaf)
		}
	}
	return leaves
}

// newWriter also returns which of its columns is to get row ids, or -1.
func (j *copyJob) newWriter(s *source, leaves []int) (_ *cellWriter, rowIDs int, _ error) {
	nodes, err := prunedFields(s.reader.MetaData().Schema.Root(), leaves, new(0))
	if err != nil {
		return nil, 0, err
	}
	rowIDs = -1
	meters := map[int]*meter{}
	for _, n := range s.root.primitives() {
		at := slices.Index(leaves, n.leaf)
		if n.id == rowIDField.ID && j.FirstRowID != NoRowID {
			rowIDs = at
		}
		if primitive := j.Types[n.id]; at >= 0 && n.rep == 0 && primitive != "" {
			meters[at] = newMeter(n.id, n.stored, primitive, copiedBoundWidth)
		}
	}
	if rowIDs < 0 && j.FirstRowID != NoRowID {
		rowIDs = len(leaves)
		nodes = append(nodes, schema.NewInt64Node(rowIDField.Name, parquet.Repetitions.Optional, int32(rowIDField.ID)))
	}
	out, err := newCellWriter(s.host, nodes, meters, s.codec())
	return out, rowIDs, err
}

// prunedFields returns the fields of a group with only some of the file's columns. next counts those that it passes.
func prunedFields(group *schema.GroupNode, leaves []int, next *int) (kept schema.FieldList, _ error) {
	for i := range group.NumFields() {
		inner, isGroup := group.Field(i).(*schema.GroupNode)
		if !isGroup {
			if slices.Contains(leaves, *next) {
				kept = append(kept, group.Field(i))
			}
			*next++
			continue
		}
		first := *next
		children, err := prunedFields(inner, leaves, next)
		if err != nil {
			return nil, err
		}
		if len(children) == 0 {
			continue
		}
		isWhole := slices.Index(leaves, *next-1)-slices.Index(leaves, first) == *next-1-first
		if !isWhole || !slices.Contains(leaves, first) { // only a struct is kept in part
			inner, err = schema.NewGroupNode(inner.Name(), inner.RepetitionType(), children, inner.FieldID())
			if err != nil {
				return nil, err
			}
		}
		kept = append(kept, inner)
	}
	return kept, nil
}

// asStored reads a column with its own levels and values.
func (s *source) asStored(leaf int) column {
	stored := s.reader.MetaData().Schema.Column(leaf)
	c := column{path: stored.Path(), leaf: leaf, maxRep: never, convert: unchanged}
	for level := range stored.MaxDefinitionLevel() {
		c.steps = append(c.steps, level+1)
	}
	return c
}

// codec returns the file's own if Tarn writes that, since its readers may know no other.
func (s *source) codec() compress.Compression {
	if groups := s.reader.MetaData().RowGroups; len(groups) > 0 && len(groups[0].Columns) > 0 {
		own := compress.Compression(groups[0].Columns[0].MetaData.Codec)
		if own == compress.Codecs.Snappy || own == compress.Codecs.Gzip {
			return own
		}
	}
	return compress.Codecs.Zstd
}
