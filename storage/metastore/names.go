package metastore

import (
	"regexp"
	"strings"
)

// Names that Hive gives a meaning to.
const (
	// NullPartition stands for NULL in a partition's values.
	NullPartition = "__HIVE_DEFAULT_PARTITION__"
	// MetadataParameter holds the metadata file of an Iceberg table.
	MetadataParameter  = "metadata_location"
	SymlinkInputFormat = "org.apache.hadoop.hive.ql.io.SymlinkTextInputFormat"
	ParquetSerDe       = "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe"
	ORCSerDe           = "org.apache.hadoop.hive.ql.io.orc.OrcSerde"
)

var fieldName = regexp.MustCompile(`^[\pL\p{Nd}_$]([\pL\p{Nd}_$ .]*[\pL\p{Nd}_$])?$`)

// IsFieldName reports whether a Hive type, which has no quoting, can hold a name.
func IsFieldName(name string) bool { return fieldName.MatchString(name) }

// IsHidden reports whether Hive's readers pass over a file or folder with a name.
func IsHidden(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }

// Escape spells text as one segment of a path, as Hive does. Empty text is the default partition.
func Escape(text string) string { return string(AppendEscaped(nil, text)) }

// AppendEscaped is Escape into a buffer.
func AppendEscaped(escaped []byte, text string) []byte {
	const hexDigits = "0123456789ABCDEF"
	if text == "" {
		return append(escaped, NullPartition...)
	}
	for _, b := range []byte(text) {
		if b < ' ' || strings.IndexByte("\"#%'*/:=?\\\x7f{[]^", b) >= 0 {
			escaped = append(escaped, '%', hexDigits[b>>4], hexDigits[b&15])
		} else {
			escaped = append(escaped, b)
		}
	}
	return escaped
}
