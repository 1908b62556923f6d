package manifest

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// Substitute is a file that takes the place of another, or of a part of it, in every manifest. It has that one's
// content, partition, status and sequence numbers.
type Substitute struct {
	NewFile
	// First is the position that its first row had in the other, from which its row ids follow.
	First int64
}

// Substituted is a manifest that was written again with other files.
type Substituted struct {
	// row has what differs from the old row in a list.
	row Manifest
	// Growth is what its entries have gained, by their status. It is mostly negative.
	Growth [Deleted + 1]Totals
}

// RowFor returns the row that takes the place of one for the old manifest, or nil if no entry is left.
func (s *Substituted) RowFor(old *Manifest) *Manifest {
	row := s.row
	if row.IsEmpty() && row.DeletedFiles == 0 {
		return nil
	}
	row.SpecID, row.SnapshotID, row.MinSequence = old.SpecID, old.SnapshotID, old.MinSequence
	return &row
}

func fileIDOf(file record) FileID {
	path, _ := file["file_path"].(string)
	return FileID{path, integer(file["content_offset"], 0)}
}

// HasLooseBounds reports whether a row's bounds may tell of partitions that its manifest does not have. A writer that
// leaves files out of a manifest can keep its bounds.
func (w *Workspace) HasLooseBounds(ctx context.Context, m *Manifest) (isLoose bool, err error) {
	if m.Partitions == nil || len(*m.Partitions) == 0 {
		return false, nil
	}
	err = w.open(ctx, m.Path, only("partition"), func(in source) error {
		var tuples []record
		err := in.each(func(_ int, _, file record) error {
			tuple, _ := file["partition"].(record)
			tuples = append(tuples, tuple)
			return nil
		})
		exact := exactBounds(m.Partitions, in.fieldsInSpecOrder(), tuples)
		isLoose = exact == nil || !slices.EqualFunc(*exact, *m.Partitions, func(a, b iceberg.FieldSummary) bool {
			return reflect.DeepEqual(a.LowerBound, b.LowerBound) && reflect.DeepEqual(a.UpperBound, b.UpperBound)
		})
		return err
	})
	return isLoose, err
}

// Removed returns the files of a manifest that are not live: those that its snapshot has deleted.
func (w *Workspace) Removed(ctx context.Context, m *Manifest) (removed []FileID, err error) {
	if m.DeletedFiles == 0 {
		return nil, nil
	}
	err = w.open(ctx, m.Path, only("file_path", "content_offset"), func(in source) error {
		return in.each(func(_ int, raw, file record) error {
			if Status(integer(raw["status"], 0)) == Deleted {
				removed = append(removed, fileIDOf(file))
			}
			return nil
		})
	})
	return removed, err
}

// Substitute puts a copy of a manifest into the workspace, at a path. substitutesOf says what takes a file's place,
// which may be nothing. No bound of the copy tells of a file that has gone.
func (w *Workspace) Substitute(
	ctx context.Context, m *Manifest, path string, substitutesOf func(FileID) (_ []Substitute, isReplaced bool),
) (*Substituted, error) {
	entries, err := w.Entries(ctx, List{m})
	if err != nil {
		return nil, err
	}
	s := &substitution{live: map[int]*Entry{}, substitutesOf: substitutesOf}
	for _, entry := range entries {
		s.live[entry.position] = entry
	}
	s.row = Manifest{Path: path, SpecID: m.SpecID, Content: m.Content, Sequence: m.Sequence, FirstRowID: m.FirstRowID}
	// Row ids are written out, since they would follow from the counts of the files before.
	b := &Builder{workspace: w, version: 1}
	if m.FirstRowID != nil && !m.HoldsDeletes() {
		b.version = 3
	} else if m.Sequence > 0 || m.HoldsDeletes() {
		b.version = 2
	}
	upgrade := func(l layout) { l.upgrade(b.version, m.HoldsDeletes()) }
	err = w.open(ctx, m.Path, upgrade, func(in source) error {
		own, _ := strconv.Atoi(string(in.Metadata()["format-version"]))
		b.version = max(b.version, own)
		err := b.write(&s.row, in.layout, in.Metadata(), func(encode func(any) error) error {
			return in.each(func(position int, raw, file record) error { return s.copy(position, raw, file, encode) })
		})
		s.row.Partitions = exactBounds(m.Partitions, in.fieldsInSpecOrder(), s.tuples)
		return err
	})
	if s.RowFor(m) == nil {
		delete(w.unwritten, path)
	}
	return &s.Substituted, err
}

type substitution struct {
	Substituted
	live          map[int]*Entry
	substitutesOf func(FileID) ([]Substitute, bool)
	tuples        []record
}

func (s *substitution) copy(position int, raw, file record, encode func(any) error) error {
	status := Status(integer(raw["status"], 0))
	if entry := s.live[position]; entry != nil {
		if entry.FirstRowID != NoRowID {
			file["first_row_id"] = entry.FirstRowID
		}
		if status == Existing && raw["sequence_number"] == nil {
			raw["sequence_number"], raw["file_sequence_number"] = entry.Sequence, entry.FileSequence
		}
	}
	files := []record{file}
	if substitutes, isReplaced := s.substitutesOf(fileIDOf(file)); isReplaced {
		s.Growth[status] = s.Growth[status].Plus(Totals{}.With(sizeOf(file)), -1)
		files = nil
		for _, substitute := range substitutes {
			described := substitute.inPlaceOf(file)
			s.Growth[status] = s.Growth[status].With(sizeOf(described))
			files = append(files, described)
		}
	}
	for _, written := range files {
		tuple, _ := written["partition"].(record)
		s.tuples = append(s.tuples, tuple)
		s.row.count(sizeOf(written), status)
		raw["data_file"] = written
		if err := encode(raw); err != nil {
			return err
		}
	}
	return nil
}

// sizeOf returns what of an entry is counted.
func sizeOf(file record) *Entry {
	return &Entry{
		Content: Content(integer(file["content"], 0)), Rows: integer(file["record_count"], 0),
		Bytes: integer(file["content_size_in_bytes"], integer(file["file_size_in_bytes"], 0)),
	}
}

// Plus returns the totals with a multiple of others.
func (t Totals) Plus(other Totals, times int64) Totals {
	t.DataFiles += times * other.DataFiles
	t.Rows += times * other.Rows
	t.DeleteFiles += times * other.DeleteFiles
	t.PositionDeletes += times * other.PositionDeletes
	t.EqualityDeletes += times * other.EqualityDeletes
	t.Bytes += times * other.Bytes
	return t
}

func (s Substitute) inPlaceOf(old record) record {
	file := maps.Clone(old)
	file["file_path"], file["file_format"] = s.Path, string(s.Entry().Format)
	file["record_count"], file["file_size_in_bytes"], file["split_offsets"] = s.Rows, s.Bytes, nil
	if first := integer(old["first_row_id"], NoRowID); first != NoRowID {
		file["first_row_id"] = first + s.First
	}
	if old["referenced_data_file"] != nil {
		file["referenced_data_file"] = nil
		if s.Referenced != "" {
			file["referenced_data_file"] = s.Referenced
		}
	}
	if s.IsVector {
		file["content_offset"], file["content_size_in_bytes"] = s.Offset, s.VectorBytes
	}
	// A column gets only the metrics that it had, which the table's settings chose.
	measured := record{}
	setMetrics(measured, s.Columns)
	for name, pairs := range measured {
		if old[name] == nil {
			continue
		}
		file[name] = slices.DeleteFunc(pairs.([]any), func(pair any) bool {
			return valueFor(old[name], int(integer(pair.(record)["key"], -1))) == nil
		})
	}
	return file
}

// exactBounds returns the bounds of just these partition tuples, or nil if they cannot be told.
func exactBounds(old *[]iceberg.FieldSummary, fields []partitionField, tuples []record) *[]iceberg.FieldSummary {
	if old == nil || len(*old) == 0 {
		return old
	}
	if len(*old) != len(fields) {
		return nil
	}
	var t tupleType
	for _, field := range fields {
		isText := func(tuple record) bool { _, ok := tuple[field.name].(string); return ok }
		if field.isInMillis() || field.logicalType == "uuid" && slices.ContainsFunc(tuples, isText) {
			return nil
		}
		typed := tupleField{partitionField: field}
		typed.result.Base = field.logicalType
		t = append(t, typed)
	}
	return t.summaries(tuples)
}

// PutList puts a list for a snapshot into the workspace. It has the lowest format version that holds all of it, as
// versions of the table from before an upgrade may have the snapshot too.
func (w *Workspace) PutList(path string, list List, snapshot *metadata.Snapshot) error {
	version := 1
	switch {
	case snapshot.FirstRowID != nil || slices.ContainsFunc(list, func(m *Manifest) bool { return m.FirstRowID != nil }):
		version = 3
	case snapshot.SequenceNumber > 0 || len(list.Deletes()) > 0:
		version = 2
	}
	data, err := encodeList(list, version, snapshot)
	if err == nil {
		w.unwritten[path] = data
	}
	return err
}
