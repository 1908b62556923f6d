package catalog

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"github.com/tarn-catalog/tarn/versioning"
)

// Writer collects one commit, and reads its own writes. Every change goes through it, so it is where
// the rules that span entries hold: no entry without its namespace, no two with one name, no part
// without its entry, and no change without a permit.
type Writer struct {
	lookup
	*Permit
	txn *versioning.Txn
	// removed holds the digests of removed entries, by id. Their parts go last, unless they are put back.
	removed map[string]string

	hooks       *Hooks
	reusesFiles bool
}

// Start returns the branch as the commit found it. Unlike the Writer's own reads, reads of it do not
// make the commit run again when they go stale.
func (w *Writer) Start() *Reader { return newReader(w.txn.Start(), w.txn.State(), w.erasures) }

// HoldsBranch reports whether other writers are waiting for this attempt to end.
func (w *Writer) HoldsBranch() bool { return w.txn.HoldsBranch() }

// Describe gives the commit a message and metadata, where the caller gave none.
func (w *Writer) Describe(message string, meta map[string]string) {
	w.txn.Note.Message = cmp.Or(w.txn.Note.Message, message)
	if len(meta) > 0 {
		merged := maps.Clone(meta)
		maps.Copy(merged, w.txn.Note.Meta)
		w.txn.Note.Meta = merged
	}
}

// Stamp sets a key of the commit's metadata, whatever the caller gave.
func (w *Writer) Stamp(key, value string) {
	meta := w.txn.Note.Meta
	w.txn.Note.Meta = map[string]string{key: value}
	w.Describe("", meta)
}

// AddParagraph appends to the commit's message, whoever has given that. It follows Describe.
func (w *Writer) AddParagraph(text string) {
	w.txn.Note.Message += "\n\n" + text
}

// Put adds an entry, or replaces the one with its identity, which may rename it. It spells the
// entry's namespace as the namespace itself does, and leaves its parts as they are.
func (w *Writer) Put(ctx context.Context, entry Entry) error {
	old, err := w.Same(ctx, &entry)
	if err == nil {
		err = w.checkPut(old, &entry)
	}
	if err == nil {
		err = w.noteCatalogRevision(ctx, old, &entry)
	}
	if err != nil {
		return err
	}
	if old != nil && old.Name.Key() == entry.Name.Key() {
		entry.Name = old.Name.Parent().Child(entry.Name.Last())
	} else {
		entry.Name, err = w.Vacancy(ctx, entry.Kind, entry.Name)
	}
	if err != nil {
		return err
	}
	entry.Parts = w.removed[entry.ID]
	if old != nil {
		entry.Parts = old.Parts
	}
	delete(w.removed, entry.ID)
	stored, err := w.asStored(ctx, entry)
	if err != nil {
		return err
	}
	w.txn.Put(entry.Identity(), stored)
	if entry.Kind == Namespace {
		return nil
	}
	if old != nil {
		// Reading the key lets the store see when it is written back unchanged.
		if _, err := w.listed(ctx, old.Kind, old.Name); err != nil {
			return err
		}
		w.txn.Put(nameKey(indexOf(old.Kind), old.Name), "")
	}
	listed := Listed{ID: entry.ID, Kind: entry.Kind, Name: entry.Name, HasDefinition: len(entry.Definition) > 0}
	w.txn.Put(nameKey(indexOf(entry.Kind), entry.Name), encode(listed))
	return nil
}

func (w *Writer) checkPut(old, entry *Entry) error {
	old = cmp.Or(old, &Entry{Kind: entry.Kind, Name: entry.Name})
	if err := cmp.Or(w.CheckWrite(entry.Kind, entry.Name), w.CheckWrite(old.Kind, old.Name)); err != nil {
		return err
	}
	location := entry.Properties[LocationProperty]
	if w.right == Write && location != "" && location != old.Properties[LocationProperty] {
		return w.Caller.RequireAdmin("choose the location of a namespace")
	}
	return nil
}

// Current returns an entry as the commit finds it, unless it has lost its name meanwhile.
func (w *Writer) Current(ctx context.Context, seen *Entry) (*Entry, error) {
	entry, err := w.Get(ctx, seen.Kind, seen.Name)
	if err == nil && entry.ID != seen.ID {
		return nil, Errorf(Conflict, "%s was replaced by another %s meanwhile", seen.Name, seen.Kind)
	}
	return entry, err
}

// Vacancy checks that an entry of a kind could take a name, and returns the name as it would be
// stored.
func (w *Writer) Vacancy(ctx context.Context, kind Kind, name Name) (Name, error) {
	if kind != Namespace && len(name) == 1 {
		return nil, Invalidf("%s %s needs a namespace", kind, name)
	}
	if name[:min(len(name), 1)].IsState() {
		return nil, ErrStateNamespace
	}
	if err := w.CheckWrite(kind, name); err != nil {
		return nil, err
	}
	switch taken, err := w.Holder(ctx, kind, name); {
	case err != nil:
		return nil, err
	case taken != nil && taken.Kind == kind:
		return nil, Errorf(AlreadyExists, "%s already exists: %s", kind.Title(), taken.Name)
	case taken != nil:
		return nil, Errorf(AlreadyExists, "%s with same name already exists: %s", taken.Kind.Title(), taken.Name)
	case len(name) == 1:
		return name, nil
	}
	parent, err := w.Get(ctx, Namespace, name.Parent())
	if err != nil {
		return nil, err
	}
	return parent.Name.Child(name.Last()), nil
}

// Remove deletes an entry that the Writer returned. It refuses a namespace that holds anything.
func (w *Writer) Remove(ctx context.Context, entry *Entry) error {
	if err := w.CheckWrite(entry.Kind, entry.Name); err != nil {
		return err
	}
	if entry.Kind == Namespace {
		for _, space := range []string{nameSpace, functionSpace, namespaceSpace} {
			empty, err := w.txn.IsEmpty(ctx, space+entry.Name.Key())
			if err != nil {
				return err
			}
			if !empty {
				return Errorf(NotEmpty, "Namespace %s is not empty", entry.Name)
			}
		}
	} else {
		w.txn.Put(nameKey(indexOf(entry.Kind), entry.Name), "")
	}
	if entry.Parts != "" {
		w.removed[entry.ID] = entry.Parts
	}
	w.txn.Put(entry.Identity(), "")
	return nil
}

// Drop is Remove for a commit that does nothing else.
func (w *Writer) Drop(ctx context.Context, entry *Entry) error {
	w.Describe(fmt.Sprintf("Drop %s %s", entry.Kind, entry.Name), nil)
	return w.Remove(ctx, entry)
}

// EnsureNamespace creates a namespace and its parents, where they are missing.
func (w *Writer) EnsureNamespace(ctx context.Context, name Name) error {
	for depth := range name {
		existing, err := w.FindNamespace(ctx, name[:depth+1])
		if err == nil && existing == nil {
			err = w.Put(ctx, Entry{Kind: Namespace, Name: name[:depth+1]})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// RequireHead makes the commit land directly on the given commit, or fail with a Conflict.
func (w *Writer) RequireHead(id versioning.CommitID) error {
	w.txn.RequireUnmovedHead()
	return w.txn.Start().Ref.Expect(id)
}

// noteCatalogRevision keeps a view's CatalogRevision that of the engine which last wrote its query.
func (w *Writer) noteCatalogRevision(ctx context.Context, old, entry *Entry) error {
	if w.Caller.CatalogRevision == "" || entry.Kind != View {
		return nil
	}
	if old != nil {
		if same, err := w.hooks.SameQuery(ctx, old, entry); same || err != nil {
			return err
		}
	}
	entry.CatalogRevision = w.Caller.CatalogRevision
	return nil
}

// ReuseFiles lets a commit name existing files that its branch may not keep alive. Once it returns, no collection
// deletes them before the commit lands or runs again, so check afterwards that they are still there.
func (w *Writer) ReuseFiles(ctx context.Context) error {
	if w.reusesFiles {
		return nil
	}
	w.reusesFiles = true
	w.txn.ReusesFiles()
	return w.hooks.Collector.CheckIdle(ctx)
}

// RequireSameEpoch makes the commit run again if a collection begins to delete before it lands.
func (w *Writer) RequireSameEpoch() { w.txn.ReusesFiles() }

// ReuseForeignFiles is ReuseFiles for a table or view that is registered or imported, and does that check.
func (w *Writer) ReuseForeignFiles(ctx context.Context, entry *Entry) error {
	if err := w.ReuseFiles(ctx); err != nil {
		return err
	}
	return w.hooks.Collector.CheckWhole(ctx, entry)
}
