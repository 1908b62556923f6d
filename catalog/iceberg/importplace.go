package iceberg

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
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

// slot is a place for one name. Namespaces have theirs apart from tables and views.
type slot struct {
	namespace bool
	key       string
}

func (c *candidate) slot() slot { return slot{c.Kind == catalog.Namespace, c.Name.Key()} }

func placeAll(ctx context.Context, w *catalog.Writer, candidates []*candidate) ([]Imported, error) {
	p := placement{w: w, spellings: map[slot][]catalog.Name{}, ambiguous: map[string]bool{}}
	for _, c := range candidates {
		p.spellings[c.slot()] = append(p.spellings[c.slot()], c.Name)
	}
	report := make([]Imported, len(candidates))
	for i, c := range candidates {
		outcome, reason, err := p.place(ctx, c)
		if err != nil && !catalog.KindOf(err).IsRefusal() {
			return nil, err
		} else if err != nil {
			outcome, reason = ImportSkipped, err.Error()
		}
		report[i] = Imported{c.Kind, c.Name, outcome, cmp.Or(reason, c.note)}
	}
	return report, nil
}

func skip(format string, args ...any) (ImportOutcome, string, error) {
	return ImportSkipped, fmt.Sprintf(format, args...), nil
}

func (p placement) place(ctx context.Context, c *candidate) (ImportOutcome, string, error) {
	if c.Name.Validate() != nil {
		return skip("%s", c.Problem)
	}
	named, err := p.w.Holder(ctx, c.Kind, c.Name)
	if err != nil {
		return 0, "", err
	}
	if clash := p.caseClash(c, named); clash != "" || c.Problem != "" {
		return skip("%s", cmp.Or(clash, c.Problem))
	}
	if c.Kind == catalog.Namespace {
		return p.placeNamespace(ctx, c, named)
	}
	return p.placeFile(ctx, c, named)
}

// caseClash lets only the spelling that Tarn already has through, where the source has several.
func (p placement) caseClash(c *candidate, named *catalog.Entry) string {
	for parent := c.Name.Parent(); len(parent) > 0; parent = parent.Parent() {
		if p.ambiguous[parent.String()] {
			return fmt.Sprintf("its namespace %s differs only in case from another", parent)
		}
	}
	for _, other := range p.spellings[c.slot()] {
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

func (p placement) add(ctx context.Context, c *candidate) (ImportOutcome, string, error) {
	if err := p.w.EnsureNamespace(ctx, c.Name.Parent()); err != nil {
		return 0, "", err
	}
	return ImportAdded, "", p.w.Put(ctx, c.entry)
}

func (p placement) placeNamespace(ctx context.Context, c *candidate, mine *catalog.Entry) (ImportOutcome, string, error) {
	switch {
	case mine == nil:
		return p.add(ctx, c)
	case mine.Imported == c.entry.Imported || maps.Equal(mine.Properties, c.entry.Properties):
		return ImportUnchanged, "", nil
	case digest(mine.Properties) != cmp.Or(mine.Imported, digest(nil)):
		return skip("its properties were set in Tarn and differ from the source's, so they stay; its content is still imported")
	}
	mine.Properties, mine.Imported = c.entry.Properties, c.entry.Imported
	return ImportUpdated, "", p.w.Put(ctx, *mine)
}

func (p placement) placeFile(ctx context.Context, c *candidate, mine *catalog.Entry) (ImportOutcome, string, error) {
	if mine == nil {
		twin, err := p.w.ByID(ctx, c.entry.ID)
		switch {
		case err != nil:
			return 0, "", err
		case twin != nil:
			return skip("Tarn has this %s as %s: it was renamed on one side, or the source has it twice; give it one name on both", c.Kind, twin.Name)
		}
		return p.add(ctx, c)
	}
	switch {
	case mine.Kind != c.Kind || familyOf(mine.ID) != c.entry.ID:
		return skip("its name is taken by another %s in Tarn: drop or rename that one", mine.Kind)
	case mine.MetadataLocation == c.MetadataLocation:
		return ImportUnchanged, "", nil
	case mine.Imported == c.MetadataLocation:
		return ImportUnchanged, "it has changed in Tarn only", nil
	case !mine.Borrowed:
		return skip("it is Tarn's own %s, and the source has another version of it", c.Kind)
	case mine.MetadataLocation != mine.Imported && mine.MetadataLocation != c.descendsFrom:
		return skip("it has changed both in the source and in Tarn, and Tarn's version stays; to take the source's, drop it in Tarn and import again")
	}
	mine.MetadataLocation, mine.Imported = c.MetadataLocation, c.MetadataLocation
	return ImportUpdated, "", p.w.Put(ctx, *mine)
}

// digest stands for a namespace's properties in Entry.Imported, so it is part of the stored format.
func digest(properties map[string]string) string {
	hash := sha256.New()
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		fmt.Fprintf(hash, "%d:%s%d:%s", len(key), key, len(properties[key]), properties[key])
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}
