package merge

import (
	"context"
	"fmt"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/catalog/internal/threeway"
)

const parallelTables = 8

// inParallel calls fn for each item. Items are independent until apply.
func (a *attempt) inParallel(ctx context.Context, fn func(context.Context, *item) error) error {
	group, ctx := parallel.New(ctx, parallelTables)
	for _, it := range a.items {
		group.Go(func() error { return fn(ctx, it) })
	}
	return group.Wait()
}

// resolve sets an item's result, or its conflict.
func (a *attempt) resolve(ctx context.Context, it *item) error {
	if it.take == nil {
		if err := a.combine(ctx, it); err != nil || it.conflict == "" || it.fallback == nil {
			return err
		}
	}
	it.conflict, it.content, it.edits = "", nil, nil
	it.isTaken, it.note = true, ""
	if it.result = it.Target; !it.choice().Source {
		return nil
	}
	it.result = it.Source
	if err := a.takeWhole(ctx, it); err != nil {
		return err
	}
	return a.checkTakenView(ctx, it)
}

// takeWhole prepares the source's version of an entry, and fails if its files are gone.
func (a *attempt) takeWhole(ctx context.Context, it *item) error {
	if it.Source == nil || it.Source.Format != catalog.Iceberg {
		return a.checkHiveFiles(ctx, it)
	} else if collector := a.catalog.Collector(); collector != nil {
		if err := collector.CheckUnerased(ctx, it.Source); err != nil {
			return err
		}
	}
	if err := a.files.PutBack(ctx, it.Source); err != nil {
		return err
	}
	// Ask storage itself: the cache outlives a file that an engine has deleted.
	switch found, err := a.files.Storage().Exists(ctx, it.Source.MetadataLocation); {
	case err != nil:
		return err
	case !found:
		return catalog.Errorf(catalog.NoSuchFile, "that version of %s cannot be brought back, because its metadata file %s is gone", it.Source.Name, it.Source.MetadataLocation)
	case it.Source.Kind == catalog.View:
		return nil
	}
	return a.takeTable(ctx, it)
}

func (a *attempt) combine(ctx context.Context, it *item) error {
	if isSettled, err := a.protect(ctx, it); isSettled || err != nil {
		return err
	}
	base, source, target := it.Base, it.Source, it.Target
	switch {
	case it.BasesDisagree:
		if same, err := a.same(ctx, a.source(it), a.target(it)); same || err != nil {
			it.result = target
			return err
		}
		it.conflict = fmt.Sprintf("%s and %s merged from each other at the same time, and their merge bases disagree on it", a.origin.name, a.branch)
	case source == nil:
		if same, err := a.same(ctx, a.base(it), a.target(it)); same || err != nil {
			return err
		}
		it.conflict = fmt.Sprintf("%s drops it, and %s changed it", a.origin.name, a.branch)
	case target == nil && base != nil:
		if same, err := a.same(ctx, a.base(it), a.source(it)); same || err != nil {
			return err
		}
		it.conflict = fmt.Sprintf("%s changes it, and %s dropped it or never had it", a.origin.name, a.branch)
	case target == nil:
		it.result = source
		return a.checkArrival(ctx, it)
	case source.Kind != target.Kind:
		it.conflict = fmt.Sprintf("it is a %s on %s and a %s on %s", source.Kind, a.origin.name, target.Kind, a.branch)
	default:
		return a.combineVersions(ctx, it)
	}
	return nil
}

// combineVersions merges an entry that both sides have, field by field.
func (a *attempt) combineVersions(ctx context.Context, it *item) error {
	base, source, target := it.Base, it.Source, it.Target
	result := *target
	it.result = &result
	if base == nil {
		base = &catalog.Entry{IsForeign: target.IsForeign}
	}
	var ok bool
	if result.Name, ok = threeway.PickFunc(base.Name, source.Name, target.Name, sameName); !ok {
		if result.Name = target.Name; source.Name.Key() != target.Name.Key() {
			it.conflict = fmt.Sprintf("%s names it %s, and %s names it %s", a.origin.name, source.Name, a.branch, target.Name)
			return nil
		}
	}
	result.IsForeign, _ = threeway.Pick(base.IsForeign, source.IsForeign, target.IsForeign)
	result.Imported, _ = threeway.Pick(base.Imported, source.Imported, target.Imported)
	result.CatalogRevision, _ = threeway.Pick(base.CatalogRevision, source.CatalogRevision, target.CatalogRevision)

	switch {
	case source.Kind == catalog.Namespace:
		var keys []string
		if result.Properties, keys = threeway.Map(base.Properties, source.Properties, target.Properties); keys != nil {
			it.conflict = fmt.Sprintf("%s and %s change the property %s in different ways", a.origin.name, a.branch, strings.Join(keys, ", "))
		}
		return nil
	case source.Format == catalog.Hive:
		return a.combineHive(ctx, it)
	case source.MetadataLocation == base.MetadataLocation || source.MetadataLocation == target.MetadataLocation:
		return nil
	case source.Kind == catalog.Table:
		if err := a.mergeTable(ctx, it); err != nil {
			return err
		}
		return a.checkQuarantined(ctx, it)
	}
	if result.MetadataLocation = source.MetadataLocation; target.MetadataLocation != base.MetadataLocation {
		it.conflict = fmt.Sprintf("both %s and %s changed the view", a.origin.name, a.branch)
		return nil
	}
	return a.checkArrival(ctx, it)
}

// sameName minds the case of the entry's own part only: the rest follows its namespace.
func sameName(x, y catalog.Name) bool { return x.Key() == y.Key() && x.Last() == y.Last() }

// checkArrival checks a table or view that comes in as the source has it.
func (a *attempt) checkArrival(ctx context.Context, it *item) error {
	if a.origin.isOld() {
		if err := a.takeWhole(ctx, it); err != nil {
			return err
		}
	}
	if it.Source.Kind == catalog.View && !a.origin.isPast() {
		return a.checkView(ctx, it)
	}
	return nil
}
