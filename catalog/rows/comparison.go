package rows

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/tarn-catalog/tarn/catalog/rows/childprocess"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// Versions is a set of a Comparison's versions, with a bit for each.
type Versions uint64

// The first versions of a Comparison. Any others help to make up its base.
const (
	InTarget Versions = 1 << iota
	InSource
	InBase
)

// MaxVersions is how many fit into Versions.
const MaxVersions = 64

// The two sides, as indexes.
const (
	Source = iota
	Target
)

// NoRowID stands for a row id that is not assigned.
const NoRowID = -1

// Comparison is the files in which some versions of a table differ.
type Comparison struct {
	// Fields are the columns that rows are compared by, shown with and written with.
	Fields []*datatype.Field
	// Weights say, for each version and side, how much a row there counts towards that side's change. The source's
	// change is the source less the base, so those have 1 and -1.
	Weights    [][2]int
	Schemas    []Schema
	Partitions []Partition
	Files      []VersionedFile
	// Key has the ids of the fields that identify a row, if any do.
	Key []int
	// ReadsOnlyKey takes each row for its key alone, whose fields must be primitives with the same ids in all versions.
	ReadsOnlyKey bool
	// HasRowIDs means that rows have ids. Those below SharedRowIDs mean the same rows in every version.
	HasRowIDs    bool
	SharedRowIDs int64
	// Seed is for hashes, so that nobody can choose two rows that pass for one.
	Seed uint64
}

// Schema is how the files of one version hold a Comparison's fields.
type Schema struct {
	// Fields are the Comparison's, under that version's ids.
	Fields      []*datatype.Field
	NameMapping string
	// IsByName means that a file's columns are found by the names of Fields, and not by ids.
	IsByName bool
	// ForeignIDs are those that mean another column in the Comparison.
	ForeignIDs []int
}

// Partition is one that files lie in.
type Partition struct {
	Spec   int
	Values []PartitionValue
	// Name is for people. IsWhole means that the Comparison has all the files that the base has there, and IsReplaced
	// that a side has said that it replaces them.
	Name       string
	IsWhole    bool
	IsReplaced [2]bool
}

// PartitionValue is what one partition field makes of a column.
type PartitionValue struct {
	// Field is equal for fields that give equal values.
	Field    string
	SourceID int
	Constant
}

// VersionedFile is a data file that some versions have.
type VersionedFile struct {
	Path        string
	Rows, Bytes int64
	Constants   map[int]Constant
	// In are the versions that have it, and each of Deletes says in which of them it applies.
	In      Versions
	Deletes []DeleteFile
	// Schema and Partition are indexes into the Comparison's.
	Schema, Partition int
	// FirstRowID and Sequence are what rows inherit that store no lineage of their own.
	FirstRowID, Sequence int64
	// MayAdopt means that a merge may list the file as it is, if all of its rows are to be added.
	MayAdopt bool
	// HoldsNoInserts means that none of its rows counts as inserted, whatever its key.
	HoldsNoInserts bool
}

// workerCount is one more than the processors, as each worker waits for its reads, and four at most for their memory.
func workerCount() int { return min(runtime.GOMAXPROCS(0)+1, 4) }

// comparer works on a Comparison, in the child process.
type comparer struct {
	*Comparison
	host    *childprocess.Host
	layout  *layout
	workers int
	// keyLeaves hold the key, and orderLeaves are those and then all others.
	keyLeaves, orderLeaves []int
	deleteFiles            *deleteCache
	files                  []fileState
	spools                 []*spool
	// scannedRows and scannedBytes are of the records that have been hashed.
	scannedRows, scannedBytes atomic.Int64

	// sending is held while a piece goes to the parent.
	sending     sync.Mutex
	done, total int64
	reportedAt  time.Time
}

// fileState is what has been learnt of a file.
type fileState struct {
	// baseRows and targetRows are how many are live there.
	baseRows, targetRows int64
	// isForeign means that it stores row ids or field ids that the target may use otherwise.
	isForeign bool
}

func newComparer(host *childprocess.Host, comparison *Comparison) (_ *comparer, err error) {
	c := &comparer{
		Comparison: comparison, host: host, workers: workerCount(),
		deleteFiles: newDeleteCache(), files: make([]fileState, len(comparison.Files)), reportedAt: time.Now(),
	}
	c.layout, err = newLayout(c.fieldsToRead(c.Fields))
	if err != nil {
		return nil, err
	}
	c.keyLeaves = c.layout.leavesOf(c.Key)
	c.orderLeaves = slices.Clone(c.keyLeaves)
	for i := range c.layout.leaves {
		c.orderLeaves = append(c.orderLeaves, i)
	}
	return c, nil
}

func (c *comparer) newSpool() *spool {
	c.spools = append(c.spools, newSpool(c.workers))
	return c.spools[len(c.spools)-1]
}

func (c *comparer) close() {
	for _, s := range c.spools {
		s.close()
	}
	if c.total > largeJobBytes {
		debug.FreeOSMemory() // the parent needs it next, to store the files
	}
}

// inParallel does count tasks. Each is told the lane of its worker.
func (c *comparer) inParallel(count int, do func(lane, task int) error) error {
	var next atomic.Int64
	var group errgroup.Group
	for lane := range min(c.workers, count) {
		group.Go(func() (err error) {
			defer func() {
				if cause := recover(); cause != nil { // it need not end the child's other jobs
					err = fmt.Errorf("the reader crashed, probably on a damaged file (%v)", cause)
				}
				next.Store(int64(count))
			}()
			for task := int(next.Add(1)) - 1; task < count && err == nil; task = int(next.Add(1)) - 1 {
				err = cmp.Or(do(lane, task), c.report(0, 0))
			}
			return err
		})
	}
	return group.Wait()
}

// weigher remembers the weights of the last versions that it was asked about.
type weigher struct {
	*Comparison
	last    Versions
	weights [2]int
}

// of returns how much a row that is live in some versions counts towards each side's change.
func (w *weigher) of(in Versions) [2]int {
	if in != w.last {
		w.last, w.weights = in, [2]int{}
		for i, weights := range w.Weights {
			if in&(1<<i) != 0 {
				w.weights[Source] += weights[Source]
				w.weights[Target] += weights[Target]
			}
		}
	}
	return w.weights
}

// rowSet is some rows of a Comparison's files. It is safe for concurrent use.
type rowSet struct {
	mu    sync.Mutex
	files map[int]*roaring.Bitmap
	count int64
}

// place is where a row is stored.
type place struct{ file, position uint32 }

// add reports whether the row is new to the set.
func (s *rowSet) add(at place) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.files == nil {
		s.files = map[int]*roaring.Bitmap{}
	}
	if s.files[int(at.file)] == nil {
		s.files[int(at.file)] = roaring.New()
	}
	isNew := s.files[int(at.file)].CheckedAdd(at.position)
	if isNew {
		s.count++
	}
	return isNew
}

func (s *rowSet) countIn(file int) int64 {
	if s.files[file] == nil {
		return 0
	}
	return int64(s.files[file].GetCardinality())
}
