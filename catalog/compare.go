package catalog

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/versioning"
)

// Change is an entry that differs between two commits. From is nil if it was added, To if removed.
type Change struct {
	From, To *Entry
}

// Entry returns the entry's later version, or its only one.
func (c Change) Entry() *Entry { return cmp.Or(c.To, c.From) }

// Describe says whether the entry was added, removed or changed, and gives its old name if it had another.
func (c Change) Describe() (how, oldName string) {
	switch {
	case c.From == nil:
		return "added", ""
	case c.To == nil:
		return "removed", ""
	case !slices.Equal(c.From.Name, c.To.Name):
		return "changed", c.From.Name.String()
	}
	return "changed", ""
}

// SortKey orders changes by name, with the removal of an entry before its replacement.
func (c Change) SortKey() string {
	order := "1"
	if c.To == nil {
		order = "0"
	}
	return c.Entry().Name.Key() + parentEnd + order + c.Entry().Identity()
}

// SortChanges puts changes in the order of their SortKey.
func SortChanges(changes []Change) {
	keys := make(map[Change]string, len(changes))
	for _, change := range changes {
		keys[change] = change.SortKey()
	}
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(keys[a], keys[b]) })
}

// Diff returns the entries that differ between two commits, by name. It leaves out any that either
// reader hides.
func Diff(ctx context.Context, from, to *Reader) ([]Change, error) {
	var changes []Change
	reader := lookup{erasures: cmp.Or(to.erasures, from.erasures)} // either may be the zero Reader
	for raw, err := range versioning.Diff(ctx, from.state, to.state, entrySpace, namespaceSpace) {
		if err != nil {
			return nil, err
		}
		entries, err := reader.decodeEntries(ctx, raw.Key, raw.From, raw.To)
		if err != nil {
			return nil, err
		}
		isHidden := func(e *Entry) bool {
			return e != nil && (!from.CanRead(e.Kind, e.Name) || !to.CanRead(e.Kind, e.Name))
		}
		if !slices.ContainsFunc(entries, isHidden) {
			changes = append(changes, Change{From: entries[0], To: entries[1]})
		}
	}
	SortChanges(changes)
	return changes, nil
}

// DiffCommits is Diff for the whole catalog, whoever asks.
func (c *Catalog) DiffCommits(ctx context.Context, from, to versioning.CommitID) ([]Change, error) {
	before, err := c.ReadCommit(ctx, from)
	if err != nil {
		return nil, err
	}
	after, err := c.ReadCommit(ctx, to)
	if err != nil {
		return nil, err
	}
	return Diff(ctx, before, after)
}

// Changes returns the entries that the commit changes so far, by name.
func (w *Writer) Changes(ctx context.Context) (changes []Change, err error) {
	start := w.Start()
	for _, key := range slices.Sorted(w.txn.Written()) {
		if !strings.HasPrefix(key, entrySpace) && !strings.HasPrefix(key, namespaceSpace) {
			continue
		}
		var change Change
		change.From, err = start.entryAt(ctx, key)
		if err == nil {
			change.To, err = w.entryAt(ctx, key)
		}
		if err != nil {
			return nil, err
		}
		if !change.From.Equal(change.To) {
			changes = append(changes, change)
		}
	}
	SortChanges(changes)
	return changes, nil
}

// Incoming is an entry that the source of a merge changed, and that the target has otherwise. A nil
// version means absent. See versioning.Incoming.
type Incoming struct {
	Base, Source, Target *Entry
	BasesDisagree        bool
}

// Incoming compares source, and the Writer's branch, with their bases.
func (w *Writer) Incoming(ctx context.Context, bases []*Reader, source *Reader) ([]Incoming, error) {
	keys, err := versioning.Merge(ctx, statesOf(bases), source.state, w.txn, entrySpace, namespaceSpace)
	if err != nil {
		return nil, err
	}
	var incoming []Incoming
	for _, in := range keys {
		entries, err := w.decodeEntries(ctx, in.Key, in.Base, in.Source, in.Target)
		if err != nil {
			return nil, err
		}
		incoming = append(incoming, Incoming{entries[0], entries[1], entries[2], in.BasesDisagree})
	}
	return incoming, nil
}

func statesOf(readers []*Reader) []versioning.State {
	states := make([]versioning.State, len(readers))
	for i, reader := range readers {
		states[i] = reader.state
	}
	return states
}

// Merges makes the commit a merge of source, with source as a parent unless it is a squash.
func (w *Writer) Merges(source *Reader, squash bool) {
	if squash {
		w.txn.Squashes(source.Commit)
	} else {
		w.txn.Merges(source.Commit)
	}
}

func (l lookup) decodeEntries(ctx context.Context, key string, values ...string) (entries []*Entry, err error) {
	entries = make([]*Entry, len(values))
	for i, value := range values {
		entries[i], err = decodeEntry(key, value)
		if err == nil {
			err = l.present(ctx, entries[i])
		}
		if err != nil {
			return nil, err
		}
	}
	return entries, nil
}
