package model

import (
	"maps"
	"slices"
)

// Set is a set of rows. Its methods change nothing.
type Set map[string]bool

// SetOf returns a set of these rows.
func SetOf(rows ...string) Set {
	s := Set{}
	for _, row := range rows {
		s[row] = true
	}
	return s
}

// Sorted returns the rows in order.
func (s Set) Sorted() []string { return slices.Sorted(maps.Keys(s)) }

// Where returns the rows that match.
func (s Set) Where(matches func(row string) bool) Set {
	some := Set{}
	for row := range s {
		if matches(row) {
			some[row] = true
		}
	}
	return some
}

// With returns the union.
func (s Set) With(other Set) Set {
	all := Set{}
	maps.Copy(all, s)
	maps.Copy(all, other)
	return all
}

// Without returns the difference.
func (s Set) Without(other Set) Set { return s.Where(func(row string) bool { return !other[row] }) }

// Diff returns the rows that only one of the two has.
func (s Set) Diff(other Set) Set { return s.Without(other).With(other.Without(s)) }

// threeWay does to ours what theirs did to base.
func threeWay(base, ours, theirs Set) Set {
	return ours.Without(base.Without(theirs)).With(theirs.Without(base))
}
