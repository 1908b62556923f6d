// Package threeway merges plain values against their common base. It imports nothing of Tarn's.
package threeway

import (
	"maps"
	"slices"
)

// PickFunc returns the side that changed, or target if neither did or both did alike. It reports
// false if they changed differently.
func PickFunc[T any](base, source, target T, equal func(a, b T) bool) (T, bool) {
	if equal(source, base) || equal(source, target) {
		return target, true
	}
	return source, equal(target, base)
}

// Pick is PickFunc for comparable values.
func Pick[T comparable](base, source, target T) (T, bool) {
	return PickFunc(base, source, target, func(a, b T) bool { return a == b })
}

// MapFunc merges maps key by key, and returns the keys that conflict, in order.
func MapFunc[V any](
	base, source, target map[string]V, equal func(a, b V) bool,
) (merged map[string]V, conflicts []string) {
	type slot struct {
		value   V
		present bool
	}
	at := func(values map[string]V, key string) (s slot) {
		s.value, s.present = values[key]
		return s
	}
	merged = maps.Collect(maps.All(target))
	keys := slices.AppendSeq(slices.Collect(maps.Keys(base)), maps.Keys(source))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		picked, ok := PickFunc(at(base, key), at(source, key), at(target, key), func(a, b slot) bool {
			return a.present == b.present && (!a.present || equal(a.value, b.value))
		})
		switch {
		case !ok:
			conflicts = append(conflicts, key)
		case picked.present:
			merged[key] = picked.value
		default:
			delete(merged, key)
		}
	}
	return merged, conflicts
}

// Map is MapFunc for comparable values.
func Map[V comparable](base, source, target map[string]V) (merged map[string]V, conflicts []string) {
	return MapFunc(base, source, target, func(a, b V) bool { return a == b })
}
