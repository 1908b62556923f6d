package catalog

import (
	"context"
	"errors"

	"github.com/tarn-catalog/tarn/versioning"
)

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
			txn.Note, txn.Request = note, request
			w := &Writer{lookup: lookup{txn, seen}, Permit: permit, txn: txn, hooks: c.hooks}
			w.removed = map[string]string{}
			err := fn(ctx, w)
			if err == nil {
				err = w.removeOrphans(ctx)
			}
			w.visible = nil
			if err == nil && inspect != nil {
				err = inspect(ctx, w)
			}
			if err == nil && p != nil && p.IsTrial {
				return errTrial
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
