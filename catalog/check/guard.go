package check

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// The checks end every attempt at a commit, so what lands is what they saw. Only the first attempt is slow:
// what it learns of each data file is kept, and so is the word of outside systems, for as long as verdict.go
// finds that it holds. No slow work is done while the attempt holds its branch.

// Keys in the metadata of commits. They are a stored format.
const (
	runMeta      = "tarn.checks"
	overrideMeta = "tarn.checks-overridden"
)

const (
	maxRounds      = 8
	maxReasonBytes = 1000
)

// errAgain ends an attempt that cannot go on where it is.
var errAgain = errors.New("run the checks again")

// Guard implements catalog.Gate.
func (g *gate) Guard(
	ctx context.Context, caller catalog.Caller, branch string, p *catalog.Publication, transact catalog.Transact,
) (*versioning.Commit, error) {
	checks := g.checksOf(branch, p == nil)
	if len(checks) == 0 {
		return transact(ctx, nil)
	}
	r := g.newRunner(caller, branch, checks, p)
	commit, err := r.repeat(ctx, transact)
	if commit != nil {
		r.run.Commit = commit.ID.String()
	}
	isVerdict := commit != nil || r.publication.IsTrial || catalog.KindOf(err) == catalog.CheckFailed
	if isVerdict && r.isConcluded {
		r.keep(ctx, p == nil)
	} else if p != nil && !p.IsTrial && !r.hasBegun {
		p.Notes = append(p.Notes, branch+" has checks, which a dry run does not try: use `tarn check run`.")
	}
	return commit, err
}

// repeat writes until an attempt has landed or been refused. Changes that outside systems have passed land
// one at a time, and one whose verdict has gone stale keeps the lease while it asks again. So none starves.
func (r *runner) repeat(ctx context.Context, transact catalog.Transact) (commit *versioning.Commit, err error) {
	for ; r.rounds < maxRounds; r.rounds++ {
		commit, err = transact(ctx, r.attempt)
		if !errors.Is(err, errAgain) {
			return commit, err
		}
		if r.verdict != nil && !r.holdsLease {
			r.holdsLease = true
			name := "checks/" + url.PathEscape(catalog.Name{r.run.Branch}.Key())
			err = r.config.Leases.Hold(ctx, name, func(ctx context.Context, _ postgres.LockID) (err error) {
				commit, err = r.repeat(ctx, transact)
				return err
			})
			if commit != nil {
				return commit, nil
			}
			return nil, err
		}
	}
	return nil, errMoving(r.run.Branch)
}

func errMoving(branch string) error {
	return catalog.Errorf(catalog.Conflict, "%s keeps changing the tables that are being checked, "+
		"by more than appends: try again when it is quiet", branch)
}

// override logs before the commit lands, so that none goes unlogged.
func (r *runner) override(ctx context.Context, w *catalog.Writer) error {
	reason := r.publication.Override
	if len(reason) > maxReasonBytes {
		return catalog.Invalidf("the reason has %d bytes, and the limit is %d", len(reason), maxReasonBytes)
	}
	if !r.hasBegun {
		if err := r.config.Access.Log(ctx, r.caller, "override", "checks of "+r.run.Branch, reason); err != nil {
			return err
		}
	}
	r.hasBegun, r.isConcluded, r.run.Outcome, r.run.Reason = true, true, catalog.Overridden, reason
	if changes, err := w.Changes(ctx); len(changes) == 0 {
		return err
	}
	w.Stamp(runMeta, r.run.ID)
	w.Stamp(overrideMeta, reason)
	return nil
}

// keep stores the run, and hands it to the publication. Direct commits that pass are too many to store.
func (r *runner) keep(ctx context.Context, isDirect bool) {
	if isDirect && r.run.Outcome == catalog.Passed {
		return
	}
	body, err := json.Marshal(r.run)
	if err == nil {
		branch, source := strings.ToLower(r.run.Branch), strings.ToLower(r.run.Source)
		err = r.config.DB.PutCheckRun(context.WithoutCancel(ctx), r.run.ID, branch, source, body)
	}
	if err != nil {
		r.config.Logger.ErrorContext(ctx, "cannot store the results of checks", "run", r.run.ID, "error", err)
	}
	r.publication.Run, r.publication.Changes = r.run.SeenBy(r.caller), r.quarantines
}
