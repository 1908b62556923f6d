package merge

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/versioning"
)

// attempt is one run of a change against one head of the branch.
type attempt struct {
	*Merger
	options Options
	writer  *catalog.Writer
	start   *catalog.Reader
	branch  string
	// work outlives the attempt, so that the next one redoes only the tables that moved.
	work     *keptWork
	ancestry *catalog.Ancestry

	origin origin
	// seen is the origin as the caller may read it. The origin itself is whole, so that no change is missed.
	seen  []*catalog.Reader
	items []*item
	// itemOf has the same items by their entries' identities.
	itemOf  map[string]*item
	changes []catalog.Change
	notes   []string

	only selection
	// leftOut has the items that a partial merge does not bring, by their entries' identities.
	leftOut map[string]*item
	// partialBases has, likewise, the bases of the entries that do not have the origin's.
	partialBases map[string][]*versioning.Commit

	// incomingSetAside are the source's records that are new to the branch.
	incomingSetAside []catalog.SetAside
	// displaced are the branch's entries that lose their name, and so their place, to a take.
	displaced []*item
	discards  []Discard
}

// origin is where changes come from: those that lead from the bases to source.
type origin struct {
	// name is what messages call it, and branch is the branch that it was named by, if any.
	name, branch string
	mode         format.MergeMode
	source       *catalog.Reader
	bases        []*catalog.Reader
}

func (o origin) isUndo() bool { return o.mode == format.Undo }

// mayLackFiles reports whether the source may be other than a branch's head, whose files somebody would have missed.
func (o origin) mayLackFiles() bool {
	ref := o.source.Ref
	return o.mode != format.Merge || ref == nil || ref.Kind != versioning.Branch
}

// isBranch reports whether the source is a branch's head, on which the user can put things right.
func (o origin) isBranch() bool { return o.name == o.branch }

func (o origin) isRestore() bool { return len(o.bases) == 0 }

// item is one entry that the source changed, and what becomes of it.
type item struct {
	catalog.Incoming
	// baseReader is where Base is from, unless that is the origin's first base.
	baseReader *catalog.Reader
	// isBaseMade means that Base is in no commit, but was merged from several.
	isBaseMade bool
	// isBaseGone means that a partial merge gave it a base which has expired.
	isBaseGone bool
	// take is the user's choice for this very entry, and fallback one for a namespace around it.
	take, fallback *Take
	rows           format.RowOptions
	result         *catalog.Entry
	// merged is what the entry's format made of its content.
	merged format.Merged
	// conflict is the reason why there is no result. hint replaces the usual advice.
	conflict, hint string
	note           string
	// setAside is what the source's version lacks of the source's history.
	setAside []catalog.SetAside
	// isTaken means that the user's choice decided. isKept means that the target's version stays without one.
	isTaken, isKept bool
	// engineCatalog is the default catalog of a view that comes from a branch.
	engineCatalog string
}

// entry returns some version of the item, to name it by.
func (it *item) entry() *catalog.Entry { return cmp.Or(it.Source, it.Target, it.Base) }

// versions returns those that exist.
func (it *item) versions() []*catalog.Entry {
	all := []*catalog.Entry{it.Source, it.Target, it.Base}
	return slices.DeleteFunc(all, func(e *catalog.Entry) bool { return e == nil })
}

func (it *item) changesTarget() bool { return !it.result.Equal(it.Target) || len(it.merged.Edits) > 0 }

func (it *item) conflictf(text string, args ...any) { it.conflict = fmt.Sprintf(text, args...) }

func (it *item) keepsTarget() bool {
	return !it.changesTarget() && (it.isKept || it.isTaken && !it.choice().Source)
}

func (a *attempt) note(text string, args ...any) {
	a.notes = append(a.notes, fmt.Sprintf(text, args...))
}

func (a *attempt) include(it *item) {
	a.items = append(a.items, it)
	a.itemOf[it.entry().Identity()] = it
}

func (a *attempt) setOrigin(from origin) {
	a.origin, a.seen = from, append([]*catalog.Reader{from.source}, from.bases...)
	a.origin.source, a.origin.bases = from.source.Whole(), nil
	for _, base := range from.bases {
		a.origin.bases = append(a.origin.bases, base.Whole())
	}
}

func (a *attempt) canRead(entry *catalog.Entry) bool {
	isHidden := func(r *catalog.Reader) bool { return !r.CanRead(entry.Kind, entry.Name) }
	return a.writer.CanRead(entry.Kind, entry.Name) && !slices.ContainsFunc(a.seen, isHidden)
}

// checkRights refuses the whole change for one item that the caller may not read or merge.
func (a *attempt) checkRights() error {
	for _, it := range a.items {
		for _, entry := range it.versions() {
			if !a.canRead(entry) {
				return catalog.Errorf(catalog.Forbidden,
					"%s changes a namespace that the caller may not read, there or on %s", a.origin.name, a.branch)
			}
			if err := a.writer.CheckWrite(entry.Kind, entry.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// bring merges the origin's changes into the writer, or returns every conflict.
func (a *attempt) bring(ctx context.Context, from origin) error {
	a.setOrigin(from)
	items, err := a.findItems(ctx)
	if err != nil {
		return err
	}
	if err := a.choose(ctx, items); err != nil {
		return err
	}
	if err := a.checkRights(); err != nil {
		return err
	}
	if err := a.checkSwaps(items); err != nil {
		return err
	}
	if err := a.noteUndonePartialMerges(ctx); err != nil {
		return err
	}
	if err := a.assignTakes(ctx); err != nil {
		return err
	}
	if err := a.assignRowChoices(ctx); err != nil {
		return err
	}
	if err := a.findSetAside(ctx); err != nil {
		return err
	}
	return a.carryOut(ctx)
}

// carryOut resolves and applies the items. It writes no file unless all of them go through.
func (a *attempt) carryOut(ctx context.Context) error {
	slices.SortFunc(a.items, func(x, y *item) int { return slices.Compare(x.entry().Name, y.entry().Name) })
	if err := parallel.Each(ctx, parallelTables, a.items, a.resolve); err != nil {
		return err
	}
	if err := a.apply(ctx); err != nil {
		return err
	}
	conflicting := slices.DeleteFunc(slices.Clone(a.items), func(it *item) bool { return it.conflict == "" })
	if len(conflicting) > 0 {
		return a.refuse(ctx, conflicting)
	}
	for _, it := range a.items {
		if it.merged.Note != "" {
			a.note("%s: %s.", it.entry().Name, it.merged.Note)
		}
		if it.note != "" {
			a.note("%s: %s.", it.entry().Name, it.note)
		}
	}
	if err := a.recordSetAside(ctx); err != nil {
		return err
	}
	if err := a.recordPartialMerges(ctx); err != nil {
		return err
	}
	a.noteEngineCatalogs()
	if a.options.DryRun {
		return nil
	}
	return parallel.Each(ctx, parallelTables, a.items, writeFiles)
}

// writeFiles stores the new files of an item's result, unless a take has overruled that.
func writeFiles(ctx context.Context, it *item) error {
	if it.merged.Work == nil || it.result == nil || it.result == it.Target {
		return nil
	}
	return it.merged.Work.Write(ctx)
}

func (a *attempt) refuse(ctx context.Context, conflicting []*item) error {
	hints, err := a.hintsFor(ctx, conflicting)
	if err != nil {
		return err
	}
	conflicts := make(Conflicts, len(conflicting))
	for i, it := range conflicting {
		conflicts[i] = Conflict{it.entry().Kind, it.entry().Name, it.conflict, hints[i], it.merged.Rows}
	}
	return catalog.Errorf(catalog.Conflict, "%w", conflicts)
}

func (a *attempt) base(it *item) format.Version {
	if a.origin.isRestore() {
		return format.Version{}
	}
	return format.Version{Reader: cmp.Or(it.baseReader, a.origin.bases[0]), Entry: it.Base}
}

func (a *attempt) source(it *item) format.Version {
	return format.Version{Reader: a.origin.source, Entry: it.Source}
}

func (a *attempt) target(it *item) format.Version {
	return format.Version{Reader: a.start, Entry: it.Target}
}

// same reports whether two versions of an entry differ in nothing that a user sees.
func (a *attempt) same(ctx context.Context, one, other format.Version) (bool, error) {
	switch x, y := one.Entry, other.Entry; {
	case x == nil || y == nil:
		return x == y, nil
	case x.Kind != y.Kind || !sameName(x.Name, y.Name) || !maps.Equal(x.Properties, y.Properties):
		return false, nil
	case x.Kind == catalog.Namespace:
		return true, nil
	default:
		return a.formats.Of(x).SameContent(ctx, one, other, a.fileAccess.Guard(a.writer.Caller, a.start, x.Name))
	}
}
