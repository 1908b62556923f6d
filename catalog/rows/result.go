package rows

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/iceberg-go/puffin"
	"github.com/apache/iceberg-go/table/dv"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// Output says how a merge writes its files.
type Output struct {
	Deletes DeleteMode
	// Codec is Parquet's, by Iceberg's name for it. Level is zero for the fastest.
	Codec string
	Level int
	// FileBytes is the size at which a file gets no further row group.
	FileBytes int64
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
	// DeletesOf is the index of that file, or nil.
	DeletesOf *int
	// Offset and VectorBytes find a deletion vector in its Puffin file. It has all deleted positions, old and new.
	Offset, VectorBytes int64
}

// write carries out the verdicts.
func (m *merger) write(merged *Merged) error {
	w := &resultWriter{merger: m}
	var tasks []func() error
	for _, file := range slices.Sorted(maps.Keys(m.leaving.files)) {
		if m.leaving.countIn(file) == m.files[file].targetRows || m.Output.Deletes == CopyOnWrite {
			merged.Dropped = append(merged.Dropped, file)
		}
		switch {
		case m.leaving.countIn(file) == m.files[file].targetRows:
		case m.Output.Deletes == CopyOnWrite:
			tasks = append(tasks, w.task(m.Files[file].Partition, []rowSource{w.restOf(file)}))
		case m.Output.Deletes == PositionDeletes:
			tasks = append(tasks, func() error { return w.writePositions(file) })
		default:
			tasks = append(tasks, func() error { return w.writeVector(file) })
		}
	}
	tasks = append(tasks, w.additions(merged)...)
	err := m.inParallel(len(tasks), func(_, task int) error { return tasks[task]() })
	slices.SortFunc(w.written, func(a, b WrittenFile) int { return cmp.Compare(a.Number, b.Number) })
	merged.Written, merged.Partitions = w.written, m.Partitions
	return err
}

type resultWriter struct {
	*merger
	numbers atomic.Int64

	mu      sync.Mutex
	written []WrittenFile
}

// rowSource is some rows to write.
type rowSource struct {
	rows, readBytes int64
	each            func(use func([]byte, lineage) error) error
}

// restOf returns the rows that the target keeps of one of its files.
func (w *resultWriter) restOf(file int) rowSource {
	return rowSource{readBytes: w.Files[file].Bytes, each: func(use func([]byte, lineage) error) error {
		deletes, err := w.deletionsOf(file, InTarget)
		if err != nil {
			return err
		}
		staying := roaring.Flip(w.leaving.files[file], 0, uint64(w.Files[file].Rows))
		isLive := func(in Versions) bool { return in&InTarget != 0 }
		return w.scanFile(file, selection{staying, deletes, isLive}, func(row *storedRow) error {
			return use(row.bytes, row.lineage)
		})
	}}
}

// additions returns the tasks that write the new rows: for each partition, about one for each file that it gets.
func (w *resultWriter) additions(merged *Merged) (tasks []func() error) {
	sources := map[int][]rowSource{}
	for _, index := range slices.Sorted(maps.Keys(w.coming.files)) {
		file, count := w.Files[index], w.coming.countIn(index)
		if count == file.Rows && file.MayAdopt && !w.files[index].isForeign {
			merged.Adopted = append(merged.Adopted, index)
			continue
		}
		sources[file.Partition] = append(sources[file.Partition], rowSource{
			count, file.Bytes, func(use func([]byte, lineage) error) error {
				chosen := selection{positions: w.coming.files[index]}
				return w.scanFile(index, chosen, func(row *storedRow) error { return use(row.bytes, newLineage) })
			},
		})
	}
	for _, s := range w.combined.stretches() {
		each := func(use func([]byte, lineage) error) error { return w.combined.each(s, use) }
		count := w.combined.streamRows[w.combined.streamOf[s]]
		sources[s.partition] = append(sources[s.partition], rowSource{rows: count, each: each})
	}
	rowsPerFile := w.rowsPerFile()
	for _, partition := range slices.Sorted(maps.Keys(sources)) {
		for rest := sources[partition]; len(rest) > 0; {
			end := 0
			for rows := int64(0); end < len(rest) && rows < rowsPerFile; end++ {
				rows += rest[end].rows
			}
			tasks, rest = append(tasks, w.task(partition, rest[:end])), rest[end:]
		}
	}
	return tasks
}

// rowsPerFile goes by how the files that were read are compressed.
func (w *resultWriter) rowsPerFile() int64 {
	var rows, size int64
	for _, file := range w.Files {
		rows, size = rows+file.Rows, size+file.Bytes
	}
	return w.Output.FileBytes/(size/(rows+1)+1) + 1
}

func (w *resultWriter) task(partition int, sources []rowSource) func() error {
	for _, source := range sources {
		w.total += source.readBytes
	}
	return func() error {
		out, err := w.newFileWriter(w.layout, w.HasRowIDs, WrittenFile{Partition: partition})
		for i := 0; i < len(sources) && err == nil; i++ {
			err = cmp.Or(sources[i].each(out.add), w.report(sources[i].readBytes, 0))
		}
		if err != nil {
			return err
		}
		return out.endFile()
	}
}

func (w *resultWriter) nextNumber() int { return int(w.numbers.Add(1)) - 1 }

func (w *resultWriter) finished(file WrittenFile) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.written = append(w.written, file)
}

func (w *resultWriter) writePositions(index int) error {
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
	for positions := w.leaving.files[index].Iterator(); positions.HasNext(); {
		row := l.leaves[1].appendValue(path, value{number: int64(positions.Next())})
		if err := out.add(row, newLineage); err != nil {
			return err
		}
	}
	return out.endFile()
}

func (w *resultWriter) writeVector(index int) error {
	file := w.Files[index]
	earlier, err := w.deletionsOf(index, InTarget)
	if err != nil {
		return err
	}
	vector := dv.NewRoaringPositionBitmap()
	for _, deletes := range earlier {
		vector.Or(deletes.positions)
	}
	for positions := w.leaving.files[index].Iterator(); positions.HasNext(); {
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
