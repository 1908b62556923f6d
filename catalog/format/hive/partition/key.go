package partition

import (
	"slices"
	"sort"
	"strings"
	"unicode/utf8"
)

// A key is part of the stored format. It has one component for each value:
//
//	numberTag, the value's rank, its text, componentEnd    an integer or a date that parses
//	textTag, its text, componentEnd                        anything else
const (
	numberTag    = "n"
	textTag      = "s"
	componentEnd = "\x00"

	maxKeyBytes = 2000
)

// Key returns the stored key of a partition. Keys sort as their values do, and the key of leading
// values is a prefix of the whole key. Two spellings of a number are two partitions, side by side.
func (s Scheme) Key(values []string) (string, error) {
	if len(values) != len(s) {
		return "", s.wrongCount(values)
	}
	var key strings.Builder
	for i, value := range values {
		switch {
		case value == "":
			return "", invalid("the value of partition column %s is empty", s[i].Name)
		case !isText(value):
			return "", invalid("the value %.100q of partition column %s must be UTF-8 text without NUL",
				value, s[i].Name)
		}
		key.WriteString(kindOf(s[i].Type).component(value))
	}
	if key.Len() > maxKeyBytes {
		return "", invalid("the partition's values take %d bytes as a key, and the limit is %d", key.Len(), maxKeyBytes)
	}
	return key.String(), nil
}

// Values returns the values that a key was made from.
func Values(key string) []string {
	var values []string
	for key != "" {
		var component string
		component, key, _ = strings.Cut(key, componentEnd)
		header := len(textTag)
		if strings.HasPrefix(component, numberTag) {
			header = len(numberTag) + rankDigits
		}
		values = append(values, component[min(header, len(component)):])
	}
	return values
}

// SameKeys reports whether both schemes give every partition the same key.
func (s Scheme) SameKeys(other Scheme) bool {
	return slices.EqualFunc(s, other, func(a, b Column) bool {
		x, y := kindOf(a.Type), kindOf(b.Type)
		return x == y || !x.keyedByRank() && !y.keyedByRank()
	})
}

func (k kind) keyedByRank() bool { return k == integerKind || k == dateKind }

func (k kind) component(value string) string {
	if k.keyedByRank() {
		if rank, ok := k.rank(value); ok {
			return numberTag + rank + value + componentEnd
		}
	}
	return textTag + value + componentEnd
}

func isText(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, componentEnd) }

// Range holds the keys with From <= key < To. An empty To is unbounded.
type Range struct{ From, To string }

func everything() []Range { return []Range{{}} }

// startingWith relies on keys being UTF-8, which never has the byte 0xff.
func startingWith(prefix string) Range { return Range{prefix, prefix + "\xff"} }

// exactly holds the keys that start with one whole component.
func exactly(component string) Range {
	return Range{component, strings.TrimSuffix(component, componentEnd) + "\x01"}
}

func (r Range) endsAfter(key string) bool { return r.To == "" || key < r.To }

// union sorts and merges ranges in place. The functions below take such lists, and return them.
func union(ranges []Range) []Range {
	slices.SortFunc(ranges, func(a, b Range) int { return strings.Compare(a.From, b.From) })
	merged := ranges[:0]
	for _, r := range ranges {
		last := len(merged) - 1
		switch {
		case !r.endsAfter(r.From):
		case last < 0 || merged[last].To != "" && merged[last].To < r.From:
			merged = append(merged, r)
		case merged[last].To != "" && r.endsAfter(merged[last].To):
			merged[last].To = r.To
		}
	}
	return merged
}

func complement(ranges []Range) (gaps []Range) {
	from := ""
	for _, r := range ranges {
		if from < r.From {
			gaps = append(gaps, Range{from, r.From})
		}
		if r.To == "" {
			return gaps
		}
		from = r.To
	}
	return append(gaps, Range{From: from})
}

func intersection(lists ...[]Range) []Range {
	var gaps []Range
	for _, list := range lists {
		gaps = append(gaps, complement(list)...)
	}
	return complement(union(gaps))
}

func contains(ranges []Range, key string) bool {
	i := sort.Search(len(ranges), func(i int) bool { return ranges[i].endsAfter(key) })
	return i < len(ranges) && ranges[i].From <= key
}
