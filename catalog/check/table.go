package check

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/check/internal/policy"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
)

// changedTable is a name that a change touches and some checks cover. Readers know a table by its name, so one
// that takes another's place is compared with that.
type changedTable struct {
	name catalog.Name
	// before and after are the tables that have the name, or nil.
	before, after *catalog.Entry
	changes       []catalog.Change
	checks        []*policy.Check
	// quarantined holds the checks whose results the quarantine has given.
	quarantined []*policy.Check

	// What follows is read when first needed.
	rowsBefore, rowsAfter format.TableRows
	added                 *addedRows
}

func (r *runner) changedTables(changes []catalog.Change) (tables []*changedTable) {
	byName := map[string]*changedTable{}
	for _, change := range changes {
		for _, entry := range entriesOf(change) {
			t := byName[entry.Name.Key()]
			if t == nil {
				t = r.newTable(entry.Name)
				byName[entry.Name.Key()], tables = t, append(tables, t)
			}
			if !slices.Contains(t.changes, change) {
				t.changes = append(t.changes, change)
			}
			if entry.Kind == catalog.Table && entry == change.From {
				t.before = entry
			}
			if entry.Kind == catalog.Table && entry == change.To {
				t.after = entry
			}
		}
	}
	return slices.DeleteFunc(tables, func(t *changedTable) bool { return len(t.checks) == 0 })
}

// entriesOf returns those sides of a change that are there.
func entriesOf(change catalog.Change) []*catalog.Entry {
	return where([]*catalog.Entry{change.From, change.To}, func(entry *catalog.Entry) bool { return entry != nil })
}

func (r *runner) newTable(name catalog.Name) *changedTable {
	return &changedTable{name: name, checks: where(r.checks, func(c *policy.Check) bool { return c.Covers(name) })}
}

func coveredBy(c *policy.Check, tables []*changedTable) []*changedTable {
	return where(tables, func(t *changedTable) bool { return slices.Contains(t.checks, c) })
}

// where returns a copy with the items that meet a condition.
func where[T any](items []T, keeps func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keeps(item) })
}

// close ends the table's child processes, and forgets what was read.
func (t *changedTable) close() {
	if t.rowsBefore != nil {
		t.rowsBefore.Close()
	}
	if t.rowsAfter != nil {
		t.rowsAfter.Close()
	}
	t.rowsBefore, t.rowsAfter, t.added = nil, nil, nil
}

// isSameTable reports whether two entries are versions of one table, in one format.
func (r *runner) isSameTable(a, b *catalog.Entry) bool {
	return a != nil && b != nil && a.ID == b.ID && a.Kind == catalog.Table && b.Kind == catalog.Table &&
		r.config.Formats.Of(a) == r.config.Formats.Of(b)
}

// open sets rowsAfter. It returns the same table before the change, or nil if the name was another's, or nobody's.
func (r *runner) open(ctx context.Context, t *changedTable) (earlier format.TableRows, err error) {
	if err := r.openOnce(ctx, &t.rowsAfter, t.after); err != nil || !r.isSameTable(t.before, t.after) {
		return nil, err
	}
	if err := r.openOnce(ctx, &t.rowsBefore, t.before); isTemporary(ctx, err) {
		return nil, err
	}
	return t.rowsBefore, nil // nil after any other error: a restore is how a table with lost files is mended
}

type readerKey struct {
	name   string
	format format.Format
}

func (r *runner) openOnce(ctx context.Context, into *format.TableRows, entry *catalog.Entry) (err error) {
	if *into != nil {
		return nil
	}
	key := readerKey{entry.Name.Key(), r.config.Formats.Of(entry)}
	if r.guards[key.name] == nil {
		r.guards[key.name], err = r.guardFor(ctx, r.caller, entry.Name)
	}
	if err == nil && r.readers[key] == nil {
		r.readers[key], err = key.format.NewRowReader(r.guards[key.name], &r.scanner)
	}
	if err == nil {
		*into, err = r.readers[key].Open(ctx, entry)
	}
	return err
}

// guardFor also knows the tables that a merge brings, which may own files of this one.
func (r *runner) guardFor(ctx context.Context, caller catalog.Caller, table catalog.Name) (*fileaccess.Guard, error) {
	guard := r.config.FileAccess.Guard(caller, r.start, table)
	if r.publication.Source == nil {
		return guard, nil
	}
	source, err := r.config.Catalog.ReadCommit(ctx, r.publication.Source.ID)
	if err != nil {
		return nil, err
	}
	guard.AlsoLookIn(source)
	return guard, nil
}
