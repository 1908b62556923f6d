package review

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/merge"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

const (
	// requestMeta is the key, in the metadata of a merge, of its request's id.
	requestMeta = "tarn.merge-request"
	leaseWait   = 3 * time.Second
)

// hold runs fn on an open request that nobody else is merging or closing.
func (s *Service) hold(
	ctx context.Context, caller catalog.Caller, id int64, fn func(context.Context, *Request) error,
) error {
	if _, err := s.getOpen(ctx, caller, id); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, leaseWait)
	defer cancel()
	held, err := s.config.Leases.Take(waiting, "requests/"+strconv.FormatInt(id, 10))
	if err != nil && waiting.Err() != nil && ctx.Err() == nil {
		return catalog.Errorf(catalog.Conflict, "merge request %d is being merged", id)
	}
	if err != nil {
		return err
	}
	return held.Run(ctx, func(ctx context.Context, _ postgres.LockID) error {
		r, err := s.getOpen(ctx, caller, id)
		if err != nil {
			return err
		}
		return fn(ctx, r)
	})
}

func (s *Service) save(ctx context.Context, r *Request) error {
	return s.config.DB.UpdateMergeRequest(context.WithoutCancel(ctx), r.row())
}

// Merge merges a request whose statuses are green. The target's other checks run as for any merge. Unless
// expected is zero, it is the only commit that may be brought. The request gives the options their branch.
func (s *Service) Merge(
	ctx context.Context, caller catalog.Caller, id int64, expected versioning.CommitID, options merge.Options,
) (result merge.Result, err error) {
	err = s.hold(ctx, caller, id, func(ctx context.Context, r *Request) error {
		if err := s.config.Catalog.CheckPublish(ctx, caller, revision(r.Target), nil); err != nil {
			return err
		}
		p, err := s.progress(ctx, r)
		if err != nil {
			return err
		}
		if p.source != nil && !expected.IsZero() && expected != p.Commit {
			return merge.ErrMoved(revision(r.Source), expected, p.Commit)
		}
		result, err = s.merge(ctx, caller, r, p, options)
		return err
	})
	return result, err
}

// merge ends a request whose source the target has already, as after a crash between the merge and its record.
func (s *Service) merge(
	ctx context.Context, caller catalog.Caller, r *Request, p Progress, options merge.Options,
) (merge.Result, error) {
	if p.source == nil {
		return merge.Result{}, catalog.Errorf(catalog.UnknownRevision, "%s or %s has been deleted", r.Source, r.Target)
	}
	if waiting := p.Waiting(); len(waiting) > 0 && !p.isContained {
		return merge.Result{}, catalog.Errorf(catalog.CheckFailed, "merge request %d waits for %s",
			r.ID, strings.Join(waiting, ", "))
	}
	caller.Message, caller.Meta = r.Message, map[string]string{requestMeta: strconv.FormatInt(r.ID, 10)}
	options.Branch = revision(r.Target)
	result, err := s.config.Merger.MergeAt(ctx, caller, revision(r.Source), p.Commit, r.Squash, options)
	if err != nil {
		return result, err
	}
	r.State, r.SourceCommit, r.Failure = Merged, p.Commit.String(), ""
	if result.Commit != nil {
		r.Commit = result.Commit.ID.String()
	}
	if err := s.save(ctx, r); err != nil {
		result.Notes = append(result.Notes,
			fmt.Sprintf("The request is still shown as open, until it is merged again: %v.", err))
	}
	return result, nil
}

// Close ends a request without merging. That is for its author, and for whoever may merge it.
func (s *Service) Close(ctx context.Context, caller catalog.Caller, id int64) (closed *Described, err error) {
	err = s.hold(ctx, caller, id, func(ctx context.Context, r *Request) error {
		if r.Author != caller.Author() {
			if err := s.config.Catalog.CheckPublish(ctx, caller, revision(r.Target), nil); err != nil {
				return err
			}
		}
		r.State = Closed
		if err := s.save(ctx, r); err != nil {
			return err
		}
		closed, err = s.describe(ctx, caller, r)
		return err
	})
	return closed, err
}
