package export

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/versioning"
)

// selection is the tables that an export covers, whichever of them a commit has.
type selection struct {
	tables, namespaces, excluded []catalog.Name
}

func parseSelection(settings Settings) (s selection, err error) {
	parse := func(texts []string) (names []catalog.Name) {
		for _, text := range texts {
			name, revision, invalidName := catalog.ParseName(text, versioning.Revision{})
			if invalidName != nil {
				err = invalidName
			} else if revision != (versioning.Revision{}) {
				err = catalog.Invalidf(
					"invalid name %q: it takes no revision, as all tables of an export come from one", text)
			}
			names = append(names, name)
		}
		return names
	}
	s = selection{parse(settings.Tables), parse(settings.Namespaces), parse(settings.Exclude)}
	return s, err
}

func (s selection) isEverything() bool { return len(s.tables)+len(s.namespaces) == 0 }

func (s selection) covers(table catalog.Name) bool {
	is := func(name catalog.Name) bool { return name.Key() == table.Key() }
	isNamed := slices.ContainsFunc(s.tables, is) || slices.ContainsFunc(s.namespaces, table.Parent().Within)
	return (s.isEverything() || isNamed) && !slices.ContainsFunc(s.excluded, table.Within)
}

// choose reads the revision, and finds the run's tables there, in the order of the selection.
func (r *run) choose(ctx context.Context) (err error) {
	r.reader, err = r.config.Catalog.Read(ctx, r.caller, r.revision)
	if err != nil {
		return err
	}
	r.tables, r.details.Notes = nil, nil
	if err := r.checkExclusions(ctx); err != nil {
		return err
	}
	seen, passedOver := map[string]bool{}, map[string]int{}
	add := func(entry *catalog.Entry, isNamed bool) error {
		if seen[entry.ID] || slices.ContainsFunc(r.selection.excluded, entry.Name.Within) {
			return nil
		}
		seen[entry.ID] = true
		kind, err := r.config.Formats.Of(entry).LeftOutAs(entry, r.Kind == client.IcebergExport)
		if entry.Kind == catalog.View {
			kind = "views, which have no files"
		}
		switch {
		case err != nil:
			return err
		case kind != "" && isNamed:
			return catalog.Invalidf("%s cannot be exported: it is one of the %s", entry.Name, kind)
		case kind != "":
			passedOver[kind]++
		default:
			r.tables = append(r.tables, entry)
		}
		return nil
	}
	for _, name := range r.selection.tables {
		entry, err := r.reader.Find(ctx, name)
		switch {
		case err != nil:
		case entry != nil:
			err = add(entry, true)
		case r.isAutomatic:
			r.notef("The commit has no table %s.", name)
		default:
			err = catalog.ErrMissing(catalog.Table, name)
		}
		if err != nil {
			return err
		}
	}
	namespaces := r.selection.namespaces
	if r.selection.isEverything() {
		namespaces = []catalog.Name{nil}
	}
	all := func(*catalog.Listed) bool { return true }
	for _, namespace := range namespaces {
		for entry, err := range r.reader.Entries(ctx, catalog.Scope{Namespace: namespace, Deep: true}, all) {
			if r.isAutomatic && catalog.KindOf(err) == catalog.NoSuchNamespace {
				r.notef("The commit has no namespace %s.", namespace)
				break
			}
			if err == nil {
				err = add(entry, false)
			}
			if err != nil {
				return err
			}
		}
	}
	for kind, count := range passedOver {
		r.notef("Left out: %d of the %s.", count, kind)
	}
	slices.Sort(r.details.Notes)
	return r.checkNames()
}

// checkExclusions refuses a misspelt name, which would publish what was to stay private.
func (r *run) checkExclusions(ctx context.Context) error {
	for _, name := range r.selection.excluded {
		entry, err := r.reader.FindNamespace(ctx, name)
		if entry == nil && err == nil && len(name) > 1 {
			entry, err = r.reader.Find(ctx, name)
		}
		if err != nil {
			return err
		}
		if entry == nil && !r.isAutomatic {
			return catalog.Errorf(catalog.NoSuchTable, "there is no table or namespace %s to exclude", name)
		}
	}
	return nil
}

func (r *run) checkNames() error {
	taken := map[exportedName]catalog.Name{}
	for _, entry := range r.tables {
		name := r.nameOf(entry.Name)
		if other := taken[name]; other != nil {
			return catalog.Invalidf(
				"%s and %s would both be exported as %s: put %s in the database's name, or exclude one",
				other, entry.Name, name, namespaceMark)
		}
		taken[name] = entry.Name
	}
	return nil
}
