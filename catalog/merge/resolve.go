package merge

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/threeway"
)

const parallelTables = 8 // items are independent until apply

// resolve sets an item's result, or its conflict.
func (a *attempt) resolve(ctx context.Context, it *item) error {
	if it.take == nil {
		if err := a.combine(ctx, it); err != nil || it.conflict == "" || it.fallback == nil {
			return err
		}
	}
	it.conflict, it.note = "", ""
	it.merged = format.Merged{}
	it.isTaken = true
	if !it.choice().Source {
		it.result = it.Target
		return nil
	}
	if err := a.takeSource(ctx, it); err != nil {
		return err
	}
	return a.checkTakenView(ctx, it)
}

// ask has the format of an item work on its content, with Merge or TakeSource.
func (a *attempt) ask(
	ctx context.Context, it *item, do func(context.Context, format.MergeInput) (format.Merged, error),
) error {
	merged, err := do(ctx, a.inputFor(it))
	a.work.keep(it.Source.ID, merged.Work)
	if err != nil {
		return err
	}
	it.merged, it.conflict = merged, merged.Conflict
	return nil
}

func (a *attempt) inputFor(it *item) format.MergeInput {
	return format.MergeInput{
		Base: a.base(it), Source: a.source(it), Target: a.target(it), IsBaseMade: it.isBaseMade,
		SourceName: a.origin.name, TargetName: a.branch, IsSourceBranch: a.origin.isBranch(),
		Mode: a.origin.mode, Strict: a.options.Strict, MayLackFiles: a.origin.mayLackFiles(),
		RowOptions: a.rowOptions(it), IsDryRun: a.options.DryRun, Progress: a.progressOf(it),
		Guard:       a.fileAccess.Guard(a.writer.Caller, a.start, it.Source.Name),
		SourceGuard: a.fileAccess.Guard(a.writer.Caller, a.origin.source, it.Source.Name),
		Earlier:     a.work.of(it.Source.ID), HasPickedFromTarget: a.hasPickedFromTarget, VisitPicks: a.visitPicks,
	}
}

// takeSource makes the source's version the result, and fails if its files are gone.
func (a *attempt) takeSource(ctx context.Context, it *item) error {
	it.result = it.Source
	if it.Source == nil || it.Source.Kind == catalog.Namespace {
		return nil
	}
	err := a.ask(ctx, it, a.formats.Of(it.Source).TakeSource)
	it.result = it.merged.Entry
	return err
}

func (a *attempt) combine(ctx context.Context, it *item) error {
	if isSettled, err := a.protect(ctx, it); isSettled || err != nil {
		return err
	}
	base, source, target := it.Base, it.Source, it.Target
	switch {
	case it.BasesDisagree || it.isBaseGone:
		return a.combineWithoutSoleBase(ctx, it)
	case source == nil:
		if same, err := a.same(ctx, a.base(it), a.target(it)); same || err != nil {
			return err
		}
		it.conflictf("%s drops it, and %s changed it", a.origin.name, a.branch)
	case target == nil && base != nil:
		if same, err := a.same(ctx, a.base(it), a.source(it)); same || err != nil {
			return err
		}
		it.conflictf("%s changes it, and %s dropped it or never had it", a.origin.name, a.branch)
	case target == nil:
		return a.add(ctx, it)
	case source.Kind != target.Kind:
		it.conflictf("it is a %s on %s and a %s on %s", source.Kind, a.origin.name, target.Kind, a.branch)
	default:
		return a.combineVersions(ctx, it)
	}
	return nil
}

// combineVersions merges an entry that both sides have, field by field.
func (a *attempt) combineVersions(ctx context.Context, it *item) error {
	source, target := it.Source, it.Target
	base := cmp.Or(it.Base, &catalog.Entry{IsForeign: target.IsForeign})
	name, ok := threeway.PickFunc(base.Name, source.Name, target.Name, sameName)
	if !ok && source.Name.Key() != target.Name.Key() {
		it.result = target
		it.conflictf("%s names it %s, and %s names it %s", a.origin.name, source.Name, a.branch, target.Name)
		return nil
	}
	if !ok {
		name = target.Name
	}
	if source.Kind != catalog.Namespace {
		if err := a.ask(ctx, it, a.formats.Of(source).Merge); err != nil {
			return err
		}
	}
	result := *cmp.Or(it.merged.Entry, target)
	it.result = &result
	result.Name = name
	result.IsForeign, _ = threeway.Pick(base.IsForeign, source.IsForeign, target.IsForeign)
	result.Imported, _ = threeway.Pick(base.Imported, source.Imported, target.Imported)
	result.CatalogRevision, _ = threeway.Pick(base.CatalogRevision, source.CatalogRevision, target.CatalogRevision)

	switch {
	case source.Kind == catalog.Namespace:
		var keys []string
		result.Properties, keys = threeway.Map(base.Properties, source.Properties, target.Properties)
		if keys != nil {
			it.conflictf("%s and %s change the property %s in different ways",
				a.origin.name, a.branch, strings.Join(keys, ", "))
		}
	case it.conflict == "" && it.merged.Entry != nil:
		return a.checkArrival(ctx, it)
	}
	return nil
}

// sameName minds the case of the entry's own part only: the rest follows its namespace.
func sameName(x, y catalog.Name) bool { return x.Key() == y.Key() && x.Last() == y.Last() }

// add brings in an entry that only the source has.
func (a *attempt) add(ctx context.Context, it *item) error {
	it.result = it.Source
	if a.origin.mayLackFiles() {
		if err := a.takeSource(ctx, it); err != nil {
			return err
		}
	}
	return a.checkArrival(ctx, it)
}

// checkArrival checks what the source's content of an entry needs outside it. An undo brings nothing new.
func (a *attempt) checkArrival(ctx context.Context, it *item) error {
	switch {
	case a.origin.isUndo():
		return nil
	case it.Source.Kind == catalog.View:
		return a.checkView(ctx, it)
	}
	return a.checkQuarantined(ctx, it)
}

// checkQuarantined lets rows that the source quarantined leave the target's table only along with the table that
// has them now, and says so.
func (a *attempt) checkQuarantined(ctx context.Context, it *item) error {
	if !it.merged.IsQuarantined {
		return nil
	}
	side := quarantineNameOf(it.Source.Name)
	holder, err := a.origin.source.Find(ctx, side)
	if err != nil && catalog.KindOf(err) != catalog.Invalid {
		return err
	}
	if holder == nil {
		it.conflictf("%s quarantined rows that %s has, and no longer has their table %s", a.origin.name, a.branch, side)
		return nil
	}
	if a.leftOut[holder.Identity()] != nil {
		it.conflictf("%s quarantined rows that %s has, and their table %s is left out", a.origin.name, a.branch, side)
		it.hint = fmt.Sprintf("Add --only %s.", shellWord(side))
		return nil
	}
	it.note = fmt.Sprintf("the rows that %s moved to %s leave it on %s too", a.origin.name, side, a.branch)
	return nil
}
