// Package merge brings changes from one version of the catalog into a branch, in one commit or not at
// all. It pairs entries up and keeps the rules between them, and leaves what is inside an entry to its format.
// It may import catalog/format, but no format's folder, and what is below.
package merge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/versioning"
)

// Merger is safe for concurrent use.
type Merger struct {
	catalog     *catalog.Catalog
	formats     format.List
	fileAccess  fileaccess.Policy
	directories format.Directories
}

// New returns the merger for a catalog.
func New(c *catalog.Catalog, formats format.List, access fileaccess.Policy, directories format.Directories) *Merger {
	return &Merger{catalog: c, formats: formats, fileAccess: access, directories: directories}
}

// Plan is a change whose source has been read. What it makes of a branch is worked out by Apply.
type Plan struct {
	// SourceNotes tell of the pending files of the source.
	SourceNotes []string
	Publication catalog.Publication
	IsRestore   bool
	carryOut    func(context.Context, *attempt) error
}

// Options are common to everything that changes a branch here.
type Options struct {
	Branch versioning.Revision
	// Strict makes any table that both sides changed a conflict.
	Strict bool
	Takes  []Take
	// Only, unless empty, limits a merge to these entries and namespaces. Its commit then has one parent.
	Only []catalog.Name
	// Rows has what the user says of the rows of some tables.
	Rows []RowChoice
	// ConflictRows is how many conflicting rows of each table a refusal shows, or zero for a few.
	ConflictRows int
	// Progress, unless nil, is told how much of a table's row work is done. Calls may come at the same time.
	Progress func(table catalog.Name, done, total int64)
	// Fence, unless nil, lets another request stop the commit.
	Fence catalog.Fence
	// ExpectedHead, unless nil, is the only commit that the change may land on.
	ExpectedHead *versioning.Revision
	// Override, for a revert or a restore, is an admin's reason to skip the checks.
	Override string
	// DryRun commits nothing but pending files, and IsPreview not even those.
	DryRun, IsPreview bool
	// IsTrial does all but commit. Unlike a dry run it writes the result's files, for the checks to read.
	IsTrial bool
}

// Result is the outcome of a change without conflicts.
type Result struct {
	Branch string
	// Commit is nil after a dry run, and if there was nothing to do.
	Commit  *versioning.Commit
	Changes []format.Change
	// Discards are the versions that takes set aside.
	Discards []Discard
	Notes    []string
	// Checks is nil if none ran.
	Checks *catalog.CheckRun
}

// Conflict is an entry that cannot be merged, with the reason and what to do about it.
type Conflict struct {
	Kind         catalog.Kind
	Name         catalog.Name
	Reason, Hint string
	// Rows is nil unless rows are what conflicts.
	Rows *client.RowConflicts
}

// Conflicts is the error of a merge that changed nothing. It lists every conflict.
type Conflicts []Conflict

func (c Conflicts) Error() string {
	const shown = 20
	text := fmt.Sprintf("%d conflicts, so nothing was changed:", len(c))
	if len(c) == 1 {
		text = "1 conflict, so nothing was changed:"
	}
	for _, conflict := range c[:min(len(c), shown)] {
		row := describeFirstRow(conflict.Rows)
		text += fmt.Sprintf("\n%s: %s. %s%s", conflict.Name, conflict.Reason, row, conflict.Hint)
	}
	if len(c) > shown {
		text += fmt.Sprintf("\nand %d more", len(c)-shown)
	}
	return text
}

var errDryRun = errors.New("dry run")

// ErrMoved refuses a source that is no longer where the caller saw it.
func ErrMoved(source versioning.Revision, expected, actual versioning.CommitID) error {
	return catalog.Errorf(catalog.Conflict, "%s has moved from %s to %s", source, expected.Short(), actual.Short())
}

// PlanMerge plans the merge of a revision. That makes a commit unless the branch has the source already.
func (m *Merger) PlanMerge(
	ctx context.Context, from versioning.Revision, source *catalog.Reader, squash bool,
) (Plan, error) {
	branch, err := m.branchNamed(ctx, from)
	if err != nil {
		return Plan{}, err
	}
	publication := catalog.Publication{Source: source.Commit, SourceBranch: branch}
	return Plan{Publication: publication, carryOut: func(ctx context.Context, a *attempt) error {
		if err := a.checkOnly(ctx, from.String(), source); err != nil {
			return err
		}
		bases, err := m.catalog.ReadMergeBases(ctx, source.Commit, a.start.Commit)
		if err != nil {
			return err
		}
		if bases[0].Commit.ID == source.Commit.ID {
			return a.explainNothingNew(ctx, from, source.Commit)
		}
		if a.isPartial() {
			a.writer.Describe(fmt.Sprintf("Merge part of %s into %s", from, a.branch), nil)
			a.writer.Stamp(PartialMeta, source.Commit.ID.String())
		} else {
			a.writer.Describe(fmt.Sprintf("Merge %s into %s", from, a.branch), nil)
			a.writer.Merges(source, squash)
			if err := a.writer.StartRecordingTakes(ctx); err != nil {
				return err
			}
		}
		return a.bring(ctx, origin{name: from.String(), branch: branch, source: source, bases: bases})
	}}, nil
}

// branchNamed returns the branch that a revision starts from, or "".
func (m *Merger) branchNamed(ctx context.Context, rev versioning.Revision) (string, error) {
	ref, err := m.catalog.Ref(ctx, catalog.Server, versioning.Branch, rev.Start())
	if catalog.KindOf(err) == catalog.UnknownRevision {
		return "", nil
	}
	return ref.Name, err
}

// Apply commits what a plan makes of a branch. If something that it read moves first, it runs again.
// expectedHead is the commit that the option names, or zero.
func (m *Merger) Apply(
	ctx context.Context, caller catalog.Caller, plan Plan, expectedHead versioning.CommitID, options Options,
) (Result, error) {
	options.DryRun = options.DryRun || options.IsPreview
	p := plan.Publication
	p.Fence, p.Keys = options.Fence, keysOf(options.Rows)
	var last *attempt
	work := &keptWork{byID: map[string]format.MergeWork{}}
	defer work.close()
	rounds := newRounds(ctx, plan)
	defer rounds.stop()
	ancestry := m.catalog.NewAncestry()
	run := func(ctx context.Context, w *catalog.Writer) error {
		start := w.Start()
		last = &attempt{Merger: m, options: options, work: work, writer: w, start: start, branch: start.Ref.Name}
		last.itemOf = map[string]*item{}
		last.ancestry, last.only = ancestry, selectionOf(options.Only)
		if !expectedHead.IsZero() {
			if err := w.RequireHead(expectedHead); err != nil {
				return err
			}
		}
		err := rounds.carryOut(ctx, last)
		if err == nil && options.DryRun {
			return errDryRun
		}
		return err
	}
	commit, err := m.catalog.Publish(ctx, caller, options.Branch, &p, run)
	if err != nil && !errors.Is(err, errDryRun) {
		return Result{}, err
	}
	changes := slices.Concat(last.changes, p.Changes)
	catalog.SortChanges(changes)
	result := Result{Branch: last.branch, Commit: commit, Notes: slices.Concat(last.notes, p.Notes), Checks: p.Run}
	for _, change := range changes {
		described := m.formats.ChangeOf(change)
		described.MergedRows = last.mergedRowsOf(change.Entry(), p.Run)
		result.Changes = append(result.Changes, described)
	}
	for _, discard := range last.discards {
		result.Discards = append(result.Discards, m.withDetails(ctx, caller, discard))
	}
	return result, nil
}

// mergedRowsOf returns nil for a table of which the checks have quarantined rows, since they were counted before that.
func (a *attempt) mergedRowsOf(entry *catalog.Entry, checks *catalog.CheckRun) *client.MergedRows {
	isQuarantine := func(result catalog.CheckResult) bool {
		return result.Outcome == catalog.Quarantined && result.Table.Key() == entry.Name.Key()
	}
	it := a.itemOf[entry.Identity()]
	if it == nil || it.result == nil || checks != nil && slices.ContainsFunc(checks.Results, isQuarantine) {
		return nil
	}
	return it.merged.MergedRows
}

// CheckFiles refuses a commit that has lost files, as far as it differs from a branch.
func (m *Merger) CheckFiles(
	ctx context.Context, caller catalog.Caller, branch versioning.Revision, wanted *catalog.Reader,
) error {
	head, err := m.catalog.ReadBranch(ctx, catalog.Server, branch)
	if err != nil {
		return err
	}
	changes, err := catalog.Diff(ctx, head, wanted)
	if err != nil {
		return err
	}
	return parallel.Each(ctx, parallelTables, changes, func(ctx context.Context, change catalog.Change) error {
		entry := change.To
		if entry == nil || entry.Kind == catalog.Namespace {
			return nil
		}
		from, to := format.Version{Reader: head, Entry: change.From}, format.Version{Reader: wanted, Entry: entry}
		err := m.formats.Of(entry).CheckFilesExist(ctx, from, to, m.fileAccess.Guard(caller, wanted, entry.Name))
		return format.ExplainGone(entry.Name, err)
	})
}
