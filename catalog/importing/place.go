package importing

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
)

const (
	changedInTarn = "it has changed in Tarn only"
	changedInBoth = "it has changed both in the source and in Tarn, and Tarn's version stays; to take the source's, drop it in Tarn and import again"
)

// placement decides, inside an import's transaction, what becomes of each candidate. The decision is
// three-way: Entry.Imported is the base, against which the source or Tarn may have moved.
type placement struct {
	w *catalog.Writer
	// spellings holds the source's names that Tarn takes for one.
	spellings map[slot][]catalog.Name
	// ambiguous holds namespaces that were skipped for their case, as spelled.
	ambiguous map[string]bool
}

// slot is a place for one name. Views have those of tables.
type slot struct {
	kind catalog.Kind
	key  string
}

func slotOf(kind catalog.Kind, name catalog.Name) slot {
	if kind == catalog.View {
		kind = catalog.Table
	}
	return slot{kind, name.Key()}
}

type verdict struct {
	outcome    Outcome
	reason     string
	partitions Counts
}

func placeAll(ctx context.Context, w *catalog.Writer, candidates []*candidate) ([]Line, error) {
	p := placement{w: w, spellings: map[slot][]catalog.Name{}, ambiguous: map[string]bool{}}
	for _, c := range candidates {
		at := slotOf(c.Kind, c.Name)
		p.spellings[at] = append(p.spellings[at], c.Name)
	}
	report := make([]Line, len(candidates))
	for i, c := range candidates {
		v, err := p.place(ctx, c)
		if err != nil && !catalog.KindOf(err).IsRefusal() {
			return nil, err
		} else if err != nil {
			v = verdict{outcome: Skipped, reason: err.Error()}
		}
		report[i] = Line{Kind: c.Kind, Name: c.Name, Outcome: v.outcome, Reason: cmp.Or(v.reason, c.note)}
		if v.outcome != Skipped && c.Table != nil && len(c.Table.PartitionKeys)+v.partitions.Dropped > 0 {
			v.partitions.Total, report[i].Partitions = len(c.Partitions), &v.partitions
		}
	}
	return report, nil
}

func skip(format string, args ...any) (verdict, error) {
	return verdict{outcome: Skipped, reason: fmt.Sprintf(format, args...)}, nil
}

func (p placement) place(ctx context.Context, c *candidate) (verdict, error) {
	if c.Name.Validate() != nil {
		return skip("%s", c.Problem)
	}
	named, err := p.w.Holder(ctx, c.Kind, c.Name)
	if err != nil {
		return verdict{}, err
	}
	if clash := p.caseClash(c, named); clash != "" || c.Problem != "" {
		return skip("%s", cmp.Or(clash, c.Problem))
	}
	if c.Kind == catalog.Namespace {
		return p.placeNamespace(ctx, c, named)
	}
	if c.entry.Format == catalog.Hive && p.isRepeated(c) {
		return skip("the source lists it twice")
	}
	return p.placeContent(ctx, c, named)
}

func (p placement) isRepeated(c *candidate) bool {
	names, same := p.spellings[slotOf(c.Kind, c.Name)], func(name catalog.Name) bool { return slices.Equal(name, c.Name) }
	return slices.ContainsFunc(names[slices.IndexFunc(names, same)+1:], same)
}

// caseClash lets only the spelling that Tarn already has through, where the source has several.
func (p placement) caseClash(c *candidate, named *catalog.Entry) string {
	for parent := c.Name.Parent(); len(parent) > 0; parent = parent.Parent() {
		if p.ambiguous[parent.String()] {
			return fmt.Sprintf("its namespace %s differs only in case from another", parent)
		}
	}
	for _, other := range p.spellings[slotOf(c.Kind, c.Name)] {
		spelledOtherwise := other.Last() != c.Name.Last() && slices.Equal(other.Parent(), c.Name.Parent())
		if spelledOtherwise && (named == nil || named.Name.Last() != c.Name.Last()) {
			if c.Kind == catalog.Namespace {
				p.ambiguous[c.Name.String()] = true
			}
			return fmt.Sprintf("its name differs only in case from %s, and Tarn ignores case: rename one in the source", other)
		}
	}
	return ""
}

func (p placement) add(ctx context.Context, c *candidate) (verdict, error) {
	if err := p.w.EnsureNamespace(ctx, c.Name.Parent()); err != nil {
		return verdict{}, err
	}
	return verdict{outcome: Added, partitions: Counts{Added: len(c.Partitions)}}, p.put(ctx, &c.entry, c.parts)
}

func (p placement) put(ctx context.Context, entry *catalog.Entry, parts map[string]string) error {
	if err := p.w.ReuseForeignFiles(ctx, entry); err != nil {
		return err
	} else if err := p.w.Put(ctx, *entry); err != nil || len(parts) == 0 {
		return err
	}
	return p.w.EditParts(ctx, entry.ID, parts)
}

func (p placement) placeNamespace(ctx context.Context, c *candidate, mine *catalog.Entry) (verdict, error) {
	switch {
	case mine == nil:
		return p.add(ctx, c)
	case mine.Imported == c.entry.Imported || maps.Equal(mine.Properties, c.entry.Properties):
		return verdict{outcome: Unchanged}, nil
	case digest(mine.Properties) != cmp.Or(mine.Imported, digest(nil)):
		return skip("its properties were set in Tarn and differ from the source's, so they stay; its content is still imported")
	}
	mine.Properties, mine.Imported = c.entry.Properties, c.entry.Imported
	return verdict{outcome: Updated}, p.w.Put(ctx, *mine)
}

func (p placement) placeContent(ctx context.Context, c *candidate, mine *catalog.Entry) (verdict, error) {
	if mine == nil {
		twin, err := p.w.ByID(ctx, c.entry.ID)
		switch {
		case err != nil:
			return verdict{}, err
		case twin != nil:
			return skip("Tarn has this %s as %s: it was renamed on one side, or the source has it twice; give it one name on both", c.Kind, twin.Name)
		}
		return p.add(ctx, c)
	}
	switch {
	case mine.Kind != c.Kind || mine.Format != c.entry.Format || catalog.SharedID(mine.ID) != c.entry.ID:
		return skip("its name is taken by another %s in Tarn: drop or rename that one", mine.Kind)
	case mine.Format == catalog.Hive:
		return p.placeHive(ctx, c, mine)
	case mine.MetadataLocation == c.MetadataLocation:
		return verdict{outcome: Unchanged}, nil
	case mine.Imported == c.MetadataLocation:
		return verdict{outcome: Unchanged, reason: changedInTarn}, nil
	case !mine.IsForeign:
		return skip("it is Tarn's own %s, and the source has another version of it", c.Kind)
	case mine.MetadataLocation != mine.Imported && mine.MetadataLocation != c.descendsFrom:
		return skip(changedInBoth)
	}
	mine.MetadataLocation, mine.Imported = c.MetadataLocation, c.MetadataLocation
	return verdict{outcome: Updated}, p.put(ctx, mine, nil)
}
