package rows

import (
	"context"
	"encoding/json"
	"io"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/rows/childprocess"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
	"github.com/tarn-catalog/tarn/storage/files"
)

const eraserName = "erase"

func init() { childprocess.Serve(eraserName, workOnErasure) }

// Eraser finds rows in files, and writes files without them. It has one child process, from its first job until
// Close, and is safe for concurrent use.
type Eraser struct {
	child *childprocess.Reader[eraseJob, []byte]
}

// NewEraser does no I/O.
func NewEraser(ctx context.Context, storage *files.Store) *Eraser {
	return &Eraser{childprocess.New[eraseJob, []byte](ctx, eraserName, storage)}
}

// Close ends the child process.
func (e *Eraser) Close() { e.child.Close() }

// eraseJob has the arguments of one of the Eraser's methods.
type eraseJob struct {
	Types      *File
	Search     *searchJob
	Copy       *copyJob
	References *DeleteFile
	Move       *moveJob
	Keys       *keysJob
}

// StoreFile takes a whole new file, which it can read until it returns.
type StoreFile func(content io.ReaderAt, size int64) error

func runErasure[T any](ctx context.Context, e *Eraser, j eraseJob, store StoreFile) (result T, err error) {
	incoming := &incomingFile{store: store}
	defer incoming.close()
	text, err := e.child.Run(ctx, j, incoming.take)
	if err == nil {
		err = json.Unmarshal(text, &result)
	}
	return result, err
}

func workOnErasure(host *childprocess.Host, j eraseJob) (_ []byte, err error) {
	var result any
	switch {
	case j.Types != nil:
		result, err = storedTypesOf(host, *j.Types)
	case j.Search != nil:
		result, err = j.Search.run(host)
	case j.Copy != nil:
		result, err = j.Copy.run(host)
	case j.References != nil:
		result, err = referencesOf(host, *j.References)
	case j.Move != nil:
		result, err = j.Move.run(host)
	case j.Keys != nil:
		err = j.Keys.run(host)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(result)
}

// RowSet is some positions in a file. It can travel to the child process and back.
type RowSet struct{ roaring.Bitmap }

// MarshalText encodes the set in Base64.
func (s *RowSet) MarshalText() ([]byte, error) {
	text, err := s.ToBase64()
	return []byte(text), err
}

// UnmarshalText reads what MarshalText wrote.
func (s *RowSet) UnmarshalText(text []byte) error {
	_, err := s.FromBase64(string(text))
	return err
}

// Found is what a search has learnt of a file.
type Found struct {
	// Matches are the rows that the filter chooses, whether or not deletes hide them.
	Matches *RowSet
	Rows    int64
	// FieldIDs are those of the primitive columns that the file stores.
	FieldIDs []int
	// HasFieldIDs is false if they come from a name mapping, or from the order of the columns.
	HasFieldIDs bool
	// InheritsRowIDs means that a row stores no id, so that its id follows from its position.
	InheritsRowIDs bool
}

// HoldsPositions reports whether the file is one of position deletes.
func (f Found) HoldsPositions() bool { return slices.Contains(f.FieldIDs, positionFields[0].ID) }

// Uncounted is the Rows of a file to search that no manifest lists.
const Uncounted = -1

// Search reads the filter's columns of a file. Their types are those that fields give them.
func (e *Eraser) Search(ctx context.Context, file File, filter *Filter, fields []*datatype.Field) (Found, error) {
	return runErasure[Found](ctx, e, eraseJob{Search: &searchJob{file, filter, fields}}, nil)
}

type searchJob struct {
	File   File
	Filter *Filter
	Fields []*datatype.Field
}

func openDescribed(host *childprocess.Host, file File) (*source, error) {
	if file.Rows > math.MaxUint32 {
		return nil, catalog.Invalidf("it has over %d rows", uint32(math.MaxUint32))
	}
	s, err := openSource(host, file.Path, file.NameMapping)
	if err != nil {
		return nil, err
	}
	s.constants = file.Constants
	s.identifyByPosition(file.Fields)
	return s, nil
}

func (j *searchJob) run(host *childprocess.Host) (found Found, _ error) {
	matches, err := j.Filter.compile(j.Fields)
	if err != nil {
		return found, err
	}
	s, err := openDescribed(host, j.File)
	if err != nil {
		return found, err
	}
	defer s.close()
	ids := j.Filter.FieldIDs()
	var fields []*datatype.Field
	for _, id := range ids {
		field, _ := PathTo(j.Fields, id)
		fields = append(fields, field)
	}
	columns, err := s.project(append(fields, rowIDField))
	if err != nil {
		return found, err
	}
	found = Found{Matches: &RowSet{}, Rows: j.File.Rows, HasFieldIDs: s.hasIDs}
	if found.Rows == Uncounted {
		found.Rows = s.reader.NumRows()
	}
	for _, n := range s.root.primitives() {
		found.FieldIDs = append(found.FieldIDs, n.id)
	}
	cells := make([]cell, len(columns))
	keep := func(i int, c cell) {
		c.bytes = append(cells[i].bytes[:0], c.bytes...)
		cells[i] = c
	}
	cellOf := func(id int) cell { return cells[slices.Index(ids, id)] }
	err = s.scan(columns, found.Rows, func(position int64, cursors []*cursor) error {
		if err := readRow(cursors, keep); err != nil {
			return err
		}
		if matches(cellOf) {
			found.Matches.Add(uint32(position))
		}
		found.InheritsRowIDs = found.InheritsRowIDs || !cells[len(ids)].hasValue
		return nil
	})
	return found, err
}

// primitives returns the nodes below this one that have no children.
func (n *node) primitives() (all []*node) {
	for _, child := range n.children {
		if child.kind == datatype.Primitive {
			all = append(all, child)
		}
		all = append(all, child.primitives()...)
	}
	return all
}
