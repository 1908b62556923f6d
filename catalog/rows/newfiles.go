package rows

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/iceberg-go/puffin"
	"github.com/apache/iceberg-go/table/dv"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// Output says how a job writes its files.
type Output struct {
	Deletes DeleteMode
	// Codec is Parquet's, by Iceberg's name for it. Level is zero for the fastest.
	Codec string
	Level int
	// FileBytes is the size at which a file gets no further row group.
	FileBytes int64
	// GroupBytes, unless zero, bounds a row group. BloomFilters has the ids of the columns that get one.
	GroupBytes   int64
	BloomFilters []int
	// BoundWidths has, for each column that gets bounds, to how many characters or bytes they are cut, or WholeBounds.
	BoundWidths map[int]int
}

// DeleteMode says how rows leave a file that keeps others.
type DeleteMode int

// The file is written again without them, or they are listed in a Parquet file, or in a deletion vector.
const (
	CopyOnWrite DeleteMode = iota
	PositionDeletes
	DeletionVectors
)

// WrittenFile is a Parquet file of rows, or the deletes of one of the Comparison's files.
type WrittenFile struct {
	// Number finds it in Staged.
	Number, Partition int
	Rows, Bytes       int64
	Columns           map[int]datatype.Statistics
	GroupOffsets      []int64
	// HoldsInserts means that it has only inserted rows, of a merge that keeps those apart.
	HoldsInserts bool
	// DeletesOf is the index of that file, or nil.
	DeletesOf *int
	// Offset and VectorBytes find a deletion vector in its Puffin file. It has all deleted positions, old and new.
	Offset, VectorBytes int64
}

// filesWriter writes the new files of one job. It is safe for concurrent use.
type filesWriter struct {
	*comparer
	output  *Output
	numbers atomic.Int64

	mu      sync.Mutex
	written []WrittenFile
}

// all returns the files that are finished, by their numbers.
func (w *filesWriter) all() []WrittenFile {
	slices.SortFunc(w.written, func(a, b WrittenFile) int { return cmp.Compare(a.Number, b.Number) })
	return w.written
}

func (w *filesWriter) nextNumber() int { return int(w.numbers.Add(1)) - 1 }

func (w *filesWriter) finished(file WrittenFile) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.written = append(w.written, file)
}

// writeDeletes deletes some rows of a file, in one of the ways that leave it in place.
func (w *filesWriter) writeDeletes(index int, rows *roaring.Bitmap) error {
	if w.output.Deletes == PositionDeletes {
		return w.writePositions(index, rows)
	}
	return w.writeVector(index, rows)
}

func (w *filesWriter) writePositions(index int, rows *roaring.Bitmap) error {
	file := w.Files[index]
	l, err := newLayout(positionFields)
	if err != nil {
		return err
	}
	out, err := w.newFileWriter(l, false, WrittenFile{Partition: file.Partition, DeletesOf: &index})
	if err != nil {
		return err
	}
	path := l.leaves[0].appendValue(nil, value{bytes: []byte(file.Path)})
	for positions := rows.Iterator(); positions.HasNext(); {
		row := l.leaves[1].appendValue(path, value{number: int64(positions.Next())})
		if err := out.add(row, newLineage); err != nil {
			return err
		}
	}
	return out.endFile()
}

func (w *filesWriter) writeVector(index int, rows *roaring.Bitmap) error {
	file := w.Files[index]
	earlier, err := w.deletionsOf(index, InTarget)
	if err != nil {
		return err
	}
	vector := dv.NewRoaringPositionBitmap()
	for _, deletes := range earlier {
		vector.Or(deletes.positions)
	}
	for positions := rows.Iterator(); positions.HasNext(); {
		vector.Set(uint64(positions.Next()))
	}
	content, blob, err := puffinOf(vector, file.Path)
	if err != nil {
		return err
	}
	number := w.nextNumber()
	w.finished(WrittenFile{
		Number: number, Partition: file.Partition, Rows: vector.Cardinality(), Bytes: int64(len(content)),
		DeletesOf: &index, Offset: blob.Offset, VectorBytes: blob.Length,
	})
	return w.send(uint32(number), content)
}

// rowPositionField is the id of the column _pos, which a deletion vector is said to be about.
const rowPositionField = 2147483645

func puffinOf(vector *dv.RoaringPositionBitmap, dataPath string) (_ []byte, blob puffin.BlobMetadata, _ error) {
	data, err := dv.SerializeDV(vector)
	if err != nil {
		return nil, blob, err
	}
	var content bytes.Buffer
	out, err := puffin.NewWriter(&content)
	if err != nil {
		return nil, blob, err
	}
	cardinality := strconv.FormatInt(vector.Cardinality(), 10)
	blob, err = out.AddBlob(puffin.BlobMetadataInput{
		Type: puffin.BlobTypeDeletionVector, SnapshotID: -1, SequenceNumber: -1, Fields: []int32{rowPositionField},
		Properties: map[string]string{"referenced-data-file": dataPath, "cardinality": cardinality},
	}, data)
	err = cmp.Or(err, out.Finish())
	return content.Bytes(), blob, err
}
