// Package merge brings changes from one version of the catalog into a branch, in one commit or not at
// all. It pairs entries up and keeps the rules between them. It may import catalog and what is below.
package merge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/versioning"
)

// Merger is safe for concurrent use.
type Merger struct {
	catalog *catalog.Catalog
	files   *metafile.Store
	record  Recorder
}

// Recorder commits what engines have changed in the files of a branch's tables, and says what it did.
// With must, it fails if any cannot be recorded. It does nothing for another kind of revision.
type Recorder func(ctx context.Context, caller catalog.Caller, branch versioning.Revision, must bool) (notes []string, err error)

// New returns the merger for a catalog.
func New(c *catalog.Catalog, files *metafile.Store, record Recorder) *Merger {
	return &Merger{catalog: c, files: files, record: record}
}

// Options are common to everything that changes a branch here.
type Options struct {
	Branch versioning.Revision
	DryRun bool
	// Strict makes any table that both sides changed a conflict.
	Strict bool
	Takes  []Take
	// ExpectedHead, unless zero, is the only commit that the change may land on.
	ExpectedHead versioning.CommitID
	// ExpectedSource, unless zero, is the only commit that a merge may bring.
	ExpectedSource versioning.CommitID
	// IsTrial does all but commit. Unlike a dry run it writes the result's files, for the checks to read.
	IsTrial bool
	// Override, for an undo, is an admin's reason to skip the checks.
	Override string

	// despiteFiles goes on even if the branch has changed files that cannot be recorded.
	despiteFiles bool
}

// Result is the outcome of a change without conflicts.
type Result struct {
	Branch string
	// Commit is nil after a dry run, and if there was nothing to do.
	Commit  *versioning.Commit
	Changes []catalog.Change
	// Discards are the versions that takes set aside.
	Discards []Discard
	Notes    []string
	// Checks is nil if none ran.
	Checks *catalog.CheckRun
}

// Conflict is an entry that cannot be merged, with the reason and the way out.
type Conflict struct {
	Kind         catalog.Kind
	Name         catalog.Name
	Reason, Hint string
}

// Conflicts is the error of a merge that changed nothing. It lists every conflict.
type Conflicts []Conflict

func (c Conflicts) Error() string {
	const shown = 20
	var text strings.Builder
	if len(c) == 1 {
		text.WriteString("1 conflict, so nothing was changed:")
	} else {
		fmt.Fprintf(&text, "%d conflicts, so nothing was changed:", len(c))
	}
	for _, conflict := range c[:min(len(c), shown)] {
		fmt.Fprintf(&text, "\n%s: %s. %s", conflict.Name, conflict.Reason, conflict.Hint)
	}
	if len(c) > shown {
		fmt.Fprintf(&text, "\nand %d more", len(c)-shown)
	}
	return text.String()
}

var errDryRun = errors.New("dry run")

// ErrMoved refuses a source that is no longer where the caller saw it.
func ErrMoved(source versioning.Revision, expected, actual versioning.CommitID) error {
	return catalog.Errorf(catalog.Conflict, "%s has moved from %s to %s", source, expected.Short(), actual.Short())
}

// Merge merges a revision into a branch. It makes a commit unless the branch has the source already.
func (m *Merger) Merge(ctx context.Context, caller catalog.Caller, from versioning.Revision, squash bool, options Options) (Result, error) {
	notes, err := m.record(ctx, caller, from, true)
	if err != nil {
		return Result{}, err
	}
	source, err := m.catalog.Read(ctx, caller, from)
	if err != nil {
		return Result{}, err
	}
	if expected := options.ExpectedSource; !expected.IsZero() && expected != source.Commit.ID {
		return Result{}, ErrMoved(from, expected, source.Commit.ID)
	}
	branch, err := m.branchNamed(ctx, from)
	if err != nil {
		return Result{}, err
	}
	return m.run(ctx, caller, options, catalog.Publication{Source: source.Commit, SourceBranch: branch}, func(ctx context.Context, a *attempt) error {
		a.notes = append(a.notes, notes...)
		bases, err := m.catalog.MergeBases(ctx, source.Commit, a.start.Commit)
		if err != nil {
			return err
		}
		if bases[0].Commit.ID == source.Commit.ID {
			return a.explainNothingNew(ctx, from, source.Commit)
		}
		a.writer.Merges(source, squash)
		if err := a.writer.StartRecordingTakes(ctx); err != nil {
			return err
		}
		a.writer.Describe(fmt.Sprintf("Merge %s into %s", from, a.branch), nil)
		return a.bring(ctx, origin{name: from.String(), branch: branch, source: source, bases: bases})
	})
}

// branchNamed returns the branch that a revision starts from, or "".
func (m *Merger) branchNamed(ctx context.Context, rev versioning.Revision) (string, error) {
	ref, err := m.catalog.Ref(ctx, catalog.Server, versioning.Branch, rev.Start())
	if catalog.KindOf(err) == catalog.UnknownRevision {
		return "", nil
	}
	return ref.Name, err
}

// run commits what plan makes of the branch. If something that plan read moves first, it runs again.
func (m *Merger) run(ctx context.Context, caller catalog.Caller, options Options, p catalog.Publication, plan func(context.Context, *attempt) error) (Result, error) {
	if p.IsTrial, p.Override = options.IsTrial, options.Override; p.Override != "" && !p.IsUndo {
		return Result{}, catalog.Errorf(catalog.Invalid, "only a revert or a restore can override the checks")
	} else if err := m.catalog.CheckPublish(ctx, caller, options.Branch, &p); err != nil {
		return Result{}, err
	}
	// An undo has read its revisions by now, so main~1 still means what the user saw in the log.
	notes, err := m.record(ctx, caller, options.Branch, !options.despiteFiles)
	if err != nil {
		return Result{}, err
	}
	var last *attempt
	prepared := &contents{byID: map[string]*content{}}
	commit, err := m.catalog.Publish(ctx, caller, options.Branch, &p, func(ctx context.Context, w *catalog.Writer) error {
		last = &attempt{Merger: m, options: options, contents: prepared, writer: w, start: w.Start(), branch: w.Start().Ref.Name}
		if !options.ExpectedHead.IsZero() {
			if err := w.RequireHead(options.ExpectedHead); err != nil {
				return err
			}
		}
		if err := plan(ctx, last); err != nil {
			return err
		}
		if options.DryRun {
			return errDryRun
		}
		return nil
	})
	if err != nil && !errors.Is(err, errDryRun) {
		return Result{}, err
	}
	changes := slices.Concat(last.changes, p.Changes)
	catalog.SortChanges(changes)
	return Result{
		Branch: last.branch, Commit: commit, Changes: changes, Discards: last.discards,
		Notes: slices.Concat(notes, last.notes, p.Notes), Checks: p.Run,
	}, nil
}
