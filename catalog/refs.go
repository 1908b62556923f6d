package catalog

import (
	"context"
	"errors"
	"iter"

	"github.com/tarn-catalog/tarn/versioning"
)

const refPage = 500

// Ref returns a branch or tag.
func (c *Catalog) Ref(
	ctx context.Context, caller Caller, kind versioning.RefKind, name string,
) (versioning.Ref, error) {
	if !caller.canSeeRef(name) {
		return versioning.Ref{}, errHiddenRef(caller, name)
	}
	ref, err := c.store.Ref(ctx, name)
	if err == nil && ref.Kind != kind {
		return versioning.Ref{}, Errorf(UnknownRevision, "%q is a %s, not a %s", name, ref.Kind, kind)
	}
	return ref, err
}

// Refs yields the refs that the caller may see and whose name follows after, in order. An empty kind means both.
func (c *Catalog) Refs(
	ctx context.Context, caller Caller, kind versioning.RefKind, after string,
) iter.Seq2[versioning.Ref, error] {
	return func(yield func(versioning.Ref, error) bool) {
		for after := after; ; {
			refs, err := c.store.Refs(ctx, kind, after, refPage)
			if err != nil {
				yield(versioning.Ref{}, err)
				return
			}
			for _, ref := range refs {
				after = ref.Name
				if caller.canSeeRef(ref.Name) && !yield(ref, nil) {
					return
				}
			}
			if len(refs) < refPage {
				return
			}
		}
	}
}

func errHiddenRef(caller Caller, name string) error {
	return Errorf(Forbidden, "%s lacks the right read at %.300s", caller.restricted().Name, name)
}

// CheckCreateRef refuses a ref that the caller may not create, from whatever revision.
func (c *Catalog) CheckCreateRef(ctx context.Context, caller Caller, spec versioning.NewRef) error {
	if caller.IsAdmin() && spec.TTL == 0 {
		return nil
	}
	permit, err := c.permit(ctx, caller, spec.Name, Write)
	if err != nil || len(permit.protections) == 0 {
		return err
	}
	if spec.TTL > 0 {
		return permit.checkUnprotected("given a time to live")
	}
	// All that it holds would be on a protected ref.
	permit, err = c.permit(ctx, caller, spec.Name, Merge)
	if err == nil && !permit.isWhole() {
		err = Errorf(Forbidden, "%s %w: creating it takes the right merge on every namespace", spec.Name, ErrProtected)
	}
	return err
}

// CreateRef creates a branch or tag, with the caller's note in place of the one in spec.
func (c *Catalog) CreateRef(ctx context.Context, caller Caller, spec versioning.NewRef) (versioning.Ref, error) {
	if err := c.CheckCreateRef(ctx, caller, spec); err != nil {
		return versioning.Ref{}, err
	}
	if !caller.IsAdmin() {
		from, err := c.store.Resolve(ctx, spec.From)
		if err == nil {
			err = c.checkFlow(ctx, caller, from, spec.Name)
		}
		if err != nil {
			return versioning.Ref{}, err
		}
		spec.At = from.Commit
	}
	spec.Note = caller.note()
	return c.store.CreateRef(ctx, spec)
}

// CheckDeleteRef refuses a ref that the caller may not delete.
func (c *Catalog) CheckDeleteRef(ctx context.Context, caller Caller, name string) error {
	permit, err := c.permit(ctx, caller, name, Write)
	if err == nil {
		err = permit.checkUnprotected("deleted")
	}
	if err == nil && !permit.isWhole() {
		var ref versioning.Ref
		ref, err = c.store.Ref(ctx, name)
		if err == nil && ref.Author != caller.Author() {
			err = Errorf(Forbidden, "%s did not create %s, "+
				"and so needs the right write on every namespace to delete it", caller.Author(), name)
		}
	}
	return err
}

// DeleteRef deletes a branch or tag, and returns it as it last stood.
func (c *Catalog) DeleteRef(
	ctx context.Context, caller Caller, kind versioning.RefKind, name string,
) (versioning.Ref, error) {
	if err := c.CheckDeleteRef(ctx, caller, name); err != nil {
		return versioning.Ref{}, err
	}
	return c.store.DeleteRef(ctx, kind, name, caller.Author())
}

// DeleteExpiredRefs is versioning.Store.DeleteExpired.
func (c *Catalog) DeleteExpiredRefs(
	ctx context.Context, prepare func(context.Context, versioning.Ref) error,
) ([]versioning.Ref, error) {
	return c.store.DeleteExpired(ctx, prepare)
}

// CheckReset refuses a branch that the caller may not reset, to whatever revision.
func (c *Catalog) CheckReset(ctx context.Context, caller Caller, branch versioning.Revision) error {
	permit, err := c.permit(ctx, caller, branch.Start(), Write)
	if err != nil {
		return err
	}
	if !permit.isWhole() {
		return Errorf(Forbidden, "%s lacks the right write on every namespace of %s, which a reset changes",
			caller.Author(), branch)
	}
	return permit.checkUnprotected("reset: revert or restore instead")
}

// Reset moves a branch to any commit, and returns where it stood. See versioning.Store.Reset.
func (c *Catalog) Reset(
	ctx context.Context, caller Caller, branch versioning.Revision, to versioning.Version, expected versioning.CommitID,
) (versioning.CommitID, error) {
	err := c.CheckReset(ctx, caller, branch)
	if err == nil {
		err = c.checkFlow(ctx, caller, to, branch.Start())
	}
	if err == nil {
		err = c.hooks.Collector.CheckNoneErased(ctx, to.Commit.ID)
		if errors.Is(err, ErrErased) {
			err = Invalidf("%s cannot be reset to that commit: %w. Restore its other tables instead", branch, err)
		}
	}
	if err != nil {
		return versioning.CommitID{}, err
	}
	return c.store.Reset(ctx, branch, to.Commit, expected, caller.Author())
}

// RefLog yields moves of the refs that the caller may see, newest first.
func (c *Catalog) RefLog(
	ctx context.Context, caller Caller, query versioning.RefLogQuery,
) iter.Seq2[versioning.RefMove, error] {
	return func(yield func(versioning.RefMove, error) bool) {
		if query.Name != "" && !caller.canSeeRef(query.Name) {
			yield(versioning.RefMove{}, errHiddenRef(caller, query.Name))
			return
		}
		for move, err := range c.store.RefLog(ctx, query) {
			if (err != nil || caller.canSeeRef(move.Name)) && !yield(move, err) {
				return
			}
		}
	}
}
