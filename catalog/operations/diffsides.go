package operations

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/versioning"
)

// noSoleBase is said of an entry that a diff since the merge base has nothing to start from for.
const noSoleBase = "it was merged on its own earlier, and its merge bases disagree or have expired"

// diffSides are the commits that a diff compares, as its caller may see them.
type diffSides struct {
	// asked is the query's From, and from is that or the merge base.
	asked, from, to *catalog.Reader
	// entryBases has, by identity, what stands in for from where partial merges have given an entry another base. It is
	// asked for an entry that has no single one.
	entryBases map[string]*catalog.Reader
}

func (h History) sides(ctx context.Context, caller catalog.Caller, q DiffQuery) (s diffSides, err error) {
	s.asked, err = h.core.Catalog.Read(ctx, caller, q.From)
	if err != nil {
		return s, err
	}
	s.from = s.asked
	s.to, err = h.core.Catalog.Read(ctx, caller, q.To)
	if err != nil || !q.SinceBase {
		return s, err
	}
	bases, err := h.core.Catalog.ReadMergeBases(ctx, s.asked.Commit, s.to.Commit)
	if err != nil {
		return s, err
	}
	if len(bases) > 1 {
		return s, catalog.Invalidf(
			"the revisions have %d merge bases, among them %s and %s: compare with one of them",
			len(bases), bases[0].Commit.ID.Short(), bases[1].Commit.ID.Short())
	}
	s.from = bases[0].SeenLike(s.asked, s.to)
	s.entryBases, err = s.findEntryBases(ctx, h.core.Catalog.NewAncestry())
	return s, err
}

func (s diffSides) findEntryBases(ctx context.Context, ancestry *catalog.Ancestry) (map[string]*catalog.Reader, error) {
	partial, err := ancestry.PartialBases(ctx, s.to.Commit, s.asked.Commit)
	if err != nil {
		return nil, err
	}
	readers := map[string]*catalog.Reader{}
	for identity, bases := range partial {
		base, err := ancestry.SoleBase(ctx, identity, bases)
		if err != nil && !errors.Is(err, versioning.ErrExpired) {
			return nil, err
		}
		readers[identity] = s.asked
		if base != nil {
			readers[identity] = base.SeenLike(s.asked, s.to)
		}
	}
	return readers, nil
}

// earlierSideOf returns the commit that an entry is compared from.
func (s diffSides) earlierSideOf(entry *catalog.Entry) *catalog.Reader {
	if base := s.entryBases[entry.Identity()]; base != nil {
		return base
	}
	return s.from
}

func (s diffSides) isOneCommit() bool {
	parents := s.to.Commit.Parents
	return len(parents) > 0 && parents[0] == s.from.Commit.ID
}

func (s diffSides) lacksSoleBase(entry *catalog.Entry) bool {
	return s.entryBases[entry.Identity()] == s.asked
}

// changes is catalog.Diff with each entry's own earlier side.
func (s diffSides) changes(ctx context.Context) ([]catalog.Change, error) {
	changes, err := catalog.Diff(ctx, s.from, s.to)
	if err != nil || len(s.entryBases) == 0 {
		return changes, err
	}
	changes = slices.DeleteFunc(changes, func(c catalog.Change) bool { return s.earlierSideOf(c.Entry()) != s.from })
	isHidden := func(e *catalog.Entry) bool { return e != nil && !s.from.CanRead(e.Kind, e.Name) }
	for identity, base := range s.entryBases {
		before, err := base.ByIdentity(ctx, identity)
		if err != nil {
			return nil, err
		}
		after, err := s.to.ByIdentity(ctx, identity)
		if err != nil {
			return nil, err
		}
		if !before.Equal(after) && !isHidden(before) && !isHidden(after) {
			changes = append(changes, catalog.Change{From: before, To: after})
		}
	}
	catalog.SortChanges(changes)
	return changes, nil
}

// findEarlier returns a table or view that has a name on its earlier side, or nil. Later, which may be nil, has the
// name now, and is the first choice.
func (s diffSides) findEarlier(ctx context.Context, name catalog.Name, later *catalog.Entry) (*catalog.Entry, error) {
	if err := s.from.CheckRead(catalog.Table, name); err != nil {
		return nil, err
	}
	var sides []*catalog.Reader
	if later != nil {
		sides = append(sides, s.earlierSideOf(later))
	}
	sides = append(sides, s.from)
	for _, identity := range slices.Sorted(maps.Keys(s.entryBases)) {
		sides = append(sides, s.entryBases[identity])
	}
	for _, side := range sides {
		entry, err := side.Find(ctx, name)
		if err != nil || entry != nil && s.earlierSideOf(entry) == side {
			return entry, err
		}
	}
	return nil, nil
}
