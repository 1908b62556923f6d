package catalog

import (
	"context"
	"errors"

	"github.com/tarn-catalog/tarn/versioning"
)

// Gate holds every commit to the checks of its branch.
type Gate interface {
	// Guard makes a commit by calling transact, as often as it needs to. p is nil for a direct write.
	Guard(
		ctx context.Context, caller Caller, branch string, p *Publication, transact Transact,
	) (*versioning.Commit, error)
}

// Transact runs a write. Unless inspect is nil, it ends each attempt, with a Writer that sees everything.
type Transact func(ctx context.Context, inspect func(context.Context, *Writer) error) (*versioning.Commit, error)

// Publication is a change that comes from other commits.
type Publication struct {
	// Source is the commit whose versions it brings, and SourceBranch the branch that named it, if any.
	Source       *versioning.Commit
	SourceBranch string
	IsUndo       bool
	// IsTrial runs the checks, and commits nothing.
	IsTrial bool
	// Override is an admin's reason to skip them.
	Override string
	// Keys has the columns that were given as a table's key, by the key of its name.
	Keys map[string][]string
	// Fence is nil unless the publication can be cancelled or repeated.
	Fence Fence

	// The gate fills in the rest. Run is nil if no check ran, and Changes are the gate's own.
	Run     *CheckRun
	Changes []Change
	Notes   []string
}

// ProposalMeta is the key that marks the commits of Propose. It is a stored format.
const ProposalMeta = "tarn.proposal"

// QuarantineSuffix ends the name of the table that gets another's quarantined rows.
const QuarantineSuffix = "_quarantine"

// QuarantineProperty holds, on such a table, the UUID of that other.
const QuarantineProperty = "tarn.quarantine-of"

var errTrial = errors.New("trial")

// Write runs fn and commits its changes to a branch, all or nothing. The commit is nil if there are
// none. As with versioning.Store.Transact, fn may run more than once.
func (c *Catalog) Write(
	ctx context.Context, caller Caller, branch versioning.Revision, fn func(context.Context, *Writer) error,
) (*versioning.Commit, error) {
	return c.write(ctx, caller, branch, Write, nil, fn)
}

// Publish is Write for a change that comes from other commits, as a merge or a revert does. It needs
// the right Merge, and bypasses protection, but not the checks.
func (c *Catalog) Publish(
	ctx context.Context, caller Caller, branch versioning.Revision, p *Publication,
	fn func(context.Context, *Writer) error,
) (*versioning.Commit, error) {
	right, err := rightFor(caller, branch, p)
	if err != nil {
		return nil, err
	}
	commit, err := c.write(ctx, caller, branch, right, p, func(ctx context.Context, w *Writer) error {
		w.txn.ReusesFiles()
		if err := c.store.CheckUnexpired(ctx, p.Source.ID); err != nil {
			return err
		}
		return fn(ctx, w)
	})
	if errors.Is(err, errTrial) {
		return nil, nil
	}
	return commit, err
}

// Amend is Write for a change to how a table is kept, not to its rows. It bypasses protection and the checks.
func (c *Catalog) Amend(
	ctx context.Context, caller Caller, branch versioning.Revision, fn func(context.Context, *Writer) error,
) (*versioning.Commit, error) {
	return c.write(ctx, caller, branch, Merge, nil, fn)
}

func (c *Catalog) write(
	ctx context.Context, caller Caller, branch versioning.Revision, right Right, p *Publication,
	fn func(context.Context, *Writer) error,
) (*versioning.Commit, error) {
	// Nothing but a branch's name gets past Transact. Asking first keeps a query from running under its lock.
	permit, err := c.permit(ctx, caller, branch.Start(), right)
	if err != nil {
		return nil, err
	}
	var seen *readScope
	if principal := caller.restricted(); principal != nil {
		seen = &readScope{principal, branch.Start(), principal.scope(Read, branch.Start())}
	}
	var request []byte
	if caller.BringsFiles && caller.RequestDigest != "" {
		request = []byte(caller.RequestDigest)
	}
	note := caller.note()
	if err := note.Validate(); err != nil {
		return nil, err
	}
	transact := func(ctx context.Context, inspect func(context.Context, *Writer) error) (*versioning.Commit, error) {
		commit, err := c.store.Transact(ctx, branch, func(ctx context.Context, txn *versioning.Txn) error {
			hasFence := p != nil && p.Fence != nil
			if hasFence {
				p.Fence.Begin()
			}
			txn.Note, txn.Request = note, request
			w := &Writer{lookup: lookup{txn, seen, c.hooks.Erasures}, Permit: permit, txn: txn, hooks: c.hooks}
			w.removed = map[string]string{}
			err := c.attempt(ctx, w, p, fn, inspect)
			if err == nil && p != nil && p.IsTrial {
				return errTrial
			}
			if err == nil && hasFence {
				txn.Receipt, txn.Request = p.Fence.Seal()
			}
			return err
		})
		if commit != nil {
			c.hooks.Collector.NoteCommit(ctx)
		}
		return commit, err
	}
	if permit.gate == nil || p == nil && right == Merge {
		return transact(ctx, nil)
	}
	return permit.gate.Guard(ctx, caller, branch.Start(), p, transact)
}

// attempt runs a write once.
func (c *Catalog) attempt(
	ctx context.Context, w *Writer, p *Publication, fn, inspect func(context.Context, *Writer) error,
) error {
	fence, err := c.newErasureFence(ctx, w.txn)
	if err != nil {
		return err
	}
	err = fn(ctx, w)
	if err == nil {
		err = w.removeOrphans(ctx)
	}
	if err != nil {
		return fence.explain(ctx, err) // w stays untouched: a merge that has given up the lock is still using it
	}
	w.visible = nil
	err = fence.pass(ctx)
	if err == nil && p == nil {
		err = fence.checkFresh(ctx, w)
	}
	if err == nil && inspect != nil {
		err = inspect(ctx, w)
		if err == nil {
			err = fence.pass(ctx) // the checks may have written a quarantine table
		}
	}
	if err != nil {
		return fence.explain(ctx, err)
	}
	return nil
}

// Propose stores what the Writer has so far as a commit that no ref has, for others to read by its id.
func (c *Catalog) Propose(ctx context.Context, w *Writer) (*versioning.Commit, error) {
	defer func(note versioning.Note) { w.txn.Note = note }(w.txn.Note)
	w.Stamp(ProposalMeta, "true")
	return c.store.Propose(ctx, w.txn)
}
