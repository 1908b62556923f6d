package export

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/export/internal/registry"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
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
				err = invalid("invalid name %q: it takes no revision, as all tables of an export come from one", text)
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
	return (s.isEverything() || slices.ContainsFunc(s.tables, is) || slices.ContainsFunc(s.namespaces, table.Parent().Within)) &&
		!slices.ContainsFunc(s.excluded, table.Within)
}

// chosen is what a selection comes to at one commit.
type chosen struct {
	tables []*catalog.Entry
	notes  []string
}

// choose finds the job's tables, in the order of the selection.
func (j job) choose(ctx context.Context, reader *catalog.Reader) (c chosen, err error) {
	if err := j.checkExclusions(ctx, reader); err != nil {
		return c, err
	}
	seen, passedOver := map[string]bool{}, map[string]int{}
	add := func(entry *catalog.Entry, isNamed bool) error {
		if seen[entry.ID] || slices.ContainsFunc(j.selection.excluded, entry.Name.Within) {
			return nil
		}
		seen[entry.ID] = true
		switch kind, err := j.unfit(reader, entry); {
		case err != nil:
			return err
		case kind != "" && isNamed:
			return invalid("%s cannot be exported: it is one of the %s", entry.Name, kind)
		case kind != "":
			passedOver[kind]++
		default:
			c.tables = append(c.tables, entry)
		}
		return nil
	}
	for _, name := range j.selection.tables {
		entry, err := reader.Find(ctx, name)
		if entry == nil && err == nil && j.isAutomatic {
			c.notes = append(c.notes, fmt.Sprintf("The commit has no table %s.", name))
			continue
		} else if entry == nil && err == nil {
			err = catalog.ErrMissing(catalog.Table, name)
		}
		if err == nil {
			err = add(entry, true)
		}
		if err != nil {
			return c, err
		}
	}
	namespaces := j.selection.namespaces
	if j.selection.isEverything() {
		namespaces = []catalog.Name{nil}
	}
	for _, namespace := range namespaces {
		for listed, err := range reader.List(ctx, catalog.Scope{Namespace: namespace, Deep: true}) {
			if j.isAutomatic && catalog.KindOf(err) == catalog.NoSuchNamespace {
				c.notes = append(c.notes, fmt.Sprintf("The commit has no namespace %s.", namespace))
				break
			}
			var entry *catalog.Entry
			if err == nil {
				entry, err = reader.ByID(ctx, listed.ID)
			}
			if err == nil {
				err = add(entry, false)
			}
			if err != nil {
				return c, err
			}
		}
	}
	for kind, count := range passedOver {
		c.notes = append(c.notes, fmt.Sprintf("Left out: %d of the %s.", count, kind))
	}
	slices.Sort(c.notes)
	return c, j.checkNames(c.tables)
}

// checkExclusions refuses a misspelt name, which would publish what was to stay private.
func (j job) checkExclusions(ctx context.Context, reader *catalog.Reader) error {
	for _, name := range j.selection.excluded {
		entry, err := reader.FindNamespace(ctx, name)
		if entry == nil && err == nil && len(name) > 1 {
			entry, err = reader.Find(ctx, name)
		}
		if err != nil {
			return err
		} else if entry == nil && !j.isAutomatic {
			return catalog.Errorf(catalog.NoSuchTable, "there is no table or namespace %s to exclude", name)
		}
	}
	return nil
}

// unfit names the kind of entry, if it is one that the job passes over.
func (j job) unfit(reader *catalog.Reader, entry *catalog.Entry) (string, error) {
	table, err := hivetable.Of(reader, entry)
	switch {
	case err != nil:
		return "", err
	case entry.Kind == catalog.View:
		return "views, which have no files", nil
	case table.Parameters[registry.OwnerParameter] != "":
		return "tables that an export has made", nil
	case j.Kind == Iceberg && entry.Format != catalog.Iceberg:
		return "Hive tables, which have no Iceberg metadata", nil
	}
	return "", nil
}

func (j job) checkNames(tables []*catalog.Entry) error {
	taken := map[exportedName]catalog.Name{}
	for _, entry := range tables {
		name := j.nameOf(entry.Name)
		if other := taken[name]; other != nil {
			return invalid("%s and %s would both be exported as %s: put %s in the database's name, or exclude one", other, entry.Name, name, namespaceMark)
		}
		taken[name] = entry.Name
	}
	return nil
}
