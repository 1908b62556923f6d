package manifest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/twmb/avro"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// Manifest is a row of a manifest list. ReadList gives -1 for counts that a format 1 writer left out.
type Manifest struct {
	Path          string                  `avro:"manifest_path"`
	Length        int64                   `avro:"manifest_length"`
	SpecID        int32                   `avro:"partition_spec_id"`
	Content       int32                   `avro:"content"`
	Sequence      int64                   `avro:"sequence_number"`
	MinSequence   int64                   `avro:"min_sequence_number"`
	SnapshotID    int64                   `avro:"added_snapshot_id"`
	AddedFiles    int32                   `avro:"added_files_count"`
	ExistingFiles int32                   `avro:"existing_files_count"`
	DeletedFiles  int32                   `avro:"deleted_files_count"`
	AddedRows     int64                   `avro:"added_rows_count"`
	ExistingRows  int64                   `avro:"existing_rows_count"`
	DeletedRows   int64                   `avro:"deleted_rows_count"`
	Partitions    *[]iceberg.FieldSummary `avro:"partitions"`
	KeyMetadata   *[]byte                 `avro:"key_metadata"`
	FirstRowID    *int64                  `avro:"first_row_id"`
}

// The kinds of a Manifest's Content.
const dataManifest, deletesManifest = 0, 1

// HoldsDeletes tells a manifest of delete files from one of data files.
func (m *Manifest) HoldsDeletes() bool { return m.Content != dataManifest }

// IsEmpty reports whether the manifest is known to have no live file.
func (m *Manifest) IsEmpty() bool { return m.AddedFiles == 0 && m.ExistingFiles == 0 }

// Key is equal for rows that stand for the same entries, with all that entries inherit from them.
type Key struct {
	path                 string
	sequence, firstRowID int64
}

// Key returns the row's Key.
func (m *Manifest) Key() Key {
	key := Key{m.Path, m.Sequence, NoRowID}
	if m.FirstRowID != nil {
		key.firstRowID = *m.FirstRowID
	}
	return key
}

// List is the manifests of one snapshot.
type List []*Manifest

// Without returns the manifests that other lacks.
func (l List) Without(other List) List {
	shared := make(map[Key]bool, len(other))
	for _, m := range other {
		shared[m.Key()] = true
	}
	return slices.DeleteFunc(slices.Clone(l), func(m *Manifest) bool { return shared[m.Key()] })
}

// Deletes returns the manifests of delete files.
func (l List) Deletes() List {
	return slices.DeleteFunc(slices.Clone(l), func(m *Manifest) bool { return !m.HoldsDeletes() })
}

// listRow is a Manifest as any writer may have it. Its optional counts hide the Manifest's own.
type listRow struct {
	Manifest
	AddedFiles    *int32 `avro:"added_files_count"`
	ExistingFiles *int32 `avro:"existing_files_count"`
	DeletedFiles  *int32 `avro:"deleted_files_count"`
	AddedRows     *int64 `avro:"added_rows_count"`
	ExistingRows  *int64 `avro:"existing_rows_count"`
	DeletedRows   *int64 `avro:"deleted_rows_count"`
}

func countOf[T int32 | int64](count *T) T {
	if count == nil {
		return -1
	}
	return *count
}

func parseListLayout(text []byte) (layout, error) {
	l, err := decodeLayout(text)
	if err != nil {
		return nil, err
	}
	names := map[int]string{}
	for _, field := range listFields {
		names[field.id] = field.name
	}
	nameByID(l, names)
	nameByID(summaryType(l), summaryNames)
	if findField(l, "manifest_path") == nil {
		return nil, errors.New("its schema is not that of a manifest list")
	}
	return l, nil
}

var summaryNames = map[int]string{509: "contains_null", 518: "contains_nan", 510: "lower_bound", 511: "upper_bound"}

func summaryType(list layout) record { return typeOf(fieldType(list, "partitions")["items"]) }

func keepListFields(l layout) {
	var names []string
	for _, field := range listFields {
		names = append(names, field.name)
	}
	keepFields(l, names)
	if summary := summaryType(l); summary != nil {
		keepFields(summary, slices.Collect(maps.Values(summaryNames)))
	}
}

func decodeList(data []byte) (List, error) {
	in, err := openFile(data, parseListLayout, keepListFields)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	list := List{}
	for {
		var row listRow
		switch err := in.Decode(&row); {
		case isEnd(err):
			return list, nil
		case err != nil:
			return nil, err
		case row.Path == "":
			return nil, errors.New("a row has no path")
		}
		m := row.Manifest
		m.AddedFiles, m.AddedRows = countOf(row.AddedFiles), countOf(row.AddedRows)
		m.ExistingFiles, m.ExistingRows = countOf(row.ExistingFiles), countOf(row.ExistingRows)
		m.DeletedFiles, m.DeletedRows = countOf(row.DeletedFiles), countOf(row.DeletedRows)
		list = append(list, &m)
	}
}

// listFields are the spec's, with the format version that brought each. iceberg-go's writer is not
// used because it cannot be told a manifest's first row id.
var listFields = []struct {
	since, id  int
	name, kind string
}{
	{1, 500, "manifest_path", `"string"`},
	{1, 501, "manifest_length", `"long"`},
	{1, 502, "partition_spec_id", `"int"`},
	{2, 517, "content", `"int"`},
	{2, 515, "sequence_number", `"long"`},
	{2, 516, "min_sequence_number", `"long"`},
	{1, 503, "added_snapshot_id", `"long"`},
	{1, 504, "added_files_count", `"int"`},
	{1, 505, "existing_files_count", `"int"`},
	{1, 506, "deleted_files_count", `"int"`},
	{1, 512, "added_rows_count", `"long"`},
	{1, 513, "existing_rows_count", `"long"`},
	{1, 514, "deleted_rows_count", `"long"`},
	{1, 507, "partitions", `["null",{"type":"array","element-id":508,` +
		`"items":{"type":"record","name":"r508","fields":[` +
		`{"name":"contains_null","type":"boolean","field-id":509},` +
		`{"name":"contains_nan","type":["null","boolean"],"default":null,"field-id":518},` +
		`{"name":"lower_bound","type":["null","bytes"],"default":null,"field-id":510},` +
		`{"name":"upper_bound","type":["null","bytes"],"default":null,"field-id":511}]}}],"default":null`},
	{1, 519, "key_metadata", `["null","bytes"],"default":null`},
	{3, 520, "first_row_id", `["null","long"],"default":null`},
}

func encodeList(list List, version int, snapshot *metadata.Snapshot) ([]byte, error) {
	var fields []string
	for _, field := range listFields {
		if field.since <= version {
			text := fmt.Sprintf(`{"name":%q,"field-id":%d,"type":%s}`, field.name, field.id, field.kind)
			fields = append(fields, text)
		}
	}
	text := `{"type":"record","name":"manifest_file","fields":[` + strings.Join(fields, ",") + `]}`
	schema, err := avro.Parse(text)
	if err != nil {
		return nil, err
	}
	header := map[string][]byte{"format-version": number(version), "snapshot-id": number(snapshot.ID)}
	header["parent-snapshot-id"] = []byte("null")
	if snapshot.ParentID != nil {
		header["parent-snapshot-id"] = number(*snapshot.ParentID)
	}
	if version >= 2 {
		header["sequence-number"] = number(snapshot.SequenceNumber)
	}
	if snapshot.FirstRowID != nil {
		header["first-row-id"] = number(*snapshot.FirstRowID)
	}
	return encodeFile(schema, text, header, func(encode func(any) error) error {
		for _, m := range list {
			if err := encode(m); err != nil {
				return err
			}
		}
		return nil
	})
}

func number[T int | int32 | int64](n T) []byte { return strconv.AppendInt(nil, int64(n), 10) }
