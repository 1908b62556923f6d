package erase

import (
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows"
)

// listedFile is what all versions together say of a data file or a delete file.
type listedFile struct {
	path string
	// entry is the first that lists the file as live, in table. It is nil if the file is only named as removed, or
	// by position deletes.
	entry *manifest.Entry
	table *metadata.Table
	// vectors has an entry for each live vector of a Puffin file, by its offset.
	vectors map[int64]*manifest.Entry
	// partitions and firstRowIDs can differ between branches.
	partitions  []manifest.Partition
	firstRowIDs []int64
	// isGlobal marks equality deletes that apply in every partition.
	isGlobal bool
	searches []searchKey

	// erased has the rows, or the equality deletes, that go. It is nil before the first search.
	erased *rows.RowSet
	// The filter chooses the matchingKeys of equality deletes in every version. hasUndecidedKeys means that it reads
	// other columns too, and doubtfulKeys are those that it may then choose.
	matchingKeys     *rows.RowSet
	hasUndecidedKeys bool
	doubtfulKeys     rows.RowSet
	// These are as rows.Found has them.
	hasFieldIDs, inheritsRowIDs bool
	// holdsRows marks equality deletes that may hold a matching row in columns which they do not compare.
	holdsRows bool
	// references are the data files that position deletes name.
	references []*listedFile
}

type searchKey struct {
	filter    string
	partition manifest.Partition
}

func (f *listedFile) isLive() bool { return f.entry != nil }

func (f *listedFile) hasErased() bool { return f.erased != nil && !f.erased.IsEmpty() }

func (f *listedFile) losesRows() bool {
	return f.isLive() && f.entry.Content == manifest.Data && f.hasErased()
}

func (f *listedFile) losesAll() bool {
	return f.hasErased() && int64(f.erased.GetCardinality()) == f.entry.Rows
}

// fileAt needs the lock.
func (e *Eraser) fileAt(path string) *listedFile {
	if e.files[path] == nil {
		e.files[path] = &listedFile{path: path}
	}
	return e.files[path]
}

// reconsider throws the rewritten files away if they rest on what was known of a file so far. It needs the lock.
func (e *Eraser) reconsider(file *listedFile) {
	if e.output != nil && e.output.isSettled[file] {
		e.output = nil
	}
}

func (e *Eraser) noteFiles(m *listedManifest, live []*manifest.Entry, removed []manifest.FileID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	m.isRead = true
	for _, id := range removed {
		m.removed = append(m.removed, e.fileAt(id.Path))
	}
	for _, entry := range live {
		file := e.fileAt(entry.Path)
		m.live = append(m.live, file)
		if !file.isLive() {
			e.reconsider(file)
			file.entry, file.table = entry, m.table
		}
		if entry.IsVector && file.vectors == nil {
			file.vectors = map[int64]*manifest.Entry{}
		}
		if entry.IsVector && file.vectors[entry.Offset] == nil {
			e.reconsider(file)
			file.vectors[entry.Offset] = entry
			file.references = append(file.references, e.fileAt(entry.Referenced))
		}
		if !slices.Contains(file.partitions, entry.Partition) {
			file.partitions = append(file.partitions, entry.Partition)
		}
		if !slices.Contains(file.firstRowIDs, entry.FirstRowID) {
			file.firstRowIDs = append(file.firstRowIDs, entry.FirstRowID)
			if file.losesRows() {
				e.reconsider(file)
			}
		}
		spec := m.table.Spec(int(entry.Partition.SpecID))
		file.isGlobal = file.isGlobal || spec == nil || spec.IsUnpartitioned()
	}
}

// isUnsearched is true once for each way to read a file.
func (e *Eraser) isUnsearched(entry *manifest.Entry, filter *boundFilter) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	file, key := e.files[entry.Path], searchKey{filter.key, entry.Partition}
	if entry.Content == manifest.PositionDeletes {
		key = searchKey{}
	}
	if slices.Contains(file.searches, key) {
		return false
	}
	file.searches = append(file.searches, key)
	return true
}

// partitionSet holds partitions.
type partitionSet = map[manifest.Partition]bool

// partitionsWithSurvivors returns those in which some version keeps a row.
func (e *Eraser) partitionsWithSurvivors() partitionSet {
	survivors := partitionSet{}
	for _, file := range e.files {
		if file.isLive() && file.entry.Content == manifest.Data && !file.losesAll() {
			for _, partition := range file.partitions {
				survivors[partition] = true
			}
		}
	}
	return survivors
}

// isStranded reports whether deletes have no row left to apply to. Their partition may be all that tells of a value.
func (f *listedFile) isStranded(survivors partitionSet) bool {
	hasSurvivors := func(partition manifest.Partition) bool { return survivors[partition] }
	return !f.isGlobal && len(f.references) == 0 && !slices.ContainsFunc(f.partitions, hasSurvivors)
}

// isReplaced reports whether a file leaves all manifests. One that no version has live cannot be searched, so its
// path and its bounds go to be safe.
func (e *Eraser) isReplaced(file *listedFile, survivors partitionSet) bool {
	if !file.isLive() || file.entry.Content == manifest.Data {
		return !file.isLive() || file.losesRows()
	}
	hasMoved := func(data *listedFile) bool { return !data.isLive() || data.losesRows() }
	return file.isStranded(survivors) || file.hasErased() || file.holdsRows ||
		slices.ContainsFunc(file.references, hasMoved)
}

func (e *Eraser) hasWork(survivors partitionSet) bool {
	for _, m := range e.manifests {
		if m.hasLooseBounds {
			return true
		}
	}
	for _, file := range e.files {
		if e.isReplaced(file, survivors) {
			return true
		}
	}
	return false
}
