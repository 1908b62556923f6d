package operations

import (
	"context"
	"iter"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/versioning"
)

// Refs are the verbs of branches and tags.
type Refs struct{ core *Core }

// Ref is a branch or tag with its head, as the caller may see that.
type Ref struct {
	versioning.Ref
	Commit *versioning.Commit
	// Notes tell of pending files.
	Notes []string
}

func (r Refs) withHead(ctx context.Context, caller catalog.Caller, ref versioning.Ref, notes []string) (Ref, error) {
	head, err := r.core.Catalog.Head(ctx, caller, ref)
	return Ref{Ref: ref, Commit: head, Notes: notes}, err
}

// Get returns a branch or tag.
func (r Refs) Get(ctx context.Context, caller catalog.Caller, kind versioning.RefKind, name string) (Ref, error) {
	ref, err := r.core.Catalog.Ref(ctx, caller, kind, name)
	if err != nil {
		return Ref{}, err
	}
	return r.withHead(ctx, caller, ref, nil)
}

// List yields the refs that the caller may see and whose name follows after, in order.
func (r Refs) List(
	ctx context.Context, caller catalog.Caller, kind versioning.RefKind, after string,
) iter.Seq2[Ref, error] {
	return func(yield func(Ref, error) bool) {
		for ref, err := range r.core.Catalog.Refs(ctx, caller, kind, after) {
			var listed Ref
			if err == nil {
				listed, err = r.withHead(ctx, caller, ref, nil)
			}
			if !yield(listed, err) || err != nil {
				return
			}
		}
	}
}

// Moves yields the moves of the refs that the caller may see, newest first.
func (r Refs) Moves(
	ctx context.Context, caller catalog.Caller, query versioning.RefLogQuery,
) iter.Seq2[versioning.RefMove, error] {
	return r.core.Catalog.RefLog(ctx, caller, query)
}

// Create creates a branch or tag. With checkFiles it refuses a commit that has lost files.
func (r Refs) Create(ctx context.Context, caller catalog.Caller, spec versioning.NewRef, checkFiles bool) (Ref, error) {
	if err := r.core.Catalog.CheckCreateRef(ctx, caller, spec); err != nil {
		return Ref{}, err
	}
	source, notes, err := r.core.Pending.ReadRecorded(ctx, caller, spec.From)
	if err != nil {
		return Ref{}, err
	}
	if checkFiles {
		if err := r.core.Merger.CheckFiles(ctx, caller, versioning.Revision{}, source); err != nil {
			return Ref{}, err
		}
	}
	if spec.Kind == versioning.Tag {
		if err := r.core.Pending.Directories.PrepareTag(ctx); err != nil {
			return Ref{}, err
		}
	}
	spec.At = source.Commit
	ref, err := r.core.Catalog.CreateRef(ctx, caller, spec)
	if err != nil {
		return Ref{}, err
	}
	return r.withHead(ctx, caller, ref, notes)
}

// Delete deletes a branch or tag, and returns it as it last stood. A branch can be restored with its pending files.
func (r Refs) Delete(ctx context.Context, caller catalog.Caller, kind versioning.RefKind, name string) (Ref, error) {
	if err := r.core.Catalog.CheckDeleteRef(ctx, caller, name); err != nil {
		return Ref{}, err
	}
	var notes []string
	if branch, err := versioning.ParseRevision(name); err == nil && kind == versioning.Branch {
		notes, err = r.core.Pending.RecordBeforeDeletion(ctx, caller, branch)
		if err != nil && catalog.KindOf(err) != catalog.UnknownRevision { // which the deletion words better
			return Ref{}, err
		}
	}
	ref, err := r.core.Catalog.DeleteRef(ctx, caller, kind, name)
	if err != nil {
		return Ref{}, err
	}
	return r.withHead(ctx, caller, ref, notes)
}

// DeleteExpired deletes the branches whose time to live has run out, and returns them. One with files that cannot
// be recorded stays, and is named in the error.
func (r Refs) DeleteExpired(ctx context.Context) ([]versioning.Ref, error) {
	return r.core.Catalog.DeleteExpiredRefs(ctx, r.core.Pending.RecordBeforeExpiry)
}

// Reset is the move of a branch.
type Reset struct {
	From, To *versioning.Commit
	Notes    []string
}

// Reset moves a branch to any commit. Unless expectedHead is nil, the branch must be there.
func (r Refs) Reset(
	ctx context.Context, caller catalog.Caller, branch, to versioning.Revision, expectedHead *versioning.Revision,
) (Reset, error) {
	expected, err := r.core.expect(ctx, caller, expectedHead)
	if err != nil {
		return Reset{}, err
	}
	if err := r.core.Catalog.CheckReset(ctx, caller, branch); err != nil {
		return Reset{}, err
	}
	source, sourceNotes, err := r.core.readSource(ctx, caller, to, branch)
	if err != nil {
		return Reset{}, err
	}
	notes, err := r.core.Pending.TryToRecord(ctx, caller, branch)
	if err != nil {
		return Reset{}, err
	}
	if err := r.core.Merger.CheckFiles(ctx, caller, branch, source); err != nil {
		return Reset{}, err
	}
	left, err := r.core.Catalog.Reset(ctx, caller, branch, source.Version, expected)
	if err != nil {
		return Reset{}, err
	}
	from, err := r.core.Catalog.Commit(ctx, left)
	return Reset{From: from, To: source.Commit, Notes: append(sourceNotes, notes...)}, err
}
