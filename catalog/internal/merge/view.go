package merge

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/hivetable"
)

// checkView refuses a view whose SQL names the source branch: once merged, it would go on reading
// that branch, and fail when the branch is deleted.
func (a *attempt) checkView(ctx context.Context, it *item) error {
	branch := a.origin.branch
	if branch == "" || strings.EqualFold(branch, a.branch) {
		return nil
	}
	texts, err := a.textsOf(ctx, it)
	if slices.ContainsFunc(texts, namingOf(branch).MatchString) {
		it.conflict = fmt.Sprintf("its SQL names the branch %s, so it would go on reading from there", branch)
		it.hint = fmt.Sprintf("Recreate the view on %s without the branch in its SQL, or merge it as it is with --take %s=source.", branch, shellWord(it.Source.Name))
	}
	return err
}

// textsOf returns the SQL of the source's view, in each dialect.
func (a *attempt) textsOf(ctx context.Context, it *item) (texts []string, err error) {
	if it.Source.Format == catalog.Hive {
		view, err := hivetable.Of(a.origin.source, it.Source)
		_, text := hivetable.SQL(&view.Table)
		return []string{text}, err
	}
	file, err := a.files.Of(ctx, it.Source)
	if err != nil {
		return nil, err
	}
	it.engineCatalog = file.View.CurrentVersion().DefaultCatalog
	for _, representation := range file.View.CurrentVersion().Representations {
		texts = append(texts, representation.SQL)
	}
	return texts, nil
}

// noteEngineCatalogs warns of what Tarn cannot check: which branch an engine's catalog is set to.
func (a *attempt) noteEngineCatalogs() {
	views := map[string][]catalog.Name{}
	for _, it := range a.items {
		if it.engineCatalog != "" && it.result != it.Target {
			views[it.engineCatalog] = append(views[it.engineCatalog], it.Source.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(views)) {
		a.note("Views such as %s find their tables through the engine's catalog %q. If that is set to %s, they go on reading from there.",
			views[name][0], name, a.origin.branch)
	}
}

// namingOf matches t@branch and ns__branch.t. SQL has to quote a name that holds an @, so one that runs
// on through a dot is something else, such as an e-mail address.
func namingOf(branch string) *regexp.Regexp {
	const afterAt, afterUnderscores = `(?:$|[^\w./-]|\.(?:$|\W))`, "[\"`]?" + `\s*\.`
	name := regexp.QuoteMeta(branch)
	return regexp.MustCompile(`(?i)[\pL\pN_](?:@` + name + afterAt + `|__` + name + afterUnderscores + `)`)
}
