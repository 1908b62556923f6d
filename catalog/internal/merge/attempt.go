package merge

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
)

// attempt is one run of a change against one head of the branch.
type attempt struct {
	*Merger
	options Options
	writer  *catalog.Writer
	start   *catalog.Reader
	branch  string

	origin  origin
	items   []*item
	changes []catalog.Change
	notes   []string
}

// origin is where changes come from: those that lead from the bases to source.
type origin struct {
	name   string
	source *catalog.Reader
	bases  []*catalog.Reader
}

// item is one entry that the source changed, and what becomes of it.
type item struct {
	catalog.Incoming
	// take is the user's choice for this very entry, and fallback one for a namespace around it.
	take, fallback *Take
	result         *catalog.Entry
	// conflict is the reason why there is no result.
	conflict string
}

// entry returns some version of the item, to name it by.
func (it *item) entry() *catalog.Entry { return cmp.Or(it.Source, it.Target, it.Base) }

func (a *attempt) note(format string, args ...any) {
	a.notes = append(a.notes, fmt.Sprintf(format, args...))
}

// bring merges the origin's changes into the writer, or returns every conflict.
func (a *attempt) bring(ctx context.Context, from origin) error {
	a.origin = from
	incoming, err := a.writer.Incoming(ctx, from.bases, from.source)
	if err != nil {
		return err
	}
	for _, in := range incoming {
		a.items = append(a.items, &item{Incoming: in})
	}
	if err := a.assignTakes(ctx); err != nil {
		return err
	}
	if err := a.resolveAll(ctx); err != nil {
		return err
	}
	if err := a.apply(ctx); err != nil {
		return err
	}
	var conflicts Conflicts
	for _, it := range a.items {
		if it.conflict != "" {
			conflicts = append(conflicts, Conflict{Kind: it.entry().Kind, Name: it.entry().Name, Reason: it.conflict, Hint: a.hint(it)})
		}
	}
	if len(conflicts) == 0 {
		return nil
	}
	slices.SortFunc(conflicts, func(x, y Conflict) int { return cmp.Compare(x.Name.Key(), y.Name.Key()) })
	return catalog.Errorf(catalog.Conflict, "%w", conflicts)
}

func (a *attempt) hint(it *item) string {
	name := it.entry().Name
	if it.entry().Kind == catalog.Namespace && it.Source == nil {
		return fmt.Sprintf("Keep it with --take %s=target, or first drop what it holds on %s.", name, a.branch)
	}
	return fmt.Sprintf("Keep one side's version whole with --take %s=source (%s) or --take %s=target (%s).", name, a.origin.name, name, a.branch)
}
