package partition

import (
	"slices"
	"sort"
	"strings"
)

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
