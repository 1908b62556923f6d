package deltalog

import (
	"encoding/binary"
	"encoding/json"
	"maps"
	"strings"
)

// Vector says where the deleted rows of a file are listed.
type Vector struct {
	// Name is a path in the table's directory if IsRelative, and otherwise a location. It is empty for Inline.
	Name       string
	IsRelative bool
	// Offset and Bytes find it in its file, with its length before and its checksum after it.
	Offset, Bytes, Rows int64
	Inline              []byte
}

// Vector returns nil if none of the file's rows is deleted.
func (f *File) Vector() *Vector {
	const lengthAndChecksum, firstOffset = 8, 1
	v := f.DeletionVector
	if v == nil {
		return nil
	}
	vector := &Vector{Name: v.name(), IsRelative: true, Offset: firstOffset, Rows: v.Cardinality}
	vector.Bytes = v.Bytes + lengthAndChecksum
	if v.Offset != nil {
		vector.Offset = *v.Offset
	}
	switch v.StorageType {
	case "p":
		vector.Name, vector.IsRelative = (&File{Path: v.Where}).Name()
	case "i":
		decoded := decodeZ85(v.Where)
		vector.Inline = decoded[:min(max(v.Bytes, 0), int64(len(decoded)))]
	}
	return vector
}

// WithoutVector returns the file with all its rows. It is for comparisons, and cannot be written to a log.
func (f *File) WithoutVector() *File {
	copied := *f
	copied.DeletionVector = nil
	return &copied
}

// decodeZ85 makes four bytes of five digits.
func decodeZ85(text string) (decoded []byte) {
	for ; len(text) >= 5; text = text[5:] {
		var value uint32
		for _, digit := range []byte(text[:5]) {
			value = value*85 + uint32(strings.IndexByte(z85Digits, digit))
		}
		decoded = binary.BigEndian.AppendUint32(decoded, value)
	}
	return decoded
}

// Rows returns how many the file stores, deleted ones included, if its statistics say so.
func (f *File) Rows() (count int64, isKnown bool) {
	var action struct{ Stats string }
	var statistics struct{ NumRecords *int64 }
	_ = json.Unmarshal(f.raw, &action) // what cannot be read says nothing
	_ = json.Unmarshal([]byte(action.Stats), &statistics)
	if statistics.NumRecords == nil {
		return 0, false
	}
	return *statistics.NumRecords, true
}

// ByName returns the live files by what Name returns.
func (s *State) ByName() map[string]*File {
	byName := make(map[string]*File, len(s.Files))
	for _, file := range s.Files {
		name, _ := file.Name()
		byName[name] = file
	}
	return byName
}

// SameRows reports whether two files, of which either may be nil, are the same with the same deletes.
func SameRows(a, b *File) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.key() == b.key()
}

// HasSameStreams reports whether each stream has got as far in one state as in another.
func (s *State) HasSameStreams(other *State) bool { return maps.Equal(s.streams(), other.streams()) }

// streams leaves out those whose batches are all undone.
func (s *State) streams() map[string]int64 {
	versions := map[string]int64{}
	for app, last := range s.txns {
		if last.Version != NoVersion {
			versions[app] = last.Version
		}
	}
	return versions
}
