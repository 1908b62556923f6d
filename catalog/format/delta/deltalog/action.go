package deltalog

import (
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/google/uuid"
)

// action is one line of a commit, or one row of a checkpoint.
type action struct {
	Add      *File     `json:"add"`
	Remove   *File     `json:"remove"`
	Change   *File     `json:"cdc"`
	Sidecar  *File     `json:"sidecar"`
	Metadata *Metadata `json:"metaData"`
	Protocol *Protocol `json:"protocol"`
	Txn      *txn      `json:"txn"`
	Domain   *domain   `json:"domainMetadata"`
	// Info may hold anything.
	Info json.RawMessage `json:"commitInfo"`
}

// hasRead reports whether the action says that its commit depends on the rows that were there.
func (a action) hasRead() bool {
	var info struct {
		IsBlindAppend       *bool
		Operation           string
		OperationParameters struct{ Mode string }
	}
	_ = json.Unmarshal(a.Info, &info) // what cannot be read says nothing
	return info.IsBlindAppend != nil && !*info.IsBlindAppend || info.Operation == "MERGE" ||
		strings.Contains(strings.ToLower(info.OperationParameters.Mode), "overwrite")
}

// File is a data file, with the rows that are deleted from it.
type File struct {
	// Path is a URI, which is usually relative to the table's directory.
	Path            string             `json:"path"`
	PartitionValues map[string]*string `json:"partitionValues"`
	Size            int64              `json:"size"`
	DeletionVector  *deletionVector    `json:"deletionVector,omitempty"`
	BaseRowID       *int64             `json:"baseRowId,omitempty"`
	RowVersion      *int64             `json:"defaultRowCommitVersion,omitempty"`
	// raw is the whole action, with its statistics and whatever else its writer gave it.
	raw json.RawMessage
}

// UnmarshalJSON keeps the text too.
func (f *File) UnmarshalJSON(text []byte) error {
	f.raw = append(json.RawMessage{}, text...)
	return json.Unmarshal(text, (*plainFile)(f))
}

type deletionVector struct {
	StorageType string `json:"storageType"`
	Where       string `json:"pathOrInlineDv"`
	Offset      *int64 `json:"offset,omitempty"`
	Bytes       int64  `json:"sizeInBytes"`
	Cardinality int64  `json:"cardinality"`
}

// Metadata is a table's definition.
type Metadata struct {
	ID               string            `json:"id"`
	Name             *string           `json:"name,omitempty"`
	Description      *string           `json:"description,omitempty"`
	Format           format            `json:"format"`
	Schema           string            `json:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns"`
	Configuration    map[string]string `json:"configuration"`
	CreatedTime      *int64            `json:"createdTime,omitempty"`
}

type format struct {
	Provider string            `json:"provider"`
	Options  map[string]string `json:"options"`
}

// Protocol says what a table's readers and writers must know.
type Protocol struct {
	MinReader      int       `json:"minReaderVersion"`
	MinWriter      int       `json:"minWriterVersion"`
	ReaderFeatures *[]string `json:"readerFeatures,omitempty"`
	WriterFeatures *[]string `json:"writerFeatures,omitempty"`
}

// txn is the last batch that a stream has written.
type txn struct {
	App     string `json:"appId"`
	Version int64  `json:"version"`
}

type domain struct {
	Name          string `json:"domain"`
	Configuration string `json:"configuration"`
	Removed       bool   `json:"removed"`
}

// key is equal for actions on the same rows.
func (f *File) key() string {
	name, _ := f.Name()
	if v := f.DeletionVector; v != nil && v.Offset != nil {
		return fmt.Sprint(name, "\x00", v.StorageType, v.Where, "@", *v.Offset)
	} else if v != nil {
		return name + "\x00" + v.StorageType + v.Where
	}
	return name
}

// Name returns the file's path in the table's directory or, if it is not relative, its location.
func (f *File) Name() (name string, isRelative bool) {
	name, err := url.PathUnescape(f.Path)
	if err != nil {
		name = f.Path
	}
	first, _, _ := strings.Cut(f.Path, "/")
	if first == "" || strings.HasSuffix(first, ":") {
		return name, false
	}
	return path.Clean(name), true
}

// Names returns the files in the table's directory that hold the rows, and their deletion vector.
func (f *File) Names() (names []string) {
	if name, isRelative := f.Name(); isRelative {
		names = append(names, name)
	}
	if name := f.DeletionVector.name(); name != "" {
		names = append(names, name)
	}
	return names
}

// name returns "" unless there is a vector, in a file in the table's directory.
func (v *deletionVector) name() string {
	if v == nil || v.StorageType != "u" || len(v.Where) < encodedUUID {
		return ""
	}
	folder, id := v.Where[:len(v.Where)-encodedUUID], v.Where[len(v.Where)-encodedUUID:]
	return path.Join(folder, vectorPrefix+uuid.UUID(decodeZ85(id)).String()+vectorSuffix)
}

// Absolute returns the location of the file or its deletion vector if Names leaves that out, or else "".
func (f *File) Absolute() string {
	if name, isRelative := f.Name(); !isRelative {
		return name
	}
	if v := f.DeletionVector; v != nil && v.StorageType == "p" {
		return v.Where
	}
	return ""
}

const (
	vectorPrefix, vectorSuffix = "deletion_vector_", ".bin"

	encodedUUID = 20
	z85Digits   = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
)

// Type is a type of Spark's. A primitive has only a Name.
type Type struct {
	Name    string  `json:"type"`
	Fields  []Field `json:"fields"`
	Element *Type   `json:"elementType"`
	Key     *Type   `json:"keyType"`
	Value   *Type   `json:"valueType"`
}

// Field is a column, or a field of a struct.
type Field struct {
	Name     string         `json:"name"`
	Type     *Type          `json:"type"`
	Nullable bool           `json:"nullable"`
	Metadata map[string]any `json:"metadata"`
}

// UnmarshalJSON takes a primitive's name, or an object.
func (t *Type) UnmarshalJSON(text []byte) error {
	if strings.HasPrefix(string(text), `"`) {
		return json.Unmarshal(text, &t.Name)
	}
	type plain Type
	return json.Unmarshal(text, (*plain)(t))
}

// Columns returns the table's columns, those that it is partitioned by included.
func (m *Metadata) Columns() ([]Field, error) {
	var schema Type
	if err := json.Unmarshal([]byte(m.Schema), &schema); err != nil {
		return nil, unreadable("its schema is damaged: %v", err)
	}
	return schema.Fields, nil
}
