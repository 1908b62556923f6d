package catalog

import (
	"context"
	"errors"
	"slices"
	"strings"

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

// Changes returns the entries that the commit changes so far, by name.
func (w *Writer) Changes(ctx context.Context) (changes []Change, err error) {
	start := w.Start()
	for _, key := range slices.Sorted(w.txn.Written()) {
		if !strings.HasPrefix(key, entrySpace) && !strings.HasPrefix(key, namespaceSpace) {
			continue
		}
		var change Change
		change.From, err = start.entryAt(ctx, key)
		if err == nil {
			change.To, err = w.entryAt(ctx, key)
		}
		if err != nil {
			return nil, err
		}
		if !change.From.Equal(change.To) {
			changes = append(changes, change)
		}
	}
	SortChanges(changes)
	return changes, nil
}

// HoldsBranch reports whether other writers are waiting for this attempt to end.
func (w *Writer) HoldsBranch() bool { return w.txn.HoldsBranch() }

// Stamp sets a key of the commit's metadata, whatever the caller gave.
func (w *Writer) Stamp(key, value string) {
	meta := w.txn.Note.Meta
	w.txn.Note.Meta = map[string]string{key: value}
	w.Describe("", meta)
}

// Propose stores what the Writer has so far as a commit that no ref has, for others to read by its id.
func (c *Catalog) Propose(ctx context.Context, w *Writer) (*versioning.Commit, error) {
	defer func(note versioning.Note) { w.txn.Note = note }(w.txn.Note)
	w.Stamp(ProposalMeta, "true")
	return c.store.Propose(ctx, w.txn)
}
