package upkeep

import (
	"context"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/versioning"
)

// maxOlderBranches bounds the branches that are asked what they share with one. Main is always the first.
const maxOlderBranches = 100

// inherited returns a table's versions at the merge bases of its branch and the older ones.
func (s *Service) inherited(ctx context.Context, table format.Version) (versions []*catalog.Entry, _ error) {
	own := table.Reader.Ref
	if own.Name == versioning.DefaultBranch {
		return nil, nil
	}
	branches, err := s.branches(ctx)
	if err != nil {
		return nil, err
	}
	position := slices.IndexFunc(branches, func(ref versioning.Ref) bool { return ref.Name == own.Name })
	for _, older := range branches[:min(max(position, 1), maxOlderBranches)] {
		bases, err := s.basesWith(ctx, table.Reader, older)
		if err != nil {
			return nil, err
		}
		for _, base := range bases {
			version, err := base.ByID(ctx, table.Entry.ID)
			if err != nil {
				return nil, err
			}
			if version != nil && !slices.ContainsFunc(versions, version.Equal) {
				versions = append(versions, version)
			}
		}
	}
	return versions, nil
}

// basesWith leaves out those that have expired.
func (s *Service) basesWith(
	ctx context.Context, own *catalog.Reader, other versioning.Ref,
) (bases []*catalog.Reader, _ error) {
	head, err := s.config.Catalog.Commit(ctx, other.Head)
	if err != nil {
		return nil, err
	}
	commits, err := s.config.Catalog.NewAncestry().NeededToMerge(ctx, own.Commit, head)
	if err != nil {
		return nil, err
	}
	for _, commit := range commits {
		base, err := s.readUnlessExpired(ctx, commit.ID)
		if err != nil {
			return nil, err
		}
		if base != nil {
			bases = append(bases, base)
		}
	}
	return bases, nil
}

func (s *Service) readUnlessExpired(ctx context.Context, id versioning.CommitID) (*catalog.Reader, error) {
	err := s.config.Store.CheckUnexpired(ctx, id)
	if err != nil && catalog.KindOf(err).IsRefusal() {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return s.config.Catalog.ReadCommit(ctx, id)
}

// branches returns main, and then the others from the oldest on.
func (s *Service) branches(ctx context.Context) (all []versioning.Ref, _ error) {
	const page = 1000
	for after := ""; ; after = all[len(all)-1].Name {
		refs, err := s.config.Store.Refs(ctx, versioning.Branch, after, page)
		if err != nil {
			return nil, err
		}
		if all = append(all, refs...); len(refs) < page {
			break
		}
	}
	age := func(ref versioning.Ref) time.Time {
		if ref.Name == versioning.DefaultBranch {
			return time.Time{}
		}
		return ref.CreatedAt
	}
	slices.SortStableFunc(all, func(a, b versioning.Ref) int { return age(a).Compare(age(b)) })
	return all, nil
}
