package catalog

import (
	"context"
	"encoding/json"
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
	note, request := caller.note(), caller.rememberedRequest()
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

// outcome is the stored form of a receipt: a result, or a refusal.
type outcome[T any] struct {
	Digest  string    `json:"digest"`
	Result  T         `json:"result"`
	Refusal ErrorKind `json:"refusal,omitempty"`
	Message string    `json:"message,omitempty"`
}

// WriteOnce is Write for requests that clients may repeat. If the caller has a RequestKey, the first
// result or refusal is stored, and every attempt returns that. The result must be small and survive
// JSON. Storing a refusal also stops an attempt still in flight, whose files the client now deletes.
func WriteOnce[T any](
	ctx context.Context, caller Caller, c *Catalog, branch versioning.Revision,
	fn func(context.Context, *Writer) (T, error),
) (T, error) {
	first := outcome[T]{Digest: caller.RequestDigest}
	if caller.RequestKey != "" {
		if stored, err := c.store.Receipt(ctx, caller.RequestKey); stored != nil || err != nil {
			return replay[T](caller, stored, err)
		}
	}
	receipt := func() (*versioning.Receipt, error) {
		data, err := json.Marshal(first)
		return &versioning.Receipt{Key: caller.RequestKey, Data: data}, err
	}
	commit, err := c.Write(ctx, caller, branch, func(ctx context.Context, w *Writer) (err error) {
		first.Result, err = fn(ctx, w)
		if err == nil && w.Caller.RequestKey != "" {
			w.txn.Receipt, err = receipt()
		}
		return err
	})
	switch {
	case caller.RequestKey == "" || commit != nil:
		return first.Result, err
	case errors.Is(err, versioning.ErrReceiptExists):
		stored, err := c.store.Receipt(ctx, caller.RequestKey)
		return replay[T](caller, stored, err)
	case err != nil && !KindOf(err).IsRefusal():
		return first.Result, err
	case err != nil:
		first.Refusal, first.Message = KindOf(err), err.Error()
	}
	own, err := receipt()
	if err != nil {
		return first.Result, err
	}
	stored, err := c.store.PutReceipt(ctx, *own)
	return replay[T](caller, stored, err)
}

// WriteOnce is the function of that name for a write without a result.
func (c *Catalog) WriteOnce(
	ctx context.Context, caller Caller, branch versioning.Revision, fn func(context.Context, *Writer) error,
) error {
	_, err := WriteOnce(ctx, caller, c, branch, func(ctx context.Context, w *Writer) (struct{}, error) {
		return struct{}{}, fn(ctx, w)
	})
	return err
}

func replay[T any](caller Caller, stored []byte, err error) (T, error) {
	var first outcome[T]
	if err != nil {
		return first.Result, err
	}
	// Another kind of request has another kind of result, so the digest is compared first.
	err = json.Unmarshal(stored, &first)
	switch {
	case first.Digest != "" && first.Digest != caller.RequestDigest:
		return first.Result, Errorf(Invalid, "the idempotency key %s was already used for a different request",
			caller.RequestKey)
	case err != nil:
		return first.Result, Errorf(Internal, "the outcome of request %s cannot be read: %w", caller.RequestKey, err)
	case first.Refusal != "":
		return first.Result, Errorf(first.Refusal, "%s", first.Message)
	}
	return first.Result, nil
}
