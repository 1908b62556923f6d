package merge

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/words"
)

// reportRestored says what a restore could not do. The files of a shared Hive table have no history, and
// engines change them unseen, so nothing shows that its rows are as they were. A restore of such a table
// that has no definition or partition to put back is refused.
func (a *attempt) reportRestored(ctx context.Context, name catalog.Name, what string) error {
	shared, err := sharedTables(ctx, a.origin.source, name)
	switch {
	case err != nil:
		return err
	case len(shared) == 0 && len(a.changes) == 0:
		a.note("On %s, %s is already as it was at %s.", a.branch, what, a.origin.name)
	case len(shared) == 0:
	case len(a.changes) == 0 && shared[0].Key() == name.Key():
		return catalog.Errorf(catalog.Invalid, "the rows of %s cannot be restored: at %s its files were shared, "+
			"and Tarn keeps no history of those. Its definition and partitions are as they were. "+
			"`tarn table adopt %[1]s` versions its files from then on", shared[0], a.origin.name)
	case len(shared) == 1:
		a.note("The rows of %s are not restored: its files are shared, and stay as engines last left them.", shared[0])
	default:
		a.note("The rows of %s and %s are not restored: their files are shared, and stay as engines last left them.",
			shared[0], words.Count(len(shared)-1, "other table"))
	}
	return nil
}

// sharedTables returns the tables with shared files that have a name, or lie in a namespace of that name.
func sharedTables(ctx context.Context, source *catalog.Reader, name catalog.Name) (shared []catalog.Name, err error) {
	add := func(table *hivetable.Table) error {
		if table.Entry.Format != catalog.Hive || table.IsView() {
			return nil
		}
		for _, err := range table.SharedLocations(ctx) {
			shared = append(shared, table.Entry.Name)
			return err
		}
		return nil
	}
	if len(name) > 1 { // Hive has no nested namespaces
		entry, err := source.Find(ctx, name)
		if entry == nil {
			return nil, err
		}
		table, err := hivetable.Of(source, entry)
		if err == nil {
			err = add(table)
		}
		return shared, err
	}
	for table, err := range hivetable.All(ctx, source, name) {
		if err == nil {
			err = add(table)
		}
		if err != nil {
			return nil, err
		}
	}
	return shared, nil
}
