package review

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/jobs"
	"github.com/tarn-catalog/tarn/catalog/merge"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Whether a request is due follows from its row, its source's head and the statuses, so a crash loses none.

const (
	parallelMerges = 4
	retryPause     = 30 * time.Second
)

// Jobs returns the service's periodic work. Another server, or the next start, repeats a merge that is interrupted.
func (s *Service) Jobs() []jobs.Job {
	return []jobs.Job{{Run: s.startDue, Every: s.config.Poll, Warning: "cannot look at the merge requests"}}
}

func (s *Service) startDue(ctx context.Context) (failure error) {
	for r, err := range s.list(ctx, catalog.Server, postgres.MergeRequestQuery{State: Open, OnlyAuto: true}) {
		if err != nil {
			return err
		}
		if !s.merging.HasRoom(r.ID) {
			continue
		}
		if _, isDue, err := s.due(ctx, r); !isDue {
			failure = errors.Join(failure, err)
			continue
		}
		s.merging.Go(r.ID, func(ctx context.Context) error {
			return jobs.IgnoreRefusal(s.hold(ctx, catalog.Server, r.ID, s.mergeIfDue))
		}, "a merge request cannot merge itself", "id", r.ID)
	}
	return failure
}

// due keeps a refused merge from being tried again until it has something new to go on. It notes that in r.
func (s *Service) due(ctx context.Context, r *Request) (p Progress, isDue bool, err error) {
	p, err = s.progress(ctx, r)
	if err != nil {
		return p, false, err
	}
	erasure, err := s.config.Catalog.LastErasure(ctx)
	if err != nil {
		return p, false, err
	}
	version, err := s.config.Checks.Version(ctx)
	state := fmt.Appendf(nil, "%s %s", version, p.Commit)
	if erasure > 0 { // of any table, since a check can read others than those that the request changes
		state = fmt.Appendf(state, " erasure %d", erasure)
	}
	for _, status := range p.Statuses {
		state = fmt.Appendf(state, " %s %d", status.Name, status.At.UnixMicro())
	}
	tried := fmt.Sprintf("%x", sha256.Sum256(state))
	isNew := tried != r.Tried || !r.RetryAt.IsZero() && time.Now().After(r.RetryAt)
	r.Tried = tried
	return p, err == nil && (isOrphan(r, p) || isNew && (p.isContained || len(p.Waiting()) == 0)), err
}

// isOrphan also sees a branch that was made again under the source's name, which the author never vouched for.
func isOrphan(r *Request, p Progress) bool {
	return p.source == nil || !p.source.CreatedAt.Equal(r.SourceCreatedAt)
}

func (s *Service) mergeIfDue(ctx context.Context, r *Request) error {
	p, isDue, err := s.due(ctx, r)
	if !isDue {
		return err
	}
	if isOrphan(r, p) {
		r.State, r.Failure = Closed, fmt.Sprintf("%s or %s was deleted", r.Source, r.Target)
		return s.save(ctx, r)
	}
	asAuthor, err := s.config.Access.Resume(ctx, r.Author)
	if err == nil {
		_, err = s.merge(ctx, asAuthor, r, p, merge.Options{})
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	r.Failure, r.RetryAt = summary(err), time.Time{}
	if !catalog.KindOf(err).IsRefusal() {
		r.RetryAt = time.Now().Add(retryPause)
	}
	return errors.Join(err, s.save(ctx, r))
}

// summary leaves out tables and rows, which not every reader of the request may see.
func summary(err error) string {
	if failed, ok := errors.AsType[catalog.ChecksFailed](err); ok {
		return "checks failed: see `tarn check results " + failed.Run.ID + "`"
	}
	if _, ok := errors.AsType[merge.Conflicts](err); ok {
		return "the branches conflict: see `tarn merge --dry-run`"
	}
	if !catalog.KindOf(err).IsRefusal() {
		return "the server failed, and will try again"
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	return fmt.Sprintf("%.500s", line)
}
