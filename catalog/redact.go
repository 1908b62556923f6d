package catalog

import (
	"context"
	"errors"
	"slices"

	"github.com/tarn-catalog/tarn/storage/lru"
	"github.com/tarn-catalog/tarn/versioning"
)

// A commit's message and metadata tell of what it changed, in Tarn's words or its author's. So they are shown only
// to those who may read all of that.

// HiddenMessage stands for a message that the caller may not see.
const HiddenMessage = "(changes that you may not read)"

// footprints is bounded by the namespaces in it. A commit's id stands for its content, in whichever catalog.
var footprints = lru.New[versioning.CommitID](200_000, func(f Footprint) int { return 1 + f.size() })

// Footprint is the namespaces that some changes touch. Its JSON is a stored format.
type Footprint struct {
	// Within holds those whose tables, views or functions changed, and Namespaces those that changed themselves.
	Within     []Name `json:"within,omitempty"`
	Namespaces []Name `json:"namespaces,omitempty"`
}

// With returns the footprint with more changes in it.
func (f Footprint) With(changes []Change) Footprint {
	f.Within, f.Namespaces = slices.Clone(f.Within), slices.Clone(f.Namespaces)
	for _, change := range changes {
		for _, entry := range []*Entry{change.From, change.To} {
			switch {
			case entry == nil:
			case entry.Kind == Namespace:
				f.Namespaces = append(f.Namespaces, entry.Name)
			default:
				f.Within = append(f.Within, entry.Name.Parent())
			}
		}
	}
	return Footprint{distinct(f.Within), distinct(f.Namespaces)}
}

func distinct(names []Name) []Name {
	slices.SortFunc(names, slices.Compare)
	return slices.Clone(slices.CompactFunc(names, slices.Equal))
}

func (f Footprint) size() int { return len(f.Within) + len(f.Namespaces) }

// isIn takes an empty footprint for one that is not known.
func (f Footprint) isIn(s scope) bool {
	if s.isEverything() {
		return true
	}
	return f.size() > 0 &&
		!slices.ContainsFunc(f.Within, func(name Name) bool { return !s.covers(name) }) &&
		!slices.ContainsFunc(f.Namespaces, func(name Name) bool { return !s.leadsInto(name) })
}

// IsReadable reports whether the caller may read all of the footprint on a ref.
func (f Footprint) IsReadable(caller Caller, ref string) bool {
	p := caller.restricted()
	return p == nil || f.isIn(p.scope(Read, ref))
}

// FootprintOf returns what a commit changed against its first parent. That is empty once either has expired.
func (c *Catalog) FootprintOf(ctx context.Context, commit *versioning.Commit) (Footprint, error) {
	if known, ok := footprints.Get(commit.ID); ok || len(commit.Parents) == 0 {
		return known, nil
	}
	changes, err := c.DiffCommits(ctx, commit.Parents[0], commit.ID)
	if err != nil && !errors.Is(err, versioning.ErrExpired) {
		return Footprint{}, err
	}
	footprint := Footprint{}.With(changes)
	footprints.Set(commit.ID, footprint)
	return footprint, nil
}

// Redact returns a commit of a reader's history as the reader's caller may see it.
func (c *Catalog) Redact(ctx context.Context, reader *Reader, commit *versioning.Commit) (*versioning.Commit, error) {
	seen := reader.visible
	if seen == nil || seen.scope.isEverything() || len(commit.Parents) == 0 {
		return commit, nil
	}
	footprint, err := c.FootprintOf(ctx, commit)
	if err != nil {
		return nil, err
	}
	if footprint.isIn(seen.scope) || footprint.size() == 0 && commit.Author == seen.principal.Name {
		return commit, nil
	}
	redacted := *commit
	redacted.Message, redacted.Meta = HiddenMessage, nil
	return &redacted, nil
}

// Head returns the commit that a ref is at, as the caller may see it.
func (c *Catalog) Head(ctx context.Context, caller Caller, ref versioning.Ref) (*versioning.Commit, error) {
	commit, err := c.store.Commit(ctx, ref.Head)
	if err != nil {
		return nil, err
	}
	version := versioning.Version{Commit: commit, Ref: &ref}
	reader, err := c.Restrict(ctx, caller, newReader(version, versioning.State{}, nil))
	if err != nil {
		return nil, err
	}
	return c.Redact(ctx, reader, commit)
}
