package review

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
)

// Describe returns a request and its progress as the caller may see them. What people and their systems have
// written there tells of the request's changes, so it is only for its author and those who may read all of them.
func (s *Service) Describe(ctx context.Context, caller catalog.Caller, r *Request) (*Request, Progress, error) {
	p, err := s.Progress(ctx, caller, r)
	if err != nil {
		return nil, p, err
	}
	mayRead, err := s.mayRead(ctx, caller, r, p)
	if mayRead || err != nil {
		return r, p, err
	}
	redacted := *r
	redacted.Message = catalog.HiddenMessage
	if r.Failure != "" {
		redacted.Failure = "it did not merge itself"
	}
	p.Statuses = slices.Clone(p.Statuses)
	for i := range p.Statuses {
		p.Statuses[i].Description, p.Statuses[i].URL = "", ""
	}
	return &redacted, p, nil
}

func (s *Service) mayRead(ctx context.Context, caller catalog.Caller, r *Request, p Progress) (bool, error) {
	if caller.MayReadEverything() || r.Author == caller.Author() {
		return true, nil
	}
	footprint := r.Footprint.With(p.changes)
	if r.Commit != "" {
		merge, err := s.config.Catalog.Locate(ctx, catalog.Server, revision(r.Commit))
		if catalog.KindOf(err) == catalog.UnknownRevision {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		merged, err := s.config.Catalog.FootprintOf(ctx, merge.Commit)
		if err != nil {
			return false, err
		}
		footprint.Within = append(footprint.Within, merged.Within...)
		footprint.Namespaces = append(footprint.Namespaces, merged.Namespaces...)
	}
	return footprint.IsReadable(caller, r.Source) && footprint.IsReadable(caller, r.Target), nil
}
