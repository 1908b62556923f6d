package manifest

import (
	"errors"
	"fmt"
	"strings"
)

// Content is what a file holds.
type Content int64

// The spec's kinds of file. A deletion vector is PositionDeletes.
const (
	Data Content = iota
	PositionDeletes
	EqualityDeletes
)

// Format is a file's format, in upper case. The spec lets a writer use either.
type Format string

// The spec's formats of data files.
const (
	Parquet Format = "PARQUET"
	ORC     Format = "ORC"
	Avro    Format = "AVRO"
)

// Puffin is the format of deletion vectors.
const Puffin Format = "PUFFIN"

// IsReadable reports whether Tarn reads the rows of files in this format.
func (f Format) IsReadable() bool { return f == Parquet || f == Avro }

// Status is an entry's part in the snapshot that wrote its manifest.
type Status int32

// The spec's statuses.
const (
	Existing Status = iota
	Added
	Deleted
)

// NoRowID stands for a first row id that is not assigned.
const NoRowID = -1

// FileID identifies a file. Deletion vectors share a path, and differ by offset.
type FileID struct {
	Path   string
	Offset int64
}

// Entry is a live file, with everything that it inherits filled in. Entries are shared: copy one to
// change it.
type Entry struct {
	FileID
	Manifest  *Manifest
	Content   Content
	Format    Format
	Partition Partition
	// Rows counts rows in a data file, and deletes in a delete file.
	Rows, Bytes                        int64
	SnapshotID, Sequence, FileSequence int64
	FirstRowID                         int64
	// Referenced is the one data file that position deletes are for, if it is known.
	Referenced string
	IsVector   bool
	// IsEncrypted means that the file can be read only with a key.
	IsEncrypted bool
	// EqualityIDs are the columns that equality deletes compare.
	EqualityIDs []int

	position          int
	lowPath, highPath string
}

// MayReference reports whether a file of position deletes can name a data file.
func (e *Entry) MayReference(data *Entry) bool {
	if e.Referenced != "" {
		return e.Referenced == data.Path
	}
	return e.Partition == data.Partition && e.lowPath <= data.Path && (e.highPath == "" || data.Path <= e.highPath)
}

const deletedPathField = 2147483546

// entryFields are those of data_file that decodeEntries needs.
func (m *Manifest) entryFields() []string {
	fields := []string{
		"content", "file_path", "file_format", "partition", "record_count", "file_size_in_bytes", "first_row_id",
		"key_metadata",
	}
	if m.HoldsDeletes() {
		fields = append(fields, "lower_bounds", "upper_bounds", "referenced_data_file", "content_offset",
			"content_size_in_bytes", "equality_ids")
	}
	return fields
}

func decodeEntries(m *Manifest, in source) (entries []*Entry, err error) {
	fields := in.layout.partitionFields()
	nextRowID := m.Key().firstRowID
	err = in.each(func(position int, raw, file record) error {
		if Status(integer(raw["status"], 0)) == Deleted {
			return nil
		}
		e := &Entry{
			Manifest: m, position: position, Content: Content(integer(file["content"], 0)),
			Rows:  integer(file["record_count"], 0),
			Bytes: integer(file["content_size_in_bytes"], integer(file["file_size_in_bytes"], 0)),

			SnapshotID: integer(raw["snapshot_id"], m.SnapshotID),
			Sequence:   integer(raw["sequence_number"], m.Sequence),
			FirstRowID: integer(file["first_row_id"], NoRowID),
		}
		e.FileSequence = integer(raw["file_sequence_number"], e.Sequence)
		if Status(integer(raw["status"], 0)) == Added {
			e.FileSequence = integer(raw["file_sequence_number"], m.Sequence)
		}
		e.Path, _ = file["file_path"].(string)
		if e.Path == "" || (e.Content != Data) != m.HoldsDeletes() {
			return fmt.Errorf("entry %d has no path, or the wrong kind of content", position)
		}
		if raw["status"] == nil || file["record_count"] == nil {
			return fmt.Errorf("entry %d has no status, or no count of its rows", position)
		}
		format, _ := file["file_format"].(string)
		key, _ := file["key_metadata"].([]byte)
		e.Format, e.IsEncrypted = Format(strings.ToUpper(format)), len(key) > 0
		tuple, _ := file["partition"].(record)
		e.Partition = partitionOf(m.SpecID, fields, tuple)
		if e.Content == Data && e.FirstRowID == NoRowID && nextRowID != NoRowID {
			e.FirstRowID, nextRowID = nextRowID, nextRowID+e.Rows
		}
		if e.Content == PositionDeletes {
			e.readReferences(file)
		}
		ids, _ := file["equality_ids"].([]any)
		for _, id := range ids {
			e.EqualityIDs = append(e.EqualityIDs, int(integer(id, 0)))
		}
		entries = append(entries, e)
		return nil
	})
	if m.AddedFiles >= 0 && m.ExistingFiles >= 0 && err == nil && len(entries) != int(m.AddedFiles+m.ExistingFiles) {
		err = errors.New("it does not have as many live files as its manifest list says")
	}
	return entries, err
}

func (e *Entry) readReferences(file record) {
	e.Offset, e.IsVector = integer(file["content_offset"], 0), file["content_offset"] != nil
	e.Referenced, _ = file["referenced_data_file"].(string)
	e.lowPath, e.highPath = pathBound(file["lower_bounds"]), pathBound(file["upper_bounds"])
	if e.Referenced == "" && e.lowPath == e.highPath {
		e.Referenced = e.lowPath
	}
}

func pathBound(bounds any) string {
	bound, _ := valueFor(bounds, deletedPathField).([]byte)
	return string(bound)
}

// IsData tells a data file from a delete file.
func (e *Entry) IsData() bool { return e.Content == Data }

// IsDelete is the opposite of IsData.
func (e *Entry) IsDelete() bool { return e.Content != Data }

// SetOf has some entries as its keys.
func SetOf(entries []*Entry) map[*Entry]bool {
	set := make(map[*Entry]bool, len(entries))
	for _, entry := range entries {
		set[entry] = true
	}
	return set
}

// IDsOf has the files of some entries as its keys.
func IDsOf(entries []*Entry) map[FileID]bool {
	ids := make(map[FileID]bool, len(entries))
	for _, entry := range entries {
		ids[entry.FileID] = true
	}
	return ids
}

// ByPartition groups entries, in the order in which their partitions first appear.
func ByPartition(entries []*Entry) [][]*Entry {
	return groupBy(entries, func(entry *Entry) Partition { return entry.Partition })
}

// ListOf returns the manifests that list some entries, in order.
func ListOf(entries []*Entry) (list List) {
	for _, own := range groupBy(entries, func(entry *Entry) Key { return entry.Manifest.Key() }) {
		list = append(list, own[0].Manifest)
	}
	return list
}
