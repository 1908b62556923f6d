package metadata

import (
	"math"
	"slices"
)

// lastAdded, given as an id in an update, means what the same commit added most recently.
const lastAdded = -1

// numbered is a schema, partition spec, sort order or view version.
type numbered interface{ number() int }

func (s *Schema) number() int      { return s.ID }
func (s *Spec) number() int        { return s.ID }
func (o *SortOrder) number() int   { return o.ID }
func (v *ViewVersion) number() int { return v.ID }

func byID[T numbered](items []T, id int) (found T) {
	if i := slices.IndexFunc(items, func(item T) bool { return item.number() == id }); i >= 0 {
		found = items[i]
	}
	return found
}

// idFor returns the id of the item that matches, or else an unused id no lower than first.
func idFor[T numbered](items []T, first int, matches func(T) bool) (id int, exists bool) {
	id = first
	for _, item := range items {
		if matches(item) {
			return item.number(), true
		}
		id = max(id, item.number()+1)
	}
	return id, false
}

func withoutIDs[T numbered](items []T, ids []int) []T {
	removed := setOf(ids)
	return slices.DeleteFunc(items, func(item T) bool { return removed[item.number()] })
}

func checkIDs[T numbered](items []T, kind string) error {
	seen := make(map[int]bool, len(items))
	for _, item := range items {
		id := item.number()
		if !fitsInt32(id) {
			return invalid("Invalid %s id: %d does not fit 32 bits", kind, id)
		}
		if seen[id] {
			return invalid("Invalid metadata: %s id %d is used more than once", kind, id)
		}
		seen[id] = true
	}
	return nil
}

// setID sets target to the id that an update gives, which must be that of one of the items. unknown
// is the refusal of any other.
func setID[T numbered](target *int, id int, items []T, added *int, kind, unknown string) error {
	if id == lastAdded {
		if added == nil {
			return invalid("Cannot set last added %s: no %[1]s has been added", kind)
		}
		id = *added
	}
	if !slices.ContainsFunc(items, func(item T) bool { return item.number() == id }) {
		return invalid("%s: %d", unknown, id)
	}
	*target = id
	return nil
}

func fitsInt32(n int) bool { return n >= math.MinInt32 && n <= math.MaxInt32 }

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

func samePointee[T comparable](a, b *T) bool { return a == b || a != nil && b != nil && *a == *b }
