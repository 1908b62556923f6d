// Package rows reads and writes the rows of Parquet data files, for any format of tables. A format describes a file,
// and this package shows its rows, holds them to conditions, rewrites them, or tells whether a Hive reader would get
// the same. Columns are found, converted and defaulted as by Iceberg's Java reader.
//
// Files are read in a child process, column by column, through Arrow's Parquet package. An Avro file is first copied
// to Parquet. The package may import catalog and storage, and no format.
package rows

import (
	"context"
	"encoding/json"
	"math"
	"slices"
	"sync/atomic"

	"github.com/tarn-catalog/tarn/catalog/rows/childprocess"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
	"github.com/tarn-catalog/tarn/storage/files"
)

// File is a data file, with all that decides its rows.
type File struct {
	Path string
	// Rows is how many the table's metadata says that it has, before deletes.
	Rows   int64
	Fields []*datatype.Field
	// NameMapping gives field ids to a file that has none. It is a JSON array of datatype.MappedField, or empty.
	NameMapping string
	// Constants overrule what the file holds, as partition values do. They are by the id of their column.
	Constants map[int]Constant
	Deletes   []DeleteFile
	// Judged are the rows that are held to rules. The others break none.
	Judged Positions
	// Chosen are the rows that a rewrite may take.
	Chosen Positions
}

// Constant is one value for all rows. Dates, times and decimals are the integers that store them, and bytes are in
// hexadecimal.
type Constant struct {
	Text   string
	IsNull bool
}

// DeleteFile is a deletion vector, or a Parquet or Avro file of positions or of keys.
type DeleteFile struct {
	Path                string
	Rows, Offset, Bytes int64
	IsVector            bool
	// MayBePadded means that bytes may follow a vector's bitmap, as in those that Trino writes for Delta.
	MayBePadded bool
	// Inline is a vector that is in no file, without its length and its checksum.
	Inline []byte
	// Keys has a top-level field for each column that equality deletes compare, with nothing else in it.
	Keys []*datatype.Field
	// In is for a VersionedFile.
	In Versions
}

const childName = "rows"

func init() { childprocess.Serve(childName, work) }

// Reader has one child process, from its first job until Close. It is safe for concurrent use.
type Reader struct {
	child *childprocess.Reader[job, []byte]
	id    uint64
}

var lastReaderID atomic.Uint64

// NewReader does no I/O.
func NewReader(ctx context.Context, storage *files.Store) *Reader {
	return &Reader{childprocess.New[job, []byte](ctx, childName, storage), lastReaderID.Add(1)}
}

// Close ends the child process.
func (r *Reader) Close() { r.child.Close() }

// LacksIDs reports whether a file has no field ids.
func (r *Reader) LacksIDs(ctx context.Context, file File) (bool, error) {
	return run[bool](ctx, r, job{File: file, Task: lacksIDsTask}, nil)
}

// job is all that the child knows. Beside the file and the task, it has the arguments of the Reader's methods.
type job struct {
	File
	Task                           task
	HivePartitions                 []int
	Rules                          []Rule
	FirstBroken, MaxRows, MaxBytes int
	// Reader tells the jobs of one Reader from another's.
	Reader uint64

	// A job with a Comparison has no File.
	Comparison *Comparison
	Diff       DiffOptions
	Merge      MergeOptions
	Touched    []byte
	Compaction Compaction
}

type task int

const (
	misreadTask task = iota
	rewriteTask
	examineTask
	headTask
	lacksIDsTask
	diffTask
	mergeTask
	meetsTask
	suggestTask
	duplicatesTask
	broughtTask
	compactTask
	deletedFromTask
	storedRowsTask
)

// run gets its result as JSON, since gob cannot tell a null from a zero.
func run[T any](ctx context.Context, r *Reader, j job, emit func([]byte) error) (result T, err error) {
	j.Reader = r.id
	text, err := r.child.Run(ctx, j, emit)
	if err == nil {
		err = json.Unmarshal(text, &result)
	}
	return result, err
}

// rowsNeeded returns how many of the file's rows the job reads at most.
func (j job) rowsNeeded() int64 {
	if j.Task == lacksIDsTask {
		return 0
	}
	hasKeys := func(file DeleteFile) bool { return file.Keys != nil }
	if j.Task != headTask || slices.ContainsFunc(j.Deletes, hasKeys) {
		return math.MaxInt64
	}
	needed := int64(j.MaxRows) + 1 // the scan stops at the first row too many
	for _, file := range j.Deletes {
		needed += file.Rows
	}
	return needed
}

// work does a job, in the child process.
func work(host *childprocess.Host, j job) ([]byte, error) {
	if j.Comparison != nil {
		return workOnComparison(host, j)
	}
	data, err := openFirstRows(host, j.Path, j.NameMapping, j.rowsNeeded())
	if err != nil {
		return nil, err
	}
	data.constants = j.Constants
	data.identifyByPosition(j.Fields)
	var result any
	switch j.Task {
	case misreadTask:
		result, err = data.misread(j)
	case rewriteTask:
		result, err = data.rewrite(j)
	case examineTask:
		result, err = data.examine(j)
	case headTask:
		result, err = data.head(j)
	case lacksIDsTask:
		result = !data.hasIDs
	case storedRowsTask:
		result = data.reader.NumRows()
	case deletedFromTask:
		result, err = data.deletedFrom(j.Rows)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(result)
}

func workOnComparison(host *childprocess.Host, j job) ([]byte, error) {
	c, err := newComparer(host, j.Comparison)
	if err != nil {
		return nil, err
	}
	defer c.close()
	var result any
	switch j.Task {
	case diffTask:
		result, err = c.diff(j.Diff)
	case mergeTask:
		result, err = c.merge(j.Merge)
	case meetsTask:
		result, err = c.meets(j.Touched)
	case suggestTask:
		result, err = c.suggestFromSample()
	case duplicatesTask:
		result, err = c.duplicates()
	case broughtTask:
		result, err = c.brought()
	case compactTask:
		result, err = c.compact(j.Compaction)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(result)
}
