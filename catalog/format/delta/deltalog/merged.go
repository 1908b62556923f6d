package deltalog

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog/internal/threeway"
)

// Merged is the target of a merge on its way to the result.
type Merged struct {
	*State
	target *State
	// newRows are the files that need row ids of this table's, with their counts of rows.
	newRows   map[*File]int64
	standsFor *StandsFor
}

// MergeDefinitions starts a result that has the target's files and streams, and both sides' changes to all else. An
// error matches ErrNoCommit.
func MergeDefinitions(base, source, target *State) (*Merged, error) {
	if source.Metadata.ID != target.Metadata.ID || base.Metadata.ID != target.Metadata.ID {
		return nil, noCommit("one side has replaced the table")
	}
	result := *target
	result.Files, result.txns = maps.Clone(target.Files), maps.Clone(target.txns)
	var metadataErr, domainErr error
	result.Protocol = mergeProtocols(source.Protocol, target.Protocol)
	result.Metadata, metadataErr = mergeMetadata(base.Metadata, source.Metadata, target.Metadata)
	result.domains, domainErr = mergeDomains(base, source, target)
	if err := cmp.Or(source.Protocol.checkWritable(), metadataErr, domainErr); err != nil {
		return nil, err
	}
	if target.domains[clustering] != nil && result.domains[clustering] == nil {
		return nil, noCommit("a clustered table cannot stop being one")
	}
	return &Merged{State: &result, target: target, newRows: map[*File]int64{}}, target.Protocol.checkWritable()
}

// mergeProtocols returns one that has the features of both.
func mergeProtocols(source, target *Protocol) *Protocol {
	switch {
	case target.covers(source):
		return target
	case source.covers(target):
		return source
	}
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(source.allFeatures(), target.allFeatures()))))
	merged := &Protocol{MinReader: 1, MinWriter: tableFeatureVersion, WriterFeatures: &all}
	forReaders := slices.DeleteFunc(slices.Clone(all), func(name string) bool {
		return !slices.Contains(readerFeatures, name)
	})
	if len(forReaders) > 0 || max(source.MinReader, target.MinReader) > 1 {
		merged.MinReader, merged.ReaderFeatures = maxReaderVersion, &forReaders
	}
	return merged
}

func mergeDomains(base, source, target *State) (map[string]*domain, error) {
	withoutRowIDs := func(s *State) map[string]*domain {
		domains := maps.Clone(s.domains)
		delete(domains, rowTracking)
		return domains
	}
	same := func(a, b *domain) bool { return reflect.DeepEqual(a, b) }
	merged, conflicts := threeway.MapFunc(withoutRowIDs(base), withoutRowIDs(source), withoutRowIDs(target), same)
	if conflicts != nil {
		return nil, noCommit("both sides changed its %s", strings.Join(conflicts, ", "))
	}
	merged = maps.Collect(maps.All(merged))
	if own := target.domains[rowTracking]; own != nil {
		merged[rowTracking] = own
	}
	return merged, nil
}

// UndoStreams takes each stream back to where it was before some commits, unless it has written since.
func (m *Merged) UndoStreams(after, before *State) {
	was, now := before.streams(), m.streams()
	for app, version := range after.streams() {
		if last, isKnown := now[app]; !isKnown || last != version {
			continue
		}
		delete(m.txns, app)
		if earlier, hadWritten := was[app]; hadWritten {
			m.txns[app] = &txn{app, earlier}
		}
	}
}

// Remove takes out one of the target's files.
func (m *Merged) Remove(file *File) { delete(m.Files, file.key()) }

// Restore puts in a file that the table has had before, with the row ids that it had.
func (m *Merged) Restore(file *File) { m.Files[file.key()] = file }

// Add puts in a file that is new to the table, and stores so many rows.
func (m *Merged) Add(file *File, rows int64) {
	copied := *file
	m.Files[copied.key()] = &copied
	m.newRows[&copied] = rows
}

// StandFor notes that the result has the rows of a change from one version of a file to another. Either may be nil.
func (m *Merged) StandFor(before, after *File) {
	m.standsFor = cmp.Or(m.standsFor, &StandsFor{})
	if before != nil {
		m.standsFor.Removed = append(m.standsFor.Removed, before.key())
	}
	if after != nil {
		m.standsFor.Added = append(m.standsFor.Added, after.key())
	}
}

// NewFile returns a data file that has just been written.
func NewFile(name string, partitionValues map[string]*string, rows, size int64, now time.Time) *File {
	file := &File{Path: name, PartitionValues: maps.Collect(maps.All(partitionValues)), Size: size}
	file.raw, _ = json.Marshal(map[string]any{ // strings and numbers cannot fail
		"path": name, "partitionValues": file.PartitionValues, "size": size, "modificationTime": now.UnixMilli(),
		"stats": fmt.Sprintf(`{"numRecords":%d}`, rows),
	})
	return file
}

// HasRowIDs reports whether new files need some.
func (s *State) HasRowIDs() bool { return s.Protocol.supports("rowTracking") }

// StoresRowIDs reports whether a file that an engine has rewritten holds the ids of its rows.
func (s *State) StoresRowIDs() bool { return s.Metadata.isSet("delta.enableRowTracking") }

// IsAppendOnly reports whether the table forbids a commit that removes rows.
func (s *State) IsAppendOnly() bool { return s.Metadata.isSet("delta.appendOnly") }

// Commit returns the one that takes the target to the result, or nil if they do not differ.
func (m *Merged) Commit(note string, isUndo bool, now time.Time) ([]byte, error) {
	if err := m.giveRowIDs(); err != nil {
		return nil, err
	}
	for _, file := range m.Files {
		if m.StoresRowIDs() && file.BaseRowID == nil {
			return nil, noCommit("one side has enabled row tracking, and the other has files without row ids")
		}
	}
	describe := func(info map[string]any) {
		// A later merge goes by the operation.
		switch {
		case isUndo:
			info["operation"] = "RESTORE"
		case len(missingFrom(m.Files, m.target.Files)) == 0:
			info["operation"], info["operationParameters"] = "WRITE", map[string]string{"mode": "Append"}
		default:
			info["operation"] = "MERGE"
		}
		if m.standsFor != nil {
			info["tarnStandsFor"] = m.standsFor
		}
		if len(m.newRows) > 0 {
			delete(info, "tags")
		}
	}
	return commitBetween(m.target, m.State, note, describe, now)
}

// giveRowIDs is needed because both sides have given out the same.
func (m *Merged) giveRowIDs() (err error) {
	if !m.HasRowIDs() || len(m.newRows) == 0 {
		return nil
	}
	highest := int64(-1)
	if own := m.domains[rowTracking]; own != nil {
		highest = own.rowIDs()
	}
	byPath := func(a, b *File) int { return strings.Compare(a.Path, b.Path) }
	for _, file := range slices.SortedFunc(maps.Keys(m.newRows), byPath) {
		file.BaseRowID, file.RowVersion = new(highest+1), new(m.target.Version+1)
		changes := map[string]any{"baseRowId": file.BaseRowID, "defaultRowCommitVersion": file.RowVersion}
		file.raw, err = withFields(file.raw, changes)
		if err != nil {
			return err
		}
		highest += m.newRows[file]
	}
	m.domains[rowTracking] = &domain{Name: rowTracking, Configuration: fmt.Sprintf(`{%q:%d}`, highestRowID, highest)}
	return nil
}

// WithRowIDsOf returns a file with the row ids that a table has given it.
func (f *File) WithRowIDsOf(other *File) *File {
	if other.BaseRowID == nil {
		return f
	}
	copied := *f
	copied.BaseRowID, copied.RowVersion = other.BaseRowID, other.RowVersion
	changes := map[string]any{"baseRowId": other.BaseRowID, "defaultRowCommitVersion": other.RowVersion}
	copied.raw, _ = withFields(f.raw, changes) // it was decoded from that text
	return &copied
}
