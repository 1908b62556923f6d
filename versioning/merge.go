package versioning

import (
	"context"
	"maps"
	"slices"
)

// Incoming is a key that a merge has to act on: the source changed it, and the target differs from
// the source. An empty value means absent.
type Incoming struct {
	Key                  string
	Base, Source, Target string
	// BasesDisagree means that there are several merge bases and they differ on this key, so nothing
	// tells which side changed it. Base is then meaningless.
	BasesDisagree bool
}

// Conflicts reports whether taking the source's value could lose a change of the target's.
func (in Incoming) Conflicts() bool { return in.BasesDisagree || in.Target != in.Base }

// Merge compares source and target with their bases, key by key, and returns what comes in, in key
// order. It reads the target only at the keys that the source changed. Prefixes narrow it as they do Diff.
func Merge(ctx context.Context, bases []State, source State, target Reader, prefixes ...string) ([]Incoming, error) {
	changed := map[string]*Incoming{}
	changedSince := map[string]int{}
	for _, base := range bases {
		for change, err := range Diff(ctx, base, source, prefixes...) {
			if err != nil {
				return nil, err
			}
			changedSince[change.Key]++
			if in, ok := changed[change.Key]; !ok {
				changed[change.Key] = &Incoming{Key: change.Key, Base: change.From, Source: change.To}
			} else if in.Base != change.From {
				in.BasesDisagree = true
			}
		}
	}
	var incoming []Incoming
	for _, key := range slices.Sorted(maps.Keys(changed)) {
		in := changed[key]
		in.BasesDisagree = in.BasesDisagree || changedSince[key] < len(bases)
		var err error
		in.Target, err = target.Get(ctx, key)
		if err != nil {
			return nil, err
		}
		if in.Target != in.Source {
			incoming = append(incoming, *in)
		}
	}
	return incoming, nil
}
