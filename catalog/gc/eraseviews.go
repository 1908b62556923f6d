package gc

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/fileset"
	"github.com/tarn-catalog/tarn/versioning"
)

// A materialized view holds copies of rows that no filter on the table can find, and an engine can fill it again. So
// each version of one that reads an erased table is replaced by one that was never refreshed.

// knownView is all that the retained commits have of a view, materialized or not.
type knownView struct {
	id    string
	names []catalog.Name
	// unread has the versions whose query is not in queries yet. Each there follows its default namespace.
	unread  []*catalog.Entry
	queries map[string]bool
	// storages has the versions of the table with its rows, by their metadata's location.
	storages map[string]*catalog.Entry
	// sources has the tables that its refreshes have named.
	sources           map[string]catalog.Name
	hasUnnamedSources bool
}

// viewEraser empties the materialized views that read the tables of a scope.
type viewEraser struct {
	*Service
	scope *scope
	// mu guards views.
	mu    sync.Mutex
	views map[string]*knownView
	// ofTables has the metadata of all tables, since a view's can be registered as one.
	ofTables fileset.Keys
	// dependents are emptied, and shared would be if they were not tables too. Both are in the order of their ids.
	dependents, shared []*knownView
	// emptied has the new location of each version, or "" if it stays, and replaced the files of the old ones.
	emptied  map[string]string
	replaced []string
	walker   *walker
}

func (s *Service) newViewEraser(of *scope) *viewEraser {
	return &viewEraser{
		Service: s, scope: of, views: map[string]*knownView{}, emptied: map[string]string{},
		walker: &walker{formats: s.config.Formats, isSerial: true},
	}
}

// add takes the views of commits that the scope has taken already.
func (e *viewEraser) add(ctx context.Context, commits []versioning.CommitID) error {
	if err := e.newHistory().visit(ctx, commits, e.addVersion); err != nil {
		return err
	}
	all := slices.Collect(maps.Values(e.views))
	if slices.ContainsFunc(all, (*knownView).needsQuery) {
		for _, view := range all {
			if err := e.readQueries(ctx, view); err != nil {
				return err
			}
		}
	}
	e.findDependents(all)
	return nil
}

func (e *viewEraser) addVersion(ctx context.Context, v format.Walk) error {
	entry := v.Entry
	if entry.Kind == catalog.Table && !entry.IsViewStorage {
		e.ofTables.Add(fileset.KeyOf(entry.MetadataLocation))
		return nil
	}
	var refresh format.Refresh
	if entry.IsViewStorage {
		var err error
		refresh, err = e.upkeepOf(entry).LastRefresh(ctx, entry)
		if e.isOutage(ctx, entry, err) {
			return err
		}
		refresh.HasUnnamedSources = refresh.HasUnnamedSources || err != nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.views[entry.ID] == nil {
		e.views[entry.ID] = &knownView{
			id: entry.ID, queries: map[string]bool{}, storages: map[string]*catalog.Entry{},
			sources: map[string]catalog.Name{},
		}
	}
	e.views[entry.ID].add(entry, refresh)
	return nil
}

// isOutage is false for a version that is damaged, which must not hold up the erasure of a table that it never read.
func (e *viewEraser) isOutage(ctx context.Context, entry *catalog.Entry, err error) bool {
	return err != nil && format.Fault{Location: entry.MetadataLocation, Err: err}.IsOutage(ctx, e.files)
}

func (v *knownView) add(entry *catalog.Entry, refresh format.Refresh) {
	if !slices.ContainsFunc(v.names, func(name catalog.Name) bool { return name.Key() == entry.Name.Key() }) {
		v.names = append(v.names, entry.Name)
	}
	if !entry.IsViewStorage {
		v.unread = append(v.unread, entry)
		return
	}
	v.storages[entry.MetadataLocation] = entry
	v.hasUnnamedSources = v.hasUnnamedSources || refresh.HasUnnamedSources
	for _, source := range refresh.Sources {
		v.sources[source.Key()] = source
	}
}

// needsQuery is true of a materialized view whose refreshes do not tell all that it reads. The first may be running.
func (v *knownView) needsQuery() bool {
	return len(v.storages) > 0 && (v.hasUnnamedSources || len(v.sources) == 0)
}

func (e *viewEraser) readQueries(ctx context.Context, view *knownView) error {
	for _, entry := range view.unread {
		query, err := e.config.Formats.Of(entry).QueryOf(ctx, entry)
		if e.isOutage(ctx, entry, err) {
			return err
		}
		for _, text := range query.Texts {
			view.queries[strings.Join(query.Namespace, ".")+" "+text] = true
		}
	}
	view.unread = nil
	return nil
}

// findDependents follows the rows from the tables through views of both kinds.
func (e *viewEraser) findDependents(rest []*knownView) {
	var found []*knownView
	for names := slices.Clone(e.scope.names); len(names) > 0; names = names[1:] {
		name := names[0]
		isNamedIn := mentionOf(name)
		rest = slices.DeleteFunc(rest, func(view *knownView) bool {
			if !view.reads(name, isNamedIn) {
				return false
			}
			found, names = append(found, view), append(names, view.names...)
			return true
		})
	}
	slices.SortFunc(found, func(a, b *knownView) int { return strings.Compare(a.id, b.id) })
	e.dependents, e.shared = nil, nil
	isTable := func(location string) bool { return e.ofTables.Has(fileset.KeyOf(location)) }
	for _, view := range found {
		switch {
		case len(view.storages) == 0 || slices.Contains(e.scope.ids, view.id): // a namesake is erased as a table
		case slices.ContainsFunc(slices.Collect(maps.Keys(view.storages)), isTable):
			e.shared = append(e.shared, view)
		default:
			e.dependents = append(e.dependents, view)
		}
	}
}

// mentionOf errs on the side of yes: a table's name and its namespace count wherever they are words of a query.
func mentionOf(table catalog.Name) func(query string) bool {
	name := regexp.MustCompile(`(?i)(^|\W)` + regexp.QuoteMeta(table.Last()) + `($|\W)`)
	namespace := regexp.MustCompile(`(?i)(^|\W)` + regexp.QuoteMeta(table.Parent().Last()) + `($|\W|__)`)
	return func(query string) bool { return name.MatchString(query) && namespace.MatchString(query) }
}

func (v *knownView) reads(table catalog.Name, isNamedIn func(query string) bool) bool {
	for _, source := range v.sources {
		if isSpellingOf(source, table) {
			return true
		}
	}
	isPlain := len(v.storages) == 0
	return (isPlain || v.needsQuery()) && slices.ContainsFunc(slices.Collect(maps.Keys(v.queries)), isNamedIn)
}

// isSpellingOf allows for the revision that an engine may have after the namespace.
func isSpellingOf(source, table catalog.Name) bool {
	rest, isInNamespace := strings.CutPrefix(
		strings.ToLower(strings.Join(source.Parent(), ".")), strings.ToLower(strings.Join(table.Parent(), ".")))
	return isInNamespace && strings.EqualFold(source.Last(), table.Last()) &&
		(rest == "" || strings.HasPrefix(rest, "@") || strings.HasPrefix(rest, "__"))
}

func (e *viewEraser) ids() (ids []string) {
	for _, view := range e.dependents {
		ids = append(ids, view.id)
	}
	return ids
}

func (e *viewEraser) plan(add func(kind, name, fate string)) {
	describe := func(views []*knownView, fate string) {
		var lines []string
		for _, view := range views {
			var names []string
			for _, name := range view.names {
				names = append(names, name.String())
			}
			slices.Sort(names)
			lines = append(lines, strings.Join(names, " or "))
		}
		slices.Sort(lines)
		for _, line := range lines {
			add("view", line, fate)
		}
	}
	describe(e.dependents, "this materialized view loses all its stored rows in every revision: refresh it afterwards")
	describe(e.shared, "this materialized view keeps its rows, since its files are registered as a table too")
}

// rewrite adds the emptied versions to those of the tables, and writes the ones that are new.
func (e *viewEraser) rewrite(ctx context.Context, to *format.RewrittenVersions) error {
	storages := map[string]*catalog.Entry{}
	for _, view := range e.dependents {
		maps.Copy(storages, view.storages)
	}
	for old, storage := range storages {
		if _, isDone := e.emptied[old]; !isDone {
			if err := e.empty(ctx, storage); err != nil {
				return err
			}
		}
		if location := e.emptied[old]; location != "" {
			to.Versions = append(to.Versions, format.RewrittenVersion{Old: old, New: location})
		}
	}
	to.Replaced = append(to.Replaced, e.replaced...)
	return nil
}

// empty notes the files that the version names. All others in the view's folders go after the switch.
func (e *viewEraser) empty(ctx context.Context, storage *catalog.Entry) error {
	location, err := e.upkeepOf(storage).WriteUnrefreshed(ctx, storage)
	e.emptied[storage.MetadataLocation] = location
	if location == "" || err != nil {
		return err
	}
	faults, err := e.walker.walk(ctx, walkOf(storage), func(location string, role format.Role) {
		if role == format.Root || role == format.Index || role == format.Content {
			e.replaced = append(e.replaced, location)
		}
	})
	return cmp.Or(err, e.outageAmong(ctx, faults))
}

// outageAmong passes over the files that cannot be read, unless that is the store's fault.
func (s *Service) outageAmong(ctx context.Context, faults []format.Fault) error {
	for _, fault := range faults {
		if fault.IsOutage(ctx, s.files) {
			return fault.Err
		}
	}
	return nil
}
