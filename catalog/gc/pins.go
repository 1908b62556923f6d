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
	"github.com/tarn-catalog/tarn/catalog/check"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/gc/internal/reach"
	"github.com/tarn-catalog/tarn/catalog/words"
	"github.com/tarn-catalog/tarn/versioning"
)

const hiveStays = "its files cannot be erased, and stay until `tarn gc` finds it at no ref and in no retained commit"

// Pin is something that keeps old rows of a table. Its Kind is branch, tag, history, snapshot, export, namesake,
// quarantine or samples.
type Pin struct{ Kind, Name, Fate string }

// lineage is what the unexpired commits have of a table, of others that had its name, and of their quarantine tables.
type lineage struct {
	// versions has those that are not erased yet, and erased the others, by their metadata's location.
	versions, erased map[string]*catalog.Entry
	// families has the table's own first, and then so many namesakes.
	families  []string
	namesakes int
	names     []catalog.Name
	// wasHive means that a Hive table has had the name.
	wasHive bool
}

func (s *Service) lineageOf(ctx context.Context, caller catalog.Caller, table *catalog.Entry) (*lineage, error) {
	var commits []versioning.CommitID
	for commit, err := range s.store.Commits(ctx) {
		if err != nil {
			return nil, err
		} else if commit.At.IsZero() {
			commits = append(commits, commit.ID)
		}
	}
	l := &lineage{versions: map[string]*catalog.Entry{}, erased: map[string]*catalog.Entry{}, families: []string{family(table)}}
	if err := s.findRelatives(ctx, caller, table, commits, l); err != nil {
		return nil, err
	}
	var mu sync.Mutex
	return l, reach.NewHistory(s.config.Catalog).Visit(ctx, commits, func(ctx context.Context, v reach.Version) error {
		if !slices.Contains(l.families, family(v.Entry)) {
			return nil
		}
		err := s.checkUnerased(ctx, v.Entry)
		mu.Lock()
		defer mu.Unlock()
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

// findRelatives adds the tables that have had the name and are not on main, and the quarantine tables of all.
func (s *Service) findRelatives(ctx context.Context, caller catalog.Caller, table *catalog.Entry, commits []versioning.CommitID, l *lineage) error {
	main, err := s.config.Catalog.Read(ctx, caller, versioning.Revision{})
	if err != nil {
		return err
	}
	var mu sync.Mutex
	sideOf := map[string]string{}
	err = reach.NewHistory(s.config.Catalog).Visit(ctx, commits, func(ctx context.Context, v reach.Version) error {
		mu.Lock()
		defer mu.Unlock()
		id := family(v.Entry)
		if v.Entry.Kind == catalog.Table && v.Entry.Name.Key() == table.Name.Key() {
			if v.Entry.Format == catalog.Hive {
				l.wasHive = true
			} else if onMain, err := main.IDsWithPrefix(ctx, id); err != nil {
				return err
			} else if len(onMain) == 0 && !slices.Contains(l.families, id) {
				l.families = append(l.families, id)
			}
		}
		if _, isKnown := sideOf[id]; isKnown || !strings.HasSuffix(v.Entry.Name.Last(), check.SideSuffix) || v.Entry.Format != catalog.Iceberg {
			return nil
		}
		file, err := s.config.Iceberg.Files().Parse(ctx, v.Entry.MetadataLocation, false)
		if err == nil {
			sideOf[id] = strings.ToLower(file.Table.Properties[check.SideProperty])
		} else if catalog.KindOf(err).IsRefusal() {
			return nil
		}
		return err
	})
	l.namesakes = len(l.families) - 1
	for side, of := range sideOf {
		if slices.Contains(l.families, of) && !slices.Contains(l.families, side) {
			l.families = append(l.families, side)
		}
	}
	return err
}

// entriesAt returns those of the lineage that a commit has.
func (l *lineage) entriesAt(ctx context.Context, reader *catalog.Reader) (entries []*catalog.Entry, err error) {
	for _, family := range l.families {
		ids, err := reader.IDsWithPrefix(ctx, family)
		for i := 0; i < len(ids) && err == nil; i++ {
			var entry *catalog.Entry
			entry, err = reader.ByID(ctx, ids[i])
			entries = append(entries, entry)
		}
		if err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func (s *Service) pinsOf(ctx context.Context, table *catalog.Entry, l *lineage) (pins []Pin, exports []int64, err error) {
	refs, err := s.allRefs(ctx)
	for i := 0; i < len(refs) && err == nil; i++ {
		var more []Pin
		more, err = s.pinsAt(ctx, table, l, refs[i])
		pins = append(pins, more...)
	}
	if err != nil {
		return nil, nil, err
	}
	pins = append(pins, Pin{"history", words.Count(len(l.versions), "version"), "none can be read or restored any more"})
	if l.wasHive {
		pins = append(pins, Pin{"namesake", "a Hive table", hiveStays})
	}
	file, err := s.config.Iceberg.Files().Of(ctx, table)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(file.Table.Refs)) {
		if name != metadata.MainBranch {
			pins = append(pins, Pin{"snapshot", name, fmt.Sprintf("this %s of the table itself goes, with any rows that only it has", file.Table.Refs[name].Type)})
		}
	}
	all, err := s.allExports(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, export := range all {
		tables, err := s.db.ExportTables(ctx, export.ID)
		if err != nil {
			return nil, nil, err
		}
		for _, exported := range tables {
			if slices.Contains(l.families, catalog.SharedID(exported.TableID)) {
				pins, exports = append(pins, Pin{"export", fmt.Sprintf("%d to %s", export.ID, export.Destination), "it is deleted, with all its tables"}), append(exports, export.ID)
				break
			}
		}
	}
	runs, err := s.config.Checks.ForgetSamples(ctx, l.names, true)
	if runs > 0 {
		pins = append(pins, Pin{"samples", words.Count(runs, "run") + " of the checks", "their samples and messages about it are removed"})
	}
	return pins, exports, err
}

func (s *Service) pinsAt(ctx context.Context, table *catalog.Entry, l *lineage, ref versioning.Ref) (pins []Pin, err error) {
	reader, err := s.config.Catalog.ReadCommit(ctx, ref.Head)
	if err != nil {
		return nil, err
	}
	entries, err := l.entriesAt(ctx, reader)
	for _, entry := range entries {
		pin := Pin{Kind: string(ref.Kind), Name: ref.Name}
		switch {
		case l.versions[entry.MetadataLocation] == nil:
			continue
		case slices.Contains(l.families[1:1+l.namesakes], family(entry)):
			pin = Pin{"namesake", fmt.Sprintf("%s at %s", entry.Name, ref.Name), "this other table of the name is erased whole, and dropped from a branch"}
		case family(entry) != family(table):
			pin = Pin{"quarantine", fmt.Sprintf("%s at %s", entry.Name, ref.Name), "it is erased whole, and dropped from a branch"}
		case ref.Kind == versioning.Tag || entry.ID != table.ID:
			pin.Fate = fmt.Sprintf("%s cannot be read there any more; its other tables stay", entry.Name)
		case ref.Name == versioning.DefaultBranch:
			pin.Fate = "the table keeps its rows, and loses its earlier snapshots and statistics"
		case entry.MetadataLocation == table.MetadataLocation:
			pin.Fate = "it keeps the same rows as main"
		default:
			pin.Fate = "it gets main's rows, and loses any changes of its own to the table"
		}
		pins = append(pins, pin)
	}
	return pins, err
}
