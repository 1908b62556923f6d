package catalog

import (
	"cmp"
	"context"
	"iter"

	"github.com/tarn-catalog/tarn/versioning"
)

// lookup finds single entries, for Reader and Writer alike.
type lookup struct {
	keys versioning.Reader
	// visible limits what is found by name, and what is listed.
	visible  *readScope
	erasures Erasures
}

func (l lookup) entryAt(ctx context.Context, key string) (*Entry, error) {
	value, err := l.keys.Get(ctx, key)
	if err != nil {
		return nil, err
	}
	entry, err := decodeEntry(key, value)
	if err == nil {
		err = l.present(ctx, entry)
	}
	if err != nil {
		return nil, err
	}
	return entry, nil
}

// ByID returns the table, view or function with an id, or nil.
func (l lookup) ByID(ctx context.Context, id string) (*Entry, error) {
	return l.entryAt(ctx, entrySpace+id)
}

// Find returns the table or view with a name, or nil.
func (l lookup) Find(ctx context.Context, name Name) (*Entry, error) {
	return l.Holder(ctx, Table, name)
}

// Holder returns the entry that has the name which one of a kind would need, or nil.
func (l lookup) Holder(ctx context.Context, kind Kind, name Name) (*Entry, error) {
	if kind == Namespace {
		return l.FindNamespace(ctx, name)
	}
	listed, err := l.listed(ctx, kind, name)
	if listed == nil {
		return nil, err
	}
	return l.ByID(ctx, listed.ID)
}

func (l lookup) listed(ctx context.Context, kind Kind, name Name) (*Listed, error) {
	if err := cmp.Or(name.Validate(), l.CheckRead(kind, name)); err != nil {
		return nil, err
	}
	value, err := l.keys.Get(ctx, nameKey(indexOf(kind), name))
	if err != nil {
		return nil, err
	}
	return decode[Listed](value)
}

// FindNamespace returns the namespace with a name, or nil.
func (l lookup) FindNamespace(ctx context.Context, name Name) (*Entry, error) {
	if err := cmp.Or(name.Validate(), l.CheckRead(Namespace, name)); err != nil {
		return nil, err
	}
	return l.entryAt(ctx, nameKey(namespaceSpace, name))
}

// Get returns the entry of a kind with a name, or ErrMissing.
func (l lookup) Get(ctx context.Context, kind Kind, name Name) (*Entry, error) {
	entry, err := l.Holder(ctx, kind, name)
	if err == nil && (entry == nil || entry.Kind != kind) {
		return nil, ErrMissing(kind, name)
	}
	return entry, err
}

// GetTableOrView is Get for either kind.
func (l lookup) GetTableOrView(ctx context.Context, name Name) (*Entry, error) {
	if err := name.ValidateTable(); err != nil {
		return nil, err
	}
	entry, err := l.Find(ctx, name)
	if entry == nil && err == nil {
		return nil, ErrMissing(Table, name)
	}
	return entry, err
}

// Same returns the entry that has other's identity, whatever its name and content here, or nil.
func (l lookup) Same(ctx context.Context, other *Entry) (*Entry, error) {
	return l.entryAt(ctx, other.Identity())
}

// ByIdentity returns the entry with an Identity, or nil.
func (l lookup) ByIdentity(ctx context.Context, identity string) (*Entry, error) {
	return l.entryAt(ctx, identity)
}

// Identity returns a string that is equal for all versions of one entry.
func (e *Entry) Identity() string {
	if e.Kind == Namespace {
		return nameKey(namespaceSpace, e.Name)
	}
	return entrySpace + e.ID
}

// Equal reports whether two entries, either of which may be nil, are the same version of one entry.
func (e *Entry) Equal(other *Entry) bool {
	if e == nil || other == nil {
		return e == other
	}
	return e.ID == other.ID && encode(e) == encode(other)
}

// Reader is the catalog at one commit. It never changes.
type Reader struct {
	lookup
	versioning.Version
	state versioning.State
}

// Scope says how far a listing reaches.
type Scope struct {
	// Namespace is empty for the top.
	Namespace Name
	// Deep includes what lies in nested namespaces.
	Deep bool
	// After resumes a listing behind that name.
	After Name
}

// Namespaces yields namespaces, each after its parent.
func (r *Reader) Namespaces(ctx context.Context, scope Scope) iter.Seq2[*Entry, error] {
	return list(ctx, r, namespaceSpace, scope, func(e *Entry) bool { return r.CanRead(e.Kind, e.Name) })
}

// List yields tables and views, by namespace and then by name.
func (r *Reader) List(ctx context.Context, scope Scope) iter.Seq2[*Listed, error] {
	return list(ctx, r, nameSpace, scope, r.canList)
}

// Entries is List with whole entries. It reads only those that are wanted.
func (r *Reader) Entries(ctx context.Context, scope Scope, wanted func(*Listed) bool) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		for listed, err := range r.List(ctx, scope) {
			if err != nil {
				yield(nil, err)
				return
			}
			if wanted(listed) && !yield(r.ByID(ctx, listed.ID)) {
				return
			}
		}
	}
}

// Functions is List for functions.
func (r *Reader) Functions(ctx context.Context, scope Scope) iter.Seq2[*Listed, error] {
	return list(ctx, r, functionSpace, scope, r.canList)
}

func (r *Reader) canList(l *Listed) bool { return r.CanRead(l.Kind, l.Name) }

func list[T any](ctx context.Context, r *Reader, space string, scope Scope, sees func(*T) bool) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		if len(scope.Namespace) > 0 {
			if _, err := r.Get(ctx, Namespace, scope.Namespace); err != nil {
				yield(nil, err)
				return
			}
		}
		prefix, from := childrenPrefix(space, scope.Namespace), ""
		if scope.Deep {
			prefix = space + scope.Namespace.Key()
		}
		if len(scope.After) > 0 {
			from = nameKey(space, scope.After) + "\x00"
		}
		for item, err := range r.state.Scan(ctx, prefix, from) {
			var decoded *T
			if err == nil {
				decoded, err = decode[T](item.Value)
			}
			if err == nil && !sees(decoded) {
				continue
			}
			if !yield(decoded, err) || err != nil {
				return
			}
		}
	}
}

// IDsWithPrefix returns the ids of the tables and views whose id starts with prefix.
func (r *Reader) IDsWithPrefix(ctx context.Context, prefix string) (ids []string, err error) {
	for item, err := range r.state.Scan(ctx, entrySpace+prefix, "") {
		if err != nil {
			return nil, err
		}
		ids = append(ids, item.Key[len(entrySpace):])
	}
	return ids, nil
}
