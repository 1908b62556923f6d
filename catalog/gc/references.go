package gc

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/words"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

const unerasableStays = "its files cannot be erased, " +
	"and stay until `tarn gc` finds it at no ref and in no retained commit"

// scope is what the unexpired commits have of a table, of others that had its name, and of their quarantine tables.
type scope struct {
	*Service
	table *catalog.Entry
	// versions has those that are not erased yet, and erased the others, by their metadata's location.
	versions, erased map[string]*catalog.Entry
	// ids has the table's own first, and then so many namesakes.
	ids       []string
	namesakes int
	names     []catalog.Name
	// upkeeps has that of each one's own format, by its id.
	upkeeps map[string]format.Upkeep
	// unerasable describes a table that has had the name, if its format cannot be erased.
	unerasable string
}

func (s *Service) scopeOf(ctx context.Context, caller catalog.Caller, table *catalog.Entry) (*scope, error) {
	var commits []versioning.CommitID
	for commit, err := range s.store.Commits(ctx) {
		if err != nil {
			return nil, err
		}
		if commit.At.IsZero() {
			commits = append(commits, commit.ID)
		}
	}
	l := s.newScope(table)
	return l, l.add(ctx, caller, commits)
}

func (s *Service) newScope(table *catalog.Entry) *scope {
	l := &scope{Service: s, table: table, ids: []string{sharedID(table)}, upkeeps: map[string]format.Upkeep{}}
	l.versions, l.erased = map[string]*catalog.Entry{}, map[string]*catalog.Entry{}
	return l
}

// add adds what some commits have.
func (l *scope) add(ctx context.Context, caller catalog.Caller, commits []versioning.CommitID) error {
	if err := l.addRelatedTables(ctx, caller, commits); err != nil {
		return err
	}
	var mu sync.Mutex
	return l.newHistory().visit(ctx, commits, func(ctx context.Context, v format.Walk) error {
		if !slices.Contains(l.ids, sharedID(v.Entry)) {
			return nil
		}
		err := l.CheckUnerased(ctx, v.Entry)
		mu.Lock()
		defer mu.Unlock()
		if upkeep := l.upkeepOf(v.Entry); upkeep != nil {
			l.upkeeps[sharedID(v.Entry)] = upkeep
		}
		if !slices.ContainsFunc(l.names, func(name catalog.Name) bool { return name.Key() == v.Entry.Name.Key() }) {
			l.names = append(l.names, v.Entry.Name)
		}
		if errors.Is(err, catalog.ErrErased) {
			l.erased[v.Entry.MetadataLocation] = v.Entry
			return nil
		}
		l.versions[v.Entry.MetadataLocation] = v.Entry
		return err
	})
}

// addRelatedTables adds the tables that have had the name and are not on main, and the quarantine tables of all.
func (l *scope) addRelatedTables(ctx context.Context, caller catalog.Caller, commits []versioning.CommitID) error {
	main, err := l.config.Catalog.Read(ctx, caller, versioning.Revision{})
	if err != nil {
		return err
	}
	var mu sync.Mutex
	quarantineOf := map[string]string{}
	err = l.newHistory().visit(ctx, commits, func(ctx context.Context, v format.Walk) error {
		mu.Lock()
		defer mu.Unlock()
		id, upkeep := sharedID(v.Entry), l.upkeepOf(v.Entry)
		if v.Entry.Kind == catalog.Table && v.Entry.Name.Key() == l.table.Name.Key() {
			if upkeep == nil {
				l.unerasable = "a " + l.config.Formats.Of(v.Entry).Facts().Title + " table"
			} else if onMain, err := main.IDsWithPrefix(ctx, id); err != nil {
				return err
			} else if len(onMain) == 0 && !slices.Contains(l.ids, id) {
				l.namesakes++
				l.ids = slices.Insert(l.ids, l.namesakes, id)
			}
		}
		_, isKnown := quarantineOf[id]
		if isKnown || !strings.HasSuffix(v.Entry.Name.Last(), catalog.QuarantineSuffix) || upkeep == nil {
			return nil
		}
		of, err := upkeep.Property(ctx, v.Entry, catalog.QuarantineProperty)
		if err == nil {
			quarantineOf[id] = strings.ToLower(of)
		} else if catalog.KindOf(err).IsRefusal() {
			return nil
		}
		return err
	})
	for side, of := range quarantineOf {
		if slices.Contains(l.ids, of) && !slices.Contains(l.ids, side) {
			l.ids = append(l.ids, side)
		}
	}
	return err
}

func (l *scope) references(ctx context.Context) (found []client.Pin, exports []int64, err error) {
	add := func(kind, name, fate string) { found = append(found, client.Pin{Kind: kind, Name: name, Fate: fate}) }
	refs, err := l.allRefs(ctx)
	for i := 0; i < len(refs) && err == nil; i++ {
		err = l.referencesAt(ctx, refs[i], add)
	}
	if err != nil {
		return nil, nil, err
	}
	add("history", words.Count(len(l.versions), "version"), "none can be read or restored any more")
	if l.unerasable != "" {
		add("namesake", l.unerasable, unerasableStays)
	}
	kinds, err := l.upkeepOf(l.table).OwnRefs(ctx, l.table)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		add("snapshot", name, "this "+kinds[name]+" of the table itself goes, with any rows that only it has")
	}
	all, err := l.exportsOf(ctx, l.ids)
	if err != nil {
		return nil, nil, err
	}
	for _, export := range all {
		add("export", fmt.Sprintf("%d to %s", export.ID, export.Destination), "it is deleted, with all its tables")
		exports = append(exports, export.ID)
	}
	runs, err := l.config.Checks.ForgetSamples(ctx, l.names, true)
	if runs > 0 {
		add("samples", words.Count(runs, "run")+" of the checks", "their samples and messages about it are removed")
	}
	return found, exports, err
}

// exportsOf returns the exports that have one of some tables, by their shared ids.
func (s *Service) exportsOf(ctx context.Context, ids []string) (found []postgres.Export, _ error) {
	all, err := s.allExports(ctx)
	isMeant := func(t postgres.ExportTable) bool { return slices.Contains(ids, catalog.SharedID(t.TableID)) }
	for _, export := range all {
		tables, err := s.db.ExportTables(ctx, export.ID)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(tables, isMeant) {
			found = append(found, export)
		}
	}
	return found, err
}

func (l *scope) referencesAt(ctx context.Context, ref versioning.Ref, add func(kind, name, fate string)) error {
	entries, err := l.entriesAt(ctx, ref.Head, l.ids)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		kind, at := string(ref.Kind), fmt.Sprintf("%s at %s", entry.Name, ref.Name)
		switch {
		case l.versions[entry.MetadataLocation] == nil:
		case slices.Contains(l.ids[1:1+l.namesakes], sharedID(entry)):
			add("namesake", at, "this other table of the name is erased whole, and dropped from a branch")
		case sharedID(entry) != sharedID(l.table):
			add("quarantine", at, "it is erased whole, and dropped from a branch")
		case ref.Kind == versioning.Tag || entry.ID != l.table.ID:
			add(kind, ref.Name, fmt.Sprintf("%s cannot be read there any more; its other tables stay", entry.Name))
		case ref.Name == versioning.DefaultBranch:
			add(kind, ref.Name, "the table keeps its rows, and loses its earlier snapshots and statistics")
		case entry.MetadataLocation == l.table.MetadataLocation:
			add(kind, ref.Name, "it keeps the same rows as main")
		default:
			add(kind, ref.Name, "it gets main's rows, and loses any changes of its own to the table")
		}
	}
	return nil
}
