package metadata

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"
)

// Java's JSON parser has limits of its own, which text that is kept raw must stay within.
const (
	maxJSONDepth   = 500
	maxNumberBytes = 500
	maxKeyBytes    = 50_000
	maxStringBytes = 20_000_000
)

// compactJSON returns a private, checked copy of data without white space. The other functions of
// this file take only parts of such a copy. depth is how deep data will sit in a metadata file.
func compactJSON(data []byte, name string, depth int) ([]byte, error) {
	if !utf8.Valid(data) {
		return nil, invalid("Cannot parse %s: not valid UTF-8", name)
	}
	var buffer bytes.Buffer
	if err := json.Compact(&buffer, data); err != nil {
		return nil, invalid("Cannot parse %s: %v", name, err)
	}
	text := buffer.Bytes()
	for i := 0; i < len(text); {
		size := 1
		switch text[i] {
		case ',', ':':
		case '{', '[':
			depth++
			if depth > maxJSONDepth {
				return nil, invalid("Cannot parse %s: JSON is nested more than %d levels deep", name, maxJSONDepth)
			}
		case '}', ']':
			depth--
		default:
			size = valueSize(text[i:])
			kind, limit := "string", maxStringBytes
			if text[i] != '"' {
				kind, limit = "number", maxNumberBytes
			} else if i+size < len(text) && text[i+size] == ':' {
				kind, limit = "key", maxKeyBytes
			}
			// Strings are measured unescaped, so that writing one again can't push it over.
			if size > limit && (kind == "number" || len(unquote(text[i:i+size])) > limit) {
				return nil, invalid("Cannot parse %s: a %s is longer than %d bytes", name, kind, limit)
			}
		}
		i += size
	}
	return text, nil
}

func valueSize(text []byte) int {
	switch text[0] {
	case '"':
		i := 1
		for ; text[i] != '"'; i++ {
			if text[i] == '\\' {
				i++
			}
		}
		return i + 1
	case '{', '[':
		for i, depth := 0, 0; ; i++ {
			switch text[i] {
			case '"':
				i += valueSize(text[i:]) - 1
			case '{', '[':
				depth++
			case '}', ']':
				depth--
				if depth == 0 {
					return i + 1
				}
			}
		}
	}
	for i, c := range text {
		if c == ',' || c == '}' || c == ']' {
			return i
		}
	}
	return len(text)
}

// cutValue splits off the first value of text and drops the separator or bracket after it.
func cutValue(text []byte) (first, rest []byte) {
	size := valueSize(text)
	return text[:size:size], text[size+1:]
}

func unquote(quoted []byte) string {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return string(quoted[1 : len(quoted)-1])
	}
	var text string
	_ = json.Unmarshal(quoted, &text) // compactJSON has checked the syntax.
	return text
}
