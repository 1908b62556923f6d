package check

import (
	"context"
	"errors"
	"fmt"
	"net/url"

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
func (g *gate) Guard(ctx context.Context, caller catalog.Caller, branch string, p *catalog.Publication, transact catalog.Transact) (*versioning.Commit, error) {
	checks := g.checksOf(branch, p == nil)
	if len(checks) == 0 {
		return transact(ctx, nil)
	}
	in := g.newInspection(ctx, caller, branch, checks, p)
	inspect := in.inspect
	if in.publication.Override != "" {
		inspect = in.override
	}
	commit, err := in.repeat(ctx, func(ctx context.Context) (*versioning.Commit, error) { return transact(ctx, inspect) })
	if commit != nil {
		in.run.Commit = commit.ID.String()
	}
	if isVerdict := commit != nil || in.publication.IsTrial || catalog.KindOf(err) == catalog.CheckFailed; isVerdict && in.isConcluded {
		in.keep(ctx, p == nil)
	} else if p != nil && !p.IsTrial && !in.hasBegun {
		p.Notes = append(p.Notes, fmt.Sprintf("%s has checks, which a dry run does not try: use `tarn check run`.", branch))
	}
	return commit, err
}

// repeat writes until an attempt has landed or been refused. Changes that outside systems have passed land
// one at a time, and one whose verdict has gone stale keeps its turn while it asks again. So none starves.
func (in *inspection) repeat(ctx context.Context, write func(context.Context) (*versioning.Commit, error)) (commit *versioning.Commit, err error) {
	for ; in.rounds < maxRounds; in.rounds++ {
		if commit, err = write(ctx); !errors.Is(err, errAgain) {
			return commit, err
		} else if in.verdict != nil && !in.hasTurn {
			in.hasTurn = true
			err = in.config.Leases.Hold(ctx, "checks/"+url.PathEscape(catalog.Name{in.run.Branch}.Key()), func(ctx context.Context, _ postgres.LockID) (err error) {
				commit, err = in.repeat(ctx, write)
				return err
			})
			if commit != nil {
				return commit, nil
			}
			return nil, err
		}
	}
	return nil, errMoving(in.run.Branch)
}

func errMoving(branch string) error {
	return catalog.Errorf(catalog.Conflict, "%s keeps changing the tables that are being checked, by more than appends: try again when it is quiet", branch)
}

// override logs before the commit lands, so that none goes unlogged.
func (in *inspection) override(ctx context.Context, w *catalog.Writer) error {
	reason := in.publication.Override
	if len(reason) > maxReasonBytes {
		return catalog.Errorf(catalog.Invalid, "the reason has %d bytes, and the limit is %d", len(reason), maxReasonBytes)
	}
	if !in.hasBegun {
		if err := in.config.Access.Log(ctx, in.caller, "override", "checks of "+in.run.Branch, reason); err != nil {
			return err
		}
	}
	in.hasBegun, in.isConcluded, in.run.Outcome, in.run.Reason = true, true, catalog.Overridden, reason
	if changes, err := w.Changes(ctx); len(changes) == 0 {
		return err
	}
	w.Stamp(runMeta, in.run.ID)
	w.Stamp(overrideMeta, reason)
	return nil
}

// keep stores the run, and hands it to the publication. Direct commits that pass are too many to store.
func (in *inspection) keep(ctx context.Context, isDirect bool) {
	if isDirect && in.run.Outcome == catalog.Passed {
		return
	}
	if err := in.putRun(context.WithoutCancel(ctx), in.run); err != nil {
		in.config.Logger.ErrorContext(ctx, "cannot store the results of checks", "run", in.run.ID, "error", err)
	}
	in.publication.Run, in.publication.Changes = in.run.SeenBy(in.caller), in.sideChanges
}
