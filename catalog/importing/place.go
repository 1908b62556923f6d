package importing

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
)

// placement decides, inside an import's transaction, what becomes of each candidate. The decision is
// three-way: Entry.Imported is the base, against which the source or Tarn may have moved.
type placement struct {
	w      *catalog.Writer
	report *client.ImportResult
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

// verdict is what became of a candidate.
type verdict struct {
	// list is the report's list for it.
	list       *[]client.Imported
	reason     string
	partitions client.ImportedPartitions
}

func placeAll(ctx context.Context, w *catalog.Writer, candidates []*Candidate) (client.ImportResult, error) {
	none := []client.Imported{}
	report := client.ImportResult{Added: none, Updated: none, Unchanged: none, Skipped: none}
	p := placement{w: w, report: &report, spellings: map[slot][]catalog.Name{}, ambiguous: map[string]bool{}}
	for _, c := range candidates {
		at := slotOf(c.kind, c.name)
		p.spellings[at] = append(p.spellings[at], c.name)
	}
	for _, c := range candidates {
		v, err := p.place(ctx, c)
		if err != nil && !catalog.KindOf(err).IsRefusal() {
			return report, err
		}
		if err != nil {
			v = verdict{list: &p.report.Skipped, reason: err.Error()}
		}
		line := client.Imported{Entry: nameOf(c.kind, c.name), Reason: cmp.Or(v.reason, c.note)}
		if err == nil && (c.IsPartitioned || v.partitions.Dropped > 0) {
			v.partitions.Total, line.Partitions = c.Partitions, &v.partitions
		}
		*v.list = append(*v.list, line)
	}
	return report, nil
}

func nameOf(kind catalog.Kind, name catalog.Name) client.Entry {
	return client.Entry{Kind: string(kind), Name: name.String(), Path: name}
}

// skip is a refusal, which ends no more than one candidate.
func skip(format string, args ...any) (verdict, error) {
	return verdict{}, catalog.Invalidf(format, args...)
}

func (p placement) place(ctx context.Context, c *Candidate) (verdict, error) {
	if c.name.Validate() != nil {
		return skip("%s", c.Problem)
	}
	named, err := p.w.Holder(ctx, c.kind, c.name)
	if err != nil {
		return verdict{}, err
	}
	if clash := p.caseClash(c, named); clash != "" || c.Problem != "" {
		return skip("%s", cmp.Or(clash, c.Problem))
	}
	if c.kind == catalog.Namespace {
		return p.placeNamespace(ctx, c, named)
	}
	if c.HasIDByName && p.isRepeated(c) {
		return skip("the source lists it twice")
	}
	return p.placeContent(ctx, c, named)
}

func (p placement) isRepeated(c *Candidate) bool {
	names := p.spellings[slotOf(c.kind, c.name)]
	same := func(name catalog.Name) bool { return slices.Equal(name, c.name) }
	return slices.ContainsFunc(names[slices.IndexFunc(names, same)+1:], same)
}

// caseClash lets only the spelling that Tarn already has through, where the source has several.
func (p placement) caseClash(c *Candidate, named *catalog.Entry) string {
	for parent := c.name.Parent(); len(parent) > 0; parent = parent.Parent() {
		if p.ambiguous[parent.String()] {
			return fmt.Sprintf("its namespace %s differs only in case from another", parent)
		}
	}
	for _, other := range p.spellings[slotOf(c.kind, c.name)] {
		spelledOtherwise := other.Last() != c.name.Last() && slices.Equal(other.Parent(), c.name.Parent())
		if spelledOtherwise && (named == nil || named.Name.Last() != c.name.Last()) {
			if c.kind == catalog.Namespace {
				p.ambiguous[c.name.String()] = true
			}
			return fmt.Sprintf("its name differs only in case from %s, and Tarn ignores case: "+
				"rename one in the source", other)
		}
	}
	return ""
}

func (p placement) add(ctx context.Context, c *Candidate) (verdict, error) {
	if err := p.w.EnsureNamespace(ctx, c.name.Parent()); err != nil {
		return verdict{}, err
	}
	counts := client.ImportedPartitions{Added: c.Partitions}
	return verdict{list: &p.report.Added, partitions: counts}, p.put(ctx, &c.Entry, c.Parts)
}

func (p placement) put(ctx context.Context, entry *catalog.Entry, parts map[string]string) error {
	if err := p.w.ReuseForeignFiles(ctx, entry); err != nil {
		return err
	}
	if err := p.w.Put(ctx, *entry); err != nil || len(parts) == 0 {
		return err
	}
	return p.w.EditParts(ctx, entry.ID, parts)
}

func (p placement) placeNamespace(ctx context.Context, c *Candidate, mine *catalog.Entry) (verdict, error) {
	switch {
	case mine == nil:
		return p.add(ctx, c)
	case mine.Imported == c.Entry.Imported || maps.Equal(mine.Properties, c.Entry.Properties):
		return verdict{list: &p.report.Unchanged}, nil
	case format.DigestProperties(mine.Properties) != cmp.Or(mine.Imported, format.DigestProperties(nil)):
		return skip("its properties were set in Tarn and differ from the source's, so they stay; " +
			"its content is still imported")
	}
	mine.Properties, mine.Imported = c.Entry.Properties, c.Entry.Imported
	return verdict{list: &p.report.Updated}, p.w.Put(ctx, *mine)
}

func (p placement) placeContent(ctx context.Context, c *Candidate, mine *catalog.Entry) (verdict, error) {
	if mine == nil {
		twin, err := p.w.ByID(ctx, c.Entry.ID)
		switch {
		case err != nil:
			return verdict{}, err
		case twin != nil:
			return skip("Tarn has this %s as %s: it was renamed on one side, or the source has it twice; "+
				"give it one name on both", c.kind, twin.Name)
		}
		return p.add(ctx, c)
	}
	if mine.Kind != c.kind || mine.Format != c.Entry.Format || catalog.SharedID(mine.ID) != c.Entry.ID {
		return skip("its name is taken by another %s in Tarn: drop or rename that one", mine.Kind)
	}
	result, err := c.foreign.Reimport(ctx, format.Version{Reader: p.w.Start(), Entry: mine})
	if err != nil || !result.IsChanged {
		return verdict{list: &p.report.Unchanged, reason: result.Note}, err
	}
	return verdict{list: &p.report.Updated, partitions: result.Partitions}, p.put(ctx, mine, result.Edits)
}
