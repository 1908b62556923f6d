package merge

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
)

// This file chooses the entries of a partial merge. partial.go writes the records that such a merge leaves.

// selection has the Key of each name that a partial merge is limited to. It is empty for a whole merge.
type selection map[string]bool

func selectionOf(names []catalog.Name) selection {
	chosen := selection{}
	for _, name := range names {
		chosen[name.Key()] = true
	}
	return chosen
}

// covers reports whether a name is chosen, or lies in a namespace that is.
func (s selection) covers(name catalog.Name) bool {
	for depth := range name {
		if s[name[:depth+1].Key()] {
			return true
		}
	}
	return len(s) == 0
}

func (a *attempt) isPartial() bool { return len(a.options.Only) > 0 }

// checkOnly refuses a name that neither side has. source is as the caller may read it.
func (a *attempt) checkOnly(ctx context.Context, from string, source *catalog.Reader) error {
	for _, name := range a.options.Only {
		if !source.CanRead(catalog.Table, name) || !a.writer.CanRead(catalog.Table, name) {
			err := cmp.Or(source.CheckRead(catalog.Namespace, name), a.writer.CheckRead(catalog.Namespace, name))
			if err != nil {
				return err
			}
		}
		exists, err := anyHas(ctx, name, source.Whole(), a.start)
		if err != nil {
			return err
		}
		if !exists {
			return catalog.Invalidf("cannot merge only %s: "+
				"neither %s nor %s has a table, view or namespace of that name", name, from, a.branch)
		}
	}
	return nil
}

func anyHas(ctx context.Context, name catalog.Name, readers ...*catalog.Reader) (bool, error) {
	for _, reader := range readers {
		for _, kind := range []catalog.Kind{catalog.Table, catalog.Namespace, catalog.Function} {
			entry, err := reader.Holder(ctx, kind, name)
			if entry != nil || err != nil {
				return err == nil, err
			}
		}
	}
	return false, nil
}

// choose includes the items that have a chosen name on any side, and those that they cannot do without.
func (a *attempt) choose(ctx context.Context, items []*item) error {
	a.leftOut = map[string]*item{}
	for _, it := range items {
		if slices.ContainsFunc(it.versions(), func(e *catalog.Entry) bool { return a.only.covers(e.Name) }) {
			a.include(it)
		} else {
			a.leftOut[it.entry().Identity()] = it
		}
	}
	if !a.isPartial() {
		return nil
	}
	a.noteUnchanged()
	for _, it := range slices.Clone(a.items) {
		if it.Source == nil {
			continue
		}
		a.addNewNamespaces(it.Source.Name.Parent())
		if err := a.addQuarantine(ctx, it.Source); err != nil {
			return err
		}
	}
	return nil
}

func (a *attempt) noteUnchanged() {
	changed := map[string]bool{}
	for _, it := range a.items {
		for _, entry := range it.versions() {
			for depth := range entry.Name {
				changed[entry.Name[:depth+1].Key()] = true
			}
		}
	}
	for _, name := range a.options.Only {
		if !changed[name.Key()] {
			a.note("%s brings no change to %s.", a.origin.name, name)
		}
	}
}

func (a *attempt) includeAfterAll(it *item) {
	delete(a.leftOut, it.entry().Identity())
	a.include(it)
}

// addNewNamespaces includes a namespace and its parents, as far as the source has made them and the branch has not.
func (a *attempt) addNewNamespaces(name catalog.Name) {
	for depth := range name {
		namespace := catalog.Entry{Kind: catalog.Namespace, Name: name[:depth+1]}
		if it := a.leftOut[namespace.Identity()]; it != nil && it.Base == nil && it.Target == nil {
			a.includeAfterAll(it)
		}
	}
}

// addQuarantine includes the table that has the rows which the source's checks kept out of another.
func (a *attempt) addQuarantine(ctx context.Context, table *catalog.Entry) error {
	name := quarantineNameOf(table.Name)
	if table.Kind != catalog.Table || name.Validate() != nil {
		return nil //nolint:nilerr // no table can have such a name
	}
	side, err := a.origin.source.Find(ctx, name)
	if side == nil || side.Kind != catalog.Table {
		return err
	}
	it, upkeep := a.leftOut[side.Identity()], a.formats.Of(side).Facts().Upkeep
	if it == nil || upkeep == nil {
		return nil
	}
	owner, err := upkeep.Property(ctx, side, catalog.QuarantineProperty)
	if owner == catalog.SharedID(table.ID) {
		a.includeAfterAll(it)
		a.note("%s comes along, as it has the quarantined rows of %s.", side.Name, table.Name)
	}
	return err
}

func quarantineNameOf(table catalog.Name) catalog.Name {
	return table.Parent().Child(table.Last() + catalog.QuarantineSuffix)
}

// checkSwaps refuses to rename an entry if a name that is not chosen thereby passes from one entry to another.
func (a *attempt) checkSwaps(all []*item) error {
	if !a.isPartial() {
		return nil
	}
	givenUp, taken := map[string]bool{}, map[string]bool{}
	for _, it := range all {
		from, to := it.movement()
		if from != nil {
			givenUp[from.Key()] = true
		}
		if to != nil {
			taken[to.Key()] = true
		}
	}
	for _, it := range a.items {
		from, to := it.movement()
		if from == nil || to == nil {
			continue
		}
		for _, name := range []catalog.Name{from, to} {
			if !a.only.covers(name) && givenUp[name.Key()] && taken[name.Key()] {
				return catalog.Invalidf("%s renames %s to %s, and the name %s passes from one entry to another there. "+
					"Half of that cannot be merged: add --only %s", a.origin.name, from, to, name, shellWord(name))
			}
		}
	}
	return nil
}

// movement returns the name that the source's change frees on the branch, and the one that it takes. Either may be nil.
func (it *item) movement() (from, to catalog.Name) {
	if it.entry().Kind == catalog.Namespace {
		return nil, nil
	}
	hasSourcesName := func(e *catalog.Entry) bool { return e != nil && e.Name.Key() == it.Source.Name.Key() }
	if it.Source != nil && (hasSourcesName(it.Base) || hasSourcesName(it.Target)) {
		return nil, nil
	}
	if it.Target != nil {
		from = it.Target.Name
	}
	if it.Source != nil {
		to = it.Source.Name
	}
	return from, to
}
