package gc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize/english"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/check"
	"github.com/tarn-catalog/tarn/catalog/iceberg"
	"github.com/tarn-catalog/tarn/catalog/internal/reach"
	"github.com/tarn-catalog/tarn/versioning"
)

// Pin is something that keeps old rows of a table. Its Kind is branch, tag, history, export, quarantine or samples.
type Pin struct{ Kind, Name, Fate string }

// lineage is what the unexpired commits have of a table and of its quarantine tables.
type lineage struct {
	// versions has those that are not erased yet, and erased the others, by their metadata's location.
	versions, erased map[string]*catalog.Entry
	// families has the table's own first.
	families []string
	names    []catalog.Name
}

func (s *Service) lineageOf(ctx context.Context, table *catalog.Entry) (*lineage, error) {
	var commits []versioning.CommitID
	for commit, err := range s.store.Commits(ctx) {
		if err != nil {
			return nil, err
		} else if commit.At.IsZero() {
			commits = append(commits, commit.ID)
		}
	}
	l := &lineage{versions: map[string]*catalog.Entry{}, erased: map[string]*catalog.Entry{}, families: []string{family(table)}}
	var mu sync.Mutex
	isSide := map[string]bool{}
	err := reach.NewHistory(s.config.Catalog).Visit(ctx, commits, func(ctx context.Context, v reach.Version) (err error) {
		mu.Lock()
		defer mu.Unlock()
		if _, isKnown := isSide[family(v.Entry)]; !isKnown && strings.HasSuffix(v.Entry.Name.Last(), check.SideSuffix) && v.Entry.Format == catalog.Iceberg {
			file, err := s.config.Iceberg.Files().Parse(ctx, v.Entry.MetadataLocation, false)
			if err != nil && !catalog.KindOf(err).IsRefusal() {
				return err
			} else if err == nil {
				if isSide[family(v.Entry)] = strings.EqualFold(file.Table.Properties[check.SideProperty], family(table)); isSide[family(v.Entry)] {
					l.families = append(l.families, family(v.Entry))
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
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
	pins = append(pins, Pin{"history", english.Plural(len(l.versions), "version", ""), "none can be read or restored any more"})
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
			if slices.Contains(l.families, iceberg.Family(exported.TableID)) {
				pins, exports = append(pins, Pin{"export", fmt.Sprintf("%d to %s", export.ID, export.Destination), "it is deleted, with all its tables"}), append(exports, export.ID)
				break
			}
		}
	}
	runs, err := s.config.Checks.ForgetSamples(ctx, l.names, true)
	if runs > 0 {
		pins = append(pins, Pin{"samples", english.Plural(runs, "run", "") + " of the checks", "their samples and messages about it are removed"})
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
		case family(entry) != family(table):
			pin = Pin{"quarantine", fmt.Sprintf("%s at %s", entry.Name, ref.Name), "it is erased whole, and dropped from a branch"}
		case ref.Kind == versioning.Tag || entry.ID != table.ID:
			pin.Fate = fmt.Sprintf("%s cannot be read there any more; its other tables stay", entry.Name)
		case ref.Name == versioning.DefaultBranch:
			pin.Fate = "the table keeps its rows, and loses its earlier snapshots, tags and statistics"
		case entry.MetadataLocation == table.MetadataLocation:
			pin.Fate = "it keeps the same rows as main"
		default:
			pin.Fate = "it gets main's rows, and loses any changes of its own to the table"
		}
		pins = append(pins, pin)
	}
	return pins, err
}
