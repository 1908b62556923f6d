package metastore

import (
	"regexp"
	"strings"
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
