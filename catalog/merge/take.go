package merge

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
)

// Take settles an entry by keeping one side's version whole. For a table or view it applies whenever
// the source changed it. For a namespace it applies only to conflicts, its own and those within it.
type Take struct {
	Name catalog.Name
	// Source is false for the target's version.
	Source bool
}

func (it *item) hasName(name catalog.Name) bool {
	return slices.ContainsFunc(it.versions(), func(e *catalog.Entry) bool { return e.Name.Key() == name.Key() })
}

func (a *attempt) assignTakes(ctx context.Context) error {
	for _, take := range a.options.Takes {
		used := false
		isWithin := func(e *catalog.Entry) bool { return e.Name.Within(take.Name) }
		for _, it := range a.items {
			switch {
			case it.entry().Kind != catalog.Namespace && it.hasName(take.Name):
				if it.take != nil && it.take.Source != take.Source {
					return catalog.Invalidf("%s and %s are one %s, and cannot be taken from both sides",
						it.take.Name, take.Name, it.entry().Kind)
				}
				it.take, used = &take, true
			case slices.ContainsFunc(it.versions(), isWithin):
				used = true
				if it.fallback == nil || len(take.Name) > len(it.fallback.Name) {
					it.fallback = &take
				}
			}
		}
		if !used {
			if err := a.explainUnused(ctx, take); err != nil {
				return err
			}
		}
	}
	return nil
}

// explainUnused refuses a misspelt name, and notes a name that the source did not touch.
func (a *attempt) explainUnused(ctx context.Context, take Take) error {
	for _, side := range []*catalog.Reader{a.origin.source, a.start} {
		entry, err := side.Find(ctx, take.Name)
		if entry == nil && err == nil {
			entry, err = side.FindNamespace(ctx, take.Name)
		}
		if err != nil {
			return err
		}
		if entry != nil && !a.only.covers(take.Name) {
			a.note("Taking %s had no effect: --only leaves it out.", take.Name)
			return nil
		}
		if entry != nil {
			a.note("Taking %s had no effect: %s brings no change to it.", take.Name, a.origin.name)
			return nil
		}
	}
	return catalog.Invalidf("cannot take %s: neither side has a table, view or namespace of that name", take.Name)
}

// choice returns the user's choice for the item when it conflicts, or nil.
func (it *item) choice() *Take { return cmp.Or(it.take, it.fallback) }
