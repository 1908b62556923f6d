package review

import (
	"context"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/check"
	"github.com/tarn-catalog/tarn/versioning"
)

// Missing is the state of a required status that has not been reported.
const Missing = "missing"

// Progress is where a request stands.
type Progress struct {
	// Commit is the source's head, or what was merged. It is zero if the source is gone.
	Commit versioning.CommitID
	// Statuses has those reported for it, and those that are Missing, by name.
	Statuses []check.Status
	Required []string

	isContained bool
	source      *versioning.Ref
	// changes are what an open request would bring.
	changes []catalog.Change
}

// Waiting names the statuses that are not green. One that nobody requires counts too, once it is reported.
func (p Progress) Waiting() (names []string) {
	for _, status := range p.Statuses {
		if status.State != check.Success {
			names = append(names, status.Name+" ("+status.State+")")
		}
	}
	return names
}

// progress looks at a request's branches as they are now.
func (s *Service) progress(ctx context.Context, r *Request) (p Progress, err error) {
	c := s.config.Catalog
	if r.State == Closed {
		return p, nil
	}
	read, rev := c.Read, revision(r.Source)
	if r.State == Merged {
		read, rev = c.Locate, revision(r.SourceCommit)
	}
	source, err := read(ctx, catalog.Server, rev)
	if err == nil && r.State == Open {
		p.source, p.Required = source.Ref, slices.Clone(r.Require)
		err = s.addRequired(ctx, r, source, &p)
	}
	if catalog.KindOf(err) == catalog.UnknownRevision {
		return Progress{}, nil
	}
	if err != nil {
		return p, err
	}
	p.Commit = source.Commit.ID
	p.Statuses, err = s.config.Checks.Statuses(ctx, r.Target, p.Commit)
	if err != nil {
		return p, err
	}
	for _, name := range p.Required {
		if !slices.ContainsFunc(p.Statuses, func(status check.Status) bool { return status.Name == name }) {
			p.Statuses = append(p.Statuses, check.Status{Name: name, State: Missing})
		}
	}
	slices.SortFunc(p.Statuses, func(a, b check.Status) int { return strings.Compare(a.Name, b.Name) })
	return p, nil
}

func (s *Service) addRequired(ctx context.Context, r *Request, source *catalog.Reader, p *Progress) error {
	target, err := s.config.Catalog.Read(ctx, catalog.Server, revision(r.Target))
	if err != nil {
		return err
	}
	bases, err := s.config.Catalog.ReadMergeBases(ctx, source.Commit, target.Commit)
	if err != nil {
		return err
	}
	p.changes, err = catalog.Diff(ctx, bases[0], source)
	if err != nil {
		return err
	}
	names, err := s.config.Checks.RequiredStatuses(ctx, r.Target, p.changes)
	p.isContained, p.Required = bases[0].Commit.ID == source.Commit.ID, append(p.Required, names...)
	return err
}

// Report sets a status of the source's head. It refuses one for any other commit, which a slow job would
// otherwise give to rows that it never saw.
func (s *Service) Report(
	ctx context.Context, caller catalog.Caller, id int64, commit string, status check.Status,
) (*Described, error) {
	const minPrefix = 8
	r, err := s.getOpen(ctx, caller, id)
	if err != nil {
		return nil, err
	}
	source, err := s.config.Catalog.ReadBranch(ctx, caller, revision(r.Source))
	switch {
	case err != nil:
		return nil, err
	case len(commit) < minPrefix || strings.Trim(strings.ToLower(commit), "0123456789abcdef") != "":
		return nil, catalog.Invalidf("invalid commit %.60q: "+
			"give the id of the commit that was tested, with at least %d digits", commit, minPrefix)
	case !strings.HasPrefix(source.Commit.ID.String(), strings.ToLower(commit)):
		return nil, catalog.Errorf(catalog.Conflict, "%s is at %s, not at %.40s: test its new head",
			r.Source, source.Commit.ID.Short(), commit)
	}
	if err := s.config.Checks.Report(ctx, caller, revision(r.Target), source.Commit.ID, status); err != nil {
		return nil, err
	}
	return s.describe(ctx, caller, r)
}

func (s *Service) getOpen(ctx context.Context, caller catalog.Caller, id int64) (*Request, error) {
	r, err := s.get(ctx, caller, id)
	if err == nil && r.State != Open {
		return nil, catalog.Errorf(catalog.Conflict, "merge request %d is %s", id, r.State)
	}
	return r, err
}

// Described is a request and its progress, as one caller may see them.
type Described struct {
	Request
	Progress Progress
}

// describe hides what people and their systems have written. That tells of the request's changes, so it is only for
// its author and those who may read all of them.
func (s *Service) describe(ctx context.Context, caller catalog.Caller, r *Request) (*Described, error) {
	p, err := s.progress(ctx, r)
	if err != nil {
		return nil, err
	}
	described := &Described{*r, p}
	mayRead, err := s.mayRead(ctx, caller, r, p)
	if mayRead || err != nil {
		return described, err
	}
	described.Message = catalog.HiddenMessage
	if r.Failure != "" {
		described.Failure = "it did not merge itself"
	}
	for i := range p.Statuses {
		p.Statuses[i].Description, p.Statuses[i].URL = "", ""
	}
	return described, nil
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
