// Package review keeps merge requests: merges that wait for outside systems to report on their source. It may
// import catalog, access, check, merge, pending, jobs and what is below.
package review

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/access"
	"github.com/tarn-catalog/tarn/catalog/check"
	"github.com/tarn-catalog/tarn/catalog/jobs"
	"github.com/tarn-catalog/tarn/catalog/jobs/lease"
	"github.com/tarn-catalog/tarn/catalog/merge"
	"github.com/tarn-catalog/tarn/catalog/pending"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// The states of a request.
const (
	Open   = "open"
	Merged = "merged"
	Closed = "closed"
)

const (
	maxRequired = 100
	page        = 100
)

// Merger merges a branch that is at one commit into another.
type Merger interface {
	MergeAt(
		ctx context.Context, caller catalog.Caller, source versioning.Revision, at versioning.CommitID, squash bool,
		options merge.Options,
	) (merge.Result, error)
}

// Config is what the service needs.
type Config struct {
	Catalog *catalog.Catalog
	Access  *access.Service
	Checks  *check.Service
	Pending pending.Files
	Merger  Merger
	DB      Store
	Leases  *lease.Leases
	Runner  *jobs.Runner
	// Poll is how often the requests that merge themselves are looked at. The default is a second.
	Poll time.Duration
}

// Service is safe for concurrent use, also by several servers.
type Service struct {
	config Config
	// merging has a task for each request that this server is merging.
	merging *jobs.Group[int64]
}

// New returns the service.
func New(config Config) *Service {
	config.Poll = cmp.Or(config.Poll, time.Second)
	return &Service{config: config, merging: jobs.NewGroup[int64](config.Runner, parallelMerges)}
}

// Request is a merge that waits. Its JSON is the stored format.
type Request struct {
	ID    int64  `json:"-"`
	State string `json:"-"`
	// IsAuto makes it merge itself, as its author, when all is green.
	IsAuto bool `json:"-"`

	Source    string    `json:"source"`
	Target    string    `json:"target"`
	Message   string    `json:"message,omitempty"`
	Author    string    `json:"author"`
	CreatedAt time.Time `json:"created_at"`
	Squash    bool      `json:"squash,omitempty"`
	// SourceCreatedAt tells the source from a later branch of its name.
	SourceCreatedAt time.Time `json:"source_created_at"`
	// Require names statuses that it needs besides those of the target's checks.
	Require []string `json:"require,omitempty"`
	// Footprint is what its source had changed when it was opened.
	Footprint catalog.Footprint `json:"footprint,omitzero"`

	// SourceCommit and Commit are what was merged, and the merge. Commit is empty if the target had it all.
	SourceCommit string `json:"source_commit,omitempty"`
	Commit       string `json:"commit,omitempty"`
	// Failure is why it last failed to merge itself, and Tried a digest of what it then had to go on.
	Failure string    `json:"failure,omitempty"`
	Tried   string    `json:"tried,omitempty"`
	RetryAt time.Time `json:"retry_at,omitzero"`
}

func (r *Request) row() postgres.MergeRequest {
	body, _ := json.Marshal(r) // strings and times cannot fail
	return postgres.MergeRequest{
		ID: r.ID, Source: strings.ToLower(r.Source), Target: strings.ToLower(r.Target), State: r.State,
		IsAuto: r.IsAuto, Body: body,
	}
}

func revision(branch string) versioning.Revision {
	rev, _ := versioning.ParseRevision(branch) // it is a ref's name
	return rev
}

// Open makes a request of the branches, message and options that another holds.
func (s *Service) Open(
	ctx context.Context, caller catalog.Caller, source, target versioning.Revision, wanted Request,
) (*Described, error) {
	from, err := s.config.Catalog.ReadBranch(ctx, caller, source)
	if err != nil {
		return nil, err
	}
	into, err := s.config.Catalog.ReadBranch(ctx, caller, target)
	if err != nil {
		return nil, err
	}
	r := &Request{
		State: Open, IsAuto: wanted.IsAuto, Source: from.Ref.Name, Target: into.Ref.Name,
		Message: wanted.Message, Author: caller.Author(), CreatedAt: time.Now().UTC(), Squash: wanted.Squash,
		SourceCreatedAt: from.Ref.CreatedAt,
	}
	for _, name := range wanted.Require {
		if err := check.CheckStatusName(name); err != nil {
			return nil, err
		}
		r.Require = append(r.Require, strings.ToLower(name))
	}
	if err := s.checkNew(ctx, caller, r); err != nil {
		return nil, err
	}
	r.ID, err = s.config.DB.AddMergeRequest(ctx, r.row())
	if errors.Is(err, postgres.ErrRequestOpen) {
		err = catalog.Errorf(catalog.AlreadyExists, "a request to merge %s into %s is open already", r.Source, r.Target)
	}
	if err != nil {
		return nil, err
	}
	return s.describe(ctx, caller, r)
}

func (s *Service) checkNew(ctx context.Context, caller catalog.Caller, r *Request) error {
	c, target := s.config.Catalog, revision(r.Target)
	if len(r.Require) > maxRequired {
		return catalog.Errorf(catalog.TooLarge, "a request needs at most %d statuses", maxRequired)
	}
	if err := (versioning.Note{Author: r.Author, Message: r.Message}).Validate(); err != nil {
		return err
	}
	trial := &catalog.Publication{SourceBranch: r.Source, IsTrial: true}
	if err := c.CheckPublish(ctx, caller, target, trial); err != nil {
		return err
	}
	if r.IsAuto {
		later, err := s.config.Access.Resume(ctx, r.Author)
		if err == nil {
			err = c.CheckPublish(ctx, later, target, nil)
		}
		if err != nil {
			return catalog.Errorf(catalog.KindOf(err),
				"a request merges itself with the rights of its author's own roles: %w", err)
		}
	}
	if _, err := s.config.Pending.Record(ctx, caller, revision(r.Source)); err != nil {
		return err
	}
	progress, err := s.progress(ctx, r)
	r.Footprint = r.Footprint.With(progress.changes)
	if err == nil && progress.isContained {
		err = catalog.Invalidf("%s already has everything in %s", r.Target, r.Source)
	}
	return err
}

// List yields the requests whose two branches the caller may read, newest first. Unless they are zero, it keeps
// to one state, and to ids below before.
func (s *Service) List(
	ctx context.Context, caller catalog.Caller, state string, before int64,
) iter.Seq2[*Described, error] {
	return func(yield func(*Described, error) bool) {
		for r, err := range s.list(ctx, caller, postgres.MergeRequestQuery{State: state, Before: before}) {
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(s.describe(ctx, caller, r)) {
				return
			}
		}
	}
}

func (s *Service) list(
	ctx context.Context, caller catalog.Caller, query postgres.MergeRequestQuery,
) iter.Seq2[*Request, error] {
	anything := catalog.Name{"*"}
	return func(yield func(*Request, error) bool) {
		for query.Limit = page; ; {
			rows, err := s.config.DB.MergeRequests(ctx, query)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, row := range rows {
				r := &Request{ID: row.ID, State: row.State, IsAuto: row.IsAuto}
				if err := json.Unmarshal(row.Body, r); err != nil {
					yield(nil, err)
					return
				}
				query.Before = r.ID
				if caller.MayKnowOf(r.Source, anything) && caller.MayKnowOf(r.Target, anything) && !yield(r, nil) {
					return
				}
			}
			if len(rows) < page {
				return
			}
		}
	}
}

// Get returns one request.
func (s *Service) Get(ctx context.Context, caller catalog.Caller, id int64) (*Described, error) {
	r, err := s.get(ctx, caller, id)
	if err != nil {
		return nil, err
	}
	return s.describe(ctx, caller, r)
}

func (s *Service) get(ctx context.Context, caller catalog.Caller, id int64) (*Request, error) {
	if id > 0 {
		for r, err := range s.list(ctx, caller, postgres.MergeRequestQuery{ID: id}) {
			return r, err
		}
	}
	return nil, catalog.Errorf(catalog.NoSuchRule, "there is no merge request %d", id)
}

// Store is what the package needs of the database.
type Store interface {
	AddMergeRequest(ctx context.Context, r postgres.MergeRequest) (int64, error)
	UpdateMergeRequest(ctx context.Context, r postgres.MergeRequest) error
	MergeRequests(ctx context.Context, q postgres.MergeRequestQuery) ([]postgres.MergeRequest, error)
}
