package merge

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/versioning"
)

// checkView refuses a view that, once merged, would go on reading another branch, and fail when that is deleted.
func (a *attempt) checkView(ctx context.Context, it *item) error {
	query, err := a.formats.Of(it.Source).QueryOf(ctx, it.Source)
	if err != nil {
		return err
	}
	branch, err := a.branchNamedIn(ctx, query)
	if err != nil {
		return err
	}
	if branch != "" {
		it.conflictf("its SQL names the branch %s, so it would go on reading from there", branch)
		where, then := a.whereToRecreate(it)
		it.hint = fmt.Sprintf("Recreate the view on %s without the branch in its SQL, and %s. "+
			"To bring it as it is, use %s.", where, then, takeSourceFlag(it))
		return nil
	}
	if it.Source.CatalogRevision == "" {
		it.engineCatalog = query.Catalog
		return nil
	}
	return a.checkEngineCatalogs(ctx, it, query)
}

// whereToRecreate returns the branch on which a view can be made anew, and what to do then.
func (a *attempt) whereToRecreate(it *item) (branch, then string) {
	if a.origin.isBranch() {
		return a.origin.branch, "try again"
	}
	return a.branch, "leave this one out with " + a.takeTargetFlag(it)
}

// checkTakenView lets a view that may read another branch pass only if it was asked for by name, or is restored.
func (a *attempt) checkTakenView(ctx context.Context, it *item) error {
	if it.Source == nil || it.Source.Kind != catalog.View {
		return nil
	}
	err := a.checkView(ctx, it)
	if it.take != nil || a.origin.isUndo() {
		it.note, it.conflict, it.hint = it.conflict, "", ""
	}
	return err
}

// revisionInName matches what may be a revision in t@branch and ns__branch.t.
var revisionInName = regexp.MustCompile(`@([\w./-]+)|__(\w+)`)

// branchNamedIn returns the source branch if a query names it. A view that does not come from main may not
// name another branch either, as when it was made on the source's parent.
func (a *attempt) branchNamedIn(ctx context.Context, query format.ViewQuery) (string, error) {
	text := strings.Join(slices.Concat(query.Texts, query.Namespace), " .\n") + " ."
	isNamed := func(branch string) bool {
		return branch != "" && !strings.EqualFold(branch, a.branch) && namingOf(branch).MatchString(text)
	}
	if isNamed(a.origin.branch) {
		return a.origin.branch, nil
	}
	if a.origin.branch == versioning.DefaultBranch {
		return "", nil
	}
	for _, match := range revisionInName.FindAllStringSubmatch(text, maxRevisionsInView) {
		name := strings.TrimRight(match[1]+match[2], ".")
		rev, invalid := versioning.ParseRevision(name)
		if invalid != nil || a.mayReadFrom(name) || !isNamed(name) {
			continue
		}
		if branch, err := a.branchNamed(ctx, rev); branch != "" || err != nil {
			return branch, err
		}
	}
	return "", nil
}

// maxRevisionsInView bounds the refs that are looked up for one view.
const maxRevisionsInView = 1000

// mayReadFrom reports whether a view on the branch may read from a revision.
func (a *attempt) mayReadFrom(revision string) bool {
	return strings.EqualFold(revision, a.branch) || strings.EqualFold(revision, versioning.DefaultBranch)
}

// checkEngineCatalogs refuses a view that was made through an engine's catalog for another branch, and that
// names a catalog. An engine never says what it calls Tarn, so the name cannot be put right.
func (a *attempt) checkEngineCatalogs(ctx context.Context, it *item, query format.ViewQuery) error {
	if a.mayReadFrom(it.Source.CatalogRevision) {
		return nil
	}
	names, err := catalogsOf(ctx, query, a.origin.source, a.start)
	if err != nil {
		return err
	}
	for _, name := range names {
		isKnown, err := a.readsThrough(ctx, it, name)
		if err != nil {
			return err
		}
		if isKnown {
			continue
		}
		view := it.Source
		it.conflictf("it was made in a catalog that is set to %s, and finds its tables through the "+
			"engine's catalog %q, so it would go on reading from there", view.CatalogRevision, name)
		where, then := a.whereToRecreate(it)
		it.hint = fmt.Sprintf("Recreate the view on %[1]s without a catalog in its SQL, and %[2]s. "+
			`In Trino, make it through the catalog of %[3]s after USE CATALOG."%[4]s@%[1]s". `+
			"If %[5]q is also what readers of %[3]s call their catalog, bring it as it is with %[6]s.",
			where, then, a.branch, view.Name.Parent(), name, takeSourceFlag(it))
		return nil
	}
	return nil
}

// catalogsOf returns the engine's catalogs through which a query reads tables that any of the readers has.
func catalogsOf(
	ctx context.Context, query format.ViewQuery, readers ...*catalog.Reader,
) (names []string, failure error) {
	names = catalogsIn(query, func(name []string) bool {
		return catalog.Name(name).Validate() == nil && slices.ContainsFunc(readers, func(reader *catalog.Reader) bool {
			entry, err := reader.Find(ctx, name)
			if err != nil {
				failure = err
			}
			return entry != nil
		})
	})
	return names, failure
}

// readsThrough reports whether the branch is known to use an engine's catalog: the version that the view
// replaces does, or a view beside it that was made for the branch and uses no other.
func (a *attempt) readsThrough(ctx context.Context, it *item, name string) (bool, error) {
	uses := func(view *catalog.Entry) (bool, error) {
		query, err := a.formats.Of(view).QueryOf(ctx, view)
		if err != nil {
			return false, err
		}
		names, err := catalogsOf(ctx, query, a.start)
		return slices.Equal(names, []string{name}), err
	}
	if it.Target != nil && it.Target.CatalogRevision != "" {
		if known, err := uses(it.Target); known || err != nil {
			return known, err
		}
	}
	isView := func(l *catalog.Listed) bool { return l.Kind == catalog.View }
	for view, err := range a.start.Entries(ctx, catalog.Scope{Namespace: it.Source.Name.Parent()}, isView) {
		if catalog.KindOf(err) == catalog.NoSuchNamespace {
			break
		}
		if err != nil {
			return false, err
		}
		if !a.mayReadFrom(view.CatalogRevision) {
			continue
		}
		if known, err := uses(view); known || err != nil && !isGoneForGood(err) {
			return known, err
		}
	}
	return false, nil
}

// noteEngineCatalogs warns of views of which it is not known how they were made, such as imported ones.
func (a *attempt) noteEngineCatalogs() {
	views := map[string][]catalog.Name{}
	for _, it := range a.items {
		if it.engineCatalog != "" && it.result != it.Target && a.origin.branch != "" {
			views[it.engineCatalog] = append(views[it.engineCatalog], it.Source.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(views)) {
		a.note("Views such as %s find their tables through the engine's catalog %q. "+
			"If that is set to %s, they go on reading from there.", views[name][0], name, a.origin.branch)
	}
}

// namingOf matches t@branch and ns__branch.t. SQL has to quote a name that holds an @, so one that runs
// on through a dot is something else, such as an e-mail address.
func namingOf(branch string) *regexp.Regexp {
	const afterAt, afterUnderscores = `(?:$|[^\w./-]|\.(?:$|\W))`, "[\"`]?" + `\s*\.`
	name := regexp.QuoteMeta(branch)
	return regexp.MustCompile(`(?i)[\pL\pN_](?:@` + name + afterAt + `|__` + name + afterUnderscores + `)`)
}
