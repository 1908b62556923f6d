package rows

import (
	"context"
	"maps"
	"math"
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/iceberg-go/puffin"
	"github.com/apache/iceberg-go/table/dv"

	"github.com/tarn-catalog/tarn/catalog/rows/childprocess"
)

// Move says where the rows of a data file are after an erasure.
type Move struct {
	Erased *RowSet
	// Pieces are the files that have the other rows, in order. There may be none.
	Pieces []Piece
}

// Piece is a new data file. First is the position that its first row had in the old one.
type Piece struct {
	Path  string
	First int64
}

// References returns the data files that a file of position deletes names, or that any vector of a Puffin file does.
func (e *Eraser) References(ctx context.Context, file DeleteFile) ([]string, error) {
	return runErasure[[]string](ctx, e, eraseJob{References: &file}, nil)
}

// MoveDeletes writes position deletes again for data files that have moved, by their old paths. It gives store one
// Parquet file or, for the vector of the data file referenced, a Puffin file for each piece. If no delete is left, it
// writes nothing.
func (e *Eraser) MoveDeletes(
	ctx context.Context, file DeleteFile, referenced string, moves map[string]Move, store StoreFile,
) ([]NewFile, error) {
	return runErasure[[]NewFile](ctx, e, eraseJob{Move: &moveJob{file, referenced, moves}}, store)
}

func referencesOf(host *childprocess.Host, file DeleteFile) (paths []string, _ error) {
	if !file.IsVector {
		content, err := readDeleteFile(host, file, nil, "")
		if err != nil {
			return nil, err
		}
		return slices.Collect(maps.Keys(content.positions)), nil
	}
	remote, err := host.Open(file.Path)
	if err != nil {
		return nil, err
	}
	reader, err := puffin.NewReader(remote)
	if err != nil {
		return nil, err
	}
	for _, blob := range reader.Blobs() {
		if path := blob.Properties["referenced-data-file"]; path != "" {
			paths = append(paths, path)
		}
	}
	return paths, nil
}

type moveJob struct {
	File       DeleteFile
	Referenced string
	Moves      map[string]Move
}

type positionsByPath = map[string]*dv.RoaringPositionBitmap

func (j *moveJob) run(host *childprocess.Host) ([]NewFile, error) {
	old, err := j.read(host)
	if err != nil {
		return nil, err
	}
	moved := positionsByPath{}
	for path, positions := range old {
		if move, hasMoved := j.Moves[path]; hasMoved {
			move.apply(positions, moved)
		} else {
			moved[path] = positions
		}
	}
	if j.File.IsVector {
		return writeVectors(host, moved)
	}
	return writePositions(host, moved)
}

func (j *moveJob) read(host *childprocess.Host) (positionsByPath, error) {
	if j.File.IsVector {
		d := &deletions{positions: dv.NewRoaringPositionBitmap()}
		return positionsByPath{j.Referenced: d.positions}, d.addVector(host, j.File)
	}
	content, err := readDeleteFile(host, j.File, nil, "")
	if err != nil {
		return nil, err
	}
	return content.positions, nil
}

// apply adds the new places of some rows to moved.
func (m Move) apply(positions *dv.RoaringPositionBitmap, moved positionsByPath) {
	if len(m.Pieces) == 0 {
		return
	}
	keptBefore := func(position uint64) uint64 { return position - m.Erased.Rank(uint32(position)) }
	for position := range positions.Positions() {
		if position > math.MaxUint32 || m.Erased.Contains(uint32(position)) {
			continue
		}
		next := sort.Search(len(m.Pieces), func(i int) bool { return uint64(m.Pieces[i].First) > position })
		piece := m.Pieces[next-1]
		if moved[piece.Path] == nil {
			moved[piece.Path] = dv.NewRoaringPositionBitmap()
		}
		moved[piece.Path].Set(keptBefore(position) - keptBefore(uint64(piece.First)))
	}
}

func writeVectors(host *childprocess.Host, vectors positionsByPath) (written []NewFile, _ error) {
	out := outgoingFile{host}
	for _, path := range slices.Sorted(maps.Keys(vectors)) {
		content, blob, err := puffinOf(vectors[path], path)
		if err == nil {
			_, err = out.Write(content)
		}
		if err == nil {
			err = out.end()
		}
		if err != nil {
			return nil, err
		}
		written = append(written, NewFile{
			Rows: vectors[path].Cardinality(), Bytes: int64(len(content)),
			Referenced: path, Offset: blob.Offset, VectorBytes: blob.Length,
		})
	}
	return written, nil
}

// writePositions writes them in the order that the spec demands.
func writePositions(host *childprocess.Host, deletes positionsByPath) ([]NewFile, error) {
	nodes, err := dataNodes(positionFields)
	if err != nil {
		return nil, err
	}
	meters := map[int]*meter{}
	for i, field := range positionFields {
		meters[i] = newMeter(field.ID, layoutOf(field.Type.Primitive), field.Type.Primitive, WholeBounds)
	}
	out, err := newCellWriter(host, nodes, meters, compress.Codecs.Zstd)
	if err != nil {
		return nil, err
	}
	for _, path := range slices.Sorted(maps.Keys(deletes)) {
		if len(deletes) == 1 {
			out.current.Referenced = path
		}
		pathCell := cell{value: value{bytes: []byte(path)}, hasValue: true}
		for position := range deletes[path].Positions() {
			out.add(0, pathCell)
			out.add(1, cell{value: value{number: int64(position)}, hasValue: true})
			if err := out.endRow(); err != nil {
				return nil, err
			}
		}
	}
	err = out.endFile()
	return out.written, err
}
