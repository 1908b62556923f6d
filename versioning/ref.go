package versioning

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/storage/postgres"
)

// RefKind tells branches from tags. They share one space of names.
type RefKind string

// A branch moves with each commit. A tag never moves.
const (
	Branch RefKind = "branch"
	Tag    RefKind = "tag"
)

// Ref is a branch or tag as it stood when it was read. Its Note is that of its creation.
type Ref struct {
	Note
	Name                 string
	Kind                 RefKind
	Head                 CommitID
	CreatedAt, UpdatedAt time.Time
	// ExpiresAt is when DeleteExpired may remove the ref, or zero for never.
	ExpiresAt time.Time

	row postgres.Ref
}

// Epoch changes whenever a transaction on the ref that ReusesFiles has to run again, as before a collection deletes.
func (r Ref) Epoch() int64 { return r.row.Epoch }

// refKey makes names match without regard to case.
func refKey(name string) string { return strings.ToLower(name) }

func refOf(row postgres.Ref) Ref {
	ref := Ref{
		Note: Note{Author: row.Author, Message: row.Message, Meta: row.Meta},
		Name: row.Name, Kind: RefKind(row.Kind), Head: CommitID(row.Head),
		CreatedAt: row.CreatedAt.UTC(), UpdatedAt: row.UpdatedAt.UTC(), row: row,
	}
	if row.ExpiresAt != nil {
		ref.ExpiresAt = row.ExpiresAt.UTC()
	}
	return ref
}

func unknownRef(name string) error {
	return fmt.Errorf("%w %q: there is no such branch or tag", ErrUnknownRevision, name)
}

// Ref returns the branch or tag with the given name.
func (s *Store) Ref(ctx context.Context, name string) (Ref, error) {
	if !refNamePattern.MatchString(name) {
		return Ref{}, unknownRef(name)
	}
	row, err := s.refs.Read(ctx, refKey(name))
	if errors.Is(err, postgres.ErrNotFound) {
		return Ref{}, unknownRef(name)
	}
	if err != nil {
		return Ref{}, err
	}
	s.sawEpoch(row.Epoch)
	return refOf(row), nil
}

// Refs returns up to limit refs whose name follows after, in order. An empty kind means both.
func (s *Store) Refs(ctx context.Context, kind RefKind, after string, limit int) ([]Ref, error) {
	if after != "" && !refNamePattern.MatchString(after) {
		return nil, fmt.Errorf("%w ref name %q", ErrInvalid, after)
	}
	rows, err := s.db.Refs(ctx, string(kind), refKey(after), limit)
	refs := make([]Ref, len(rows))
	for i, row := range rows {
		refs[i] = refOf(row)
		s.sawEpoch(row.Epoch)
	}
	return refs, err
}

// NewRef describes a ref to create.
type NewRef struct {
	Note
	Name string
	Kind RefKind
	From Revision
	// At, if set, is what From has just been resolved to.
	At *Commit
	// TTL is how long the ref lives, or zero for ever.
	TTL time.Duration
}

// CreateRef creates a branch or tag. It writes one row, whatever the size of the state.
func (s *Store) CreateRef(ctx context.Context, spec NewRef) (Ref, error) {
	if err := errors.Join(validateRefName(spec.Name), spec.Validate()); err != nil {
		return Ref{}, err
	}
	if spec.Kind != Branch && spec.Kind != Tag {
		return Ref{}, fmt.Errorf("%w kind of ref %q", ErrInvalid, spec.Kind)
	}
	if spec.TTL < 0 {
		return Ref{}, fmt.Errorf("%w time to live %s: it is negative", ErrInvalid, spec.TTL)
	}
	if spec.At == nil {
		from, err := s.Resolve(ctx, spec.From)
		if err != nil {
			return Ref{}, err
		}
		spec.At = from.Commit
	}
	row := postgres.Ref{
		Key: refKey(spec.Name), Name: spec.Name, Kind: string(spec.Kind), Head: spec.At.ID[:],
		CreatedAt: s.Now(), Author: spec.Author, Message: spec.Message, Meta: spec.Meta,
	}
	if spec.TTL > 0 {
		row.ExpiresAt = new(row.CreatedAt.Add(spec.TTL))
	}
	row, err := s.db.CreateRef(ctx, row, nil)
	if errors.Is(err, postgres.ErrExists) {
		if taken, err := s.Ref(ctx, spec.Name); err == nil {
			return Ref{}, fmt.Errorf("%s %q %w", taken.Kind, taken.Name, ErrRefExists)
		}
		return Ref{}, cmp.Or(s.CheckUnexpired(ctx, spec.At.ID), fmt.Errorf("ref %q %w", spec.Name, ErrRefExists))
	}
	if err != nil {
		return Ref{}, err
	}
	return refOf(row), nil
}

// DeleteRef deletes a branch or tag and returns it as it last stood. Its commits and its log stay.
func (s *Store) DeleteRef(ctx context.Context, kind RefKind, name, author string) (deleted Ref, err error) {
	if refKey(name) == DefaultBranch {
		return Ref{}, fmt.Errorf("%w request: the branch %s cannot be deleted", ErrInvalid, DefaultBranch)
	}
	if err := (Note{Author: author}).Validate(); err != nil {
		return Ref{}, err
	}
	err = s.lockRef(ctx, name, func(ctx context.Context, locked *postgres.LockedRef) error {
		deleted = refOf(locked.Ref)
		if deleted.Kind != kind {
			return fmt.Errorf("%w request: %q is a %s, not a %s", ErrInvalid, name, deleted.Kind, kind)
		}
		return locked.Delete(ctx, s.nowAfter(locked.UpdatedAt), "delete", author)
	})
	return deleted, err
}

// DeleteExpired deletes the refs whose time to live has run out, and returns them. It first calls prepare for each:
// one for which that fails stays, and is named in the error. It also deletes old receipts.
func (s *Store) DeleteExpired(ctx context.Context, prepare func(context.Context, Ref) error) ([]Ref, error) {
	// Twice the lifetime allows for servers whose clocks differ.
	if err := s.db.DeleteReceipts(ctx, s.Now().Add(-2*ReceiptLifetime)); err != nil {
		return nil, err
	}
	rows, err := s.db.ExpiredRefs(ctx, s.Now())
	if err != nil {
		return nil, err
	}
	var deleted []Ref
	var kept error
	for _, row := range rows {
		if err := prepare(ctx, refOf(row)); errors.Is(err, ErrUnknownRevision) {
			continue // another server was first
		} else if err != nil {
			kept = errors.Join(kept, fmt.Errorf("%s stays for now: %w", row.Name, err))
			continue
		}
		err := s.lockRef(ctx, row.Name, func(ctx context.Context, locked *postgres.LockedRef) error {
			if locked.ExpiresAt == nil || locked.ExpiresAt.After(s.Now()) {
				return unknownRef(row.Name) // a new ref has taken the name
			}
			row = locked.Ref
			return locked.Delete(ctx, s.nowAfter(locked.UpdatedAt), "expire", "tarn")
		})
		if err == nil {
			deleted = append(deleted, refOf(row))
		} else if !errors.Is(err, ErrUnknownRevision) {
			return deleted, err
		}
	}
	return deleted, kept
}

func (s *Store) lockRef(ctx context.Context, name string, fn func(context.Context, *postgres.LockedRef) error) error {
	if !refNamePattern.MatchString(name) {
		return unknownRef(name)
	}
	err := s.db.LockRef(ctx, refKey(name), fn)
	switch {
	case errors.Is(err, postgres.ErrNotFound):
		return unknownRef(name)
	case errors.Is(err, postgres.ErrNoReply):
		return fmt.Errorf("%w: %w", ErrOutcomeUnknown, err)
	}
	return err
}

// Expect returns ErrUnexpectedHead unless the ref is at the given commit.
func (r Ref) Expect(head CommitID) error {
	if r.Head != head {
		return fmt.Errorf("%w: %s is at %s, not at %s", ErrUnexpectedHead, r.Name, r.Head.Short(), head.Short())
	}
	return nil
}
