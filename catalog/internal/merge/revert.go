package merge

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/tablemerge"
	"github.com/tarn-catalog/tarn/versioning"
)

// Keys in the metadata of the commits made here.
const (
	revertsMeta = "tarn.reverts"
	picksMeta   = "tarn.cherry-picks"
	restoreMeta = "tarn.restores"
)

const (
	// laterCommitsExamined bounds the search for what a restore would set aside.
	laterCommitsExamined = 2000
	laterCommitsShown    = 3
)

// Revert undoes a commit, or with after, all commits that follow after up to it, and keeps what came
// later. It undoes a merge by its first parent.
func (m *Merger) Revert(ctx context.Context, after *versioning.Revision, last versioning.Revision, options Options) (Result, error) {
	base, source, err := m.endsOf(ctx, after, last)
	if err != nil {
		return Result{}, err
	}
	undone, message := base.Commit.ID.String(), `Revert "`+subjectOf(base.Commit)+`"`
	if after != nil {
		undone = source.Commit.ID.String() + ".." + undone
		message = fmt.Sprintf("Revert %s..%s", source.Commit.ID.Short(), base.Commit.ID.Short())
	}
	return m.run(ctx, options, catalog.Publication{Source: source.Commit, SourceBranch: options.Branch.Start(), IsUndo: true}, func(ctx context.Context, a *attempt) error {
		if held, err := m.isAncestor(ctx, base.Commit, a.start.Commit); err != nil {
			return err
		} else if !held {
			return catalog.Errorf(catalog.Invalid, "%s is not in the history of %s, so there is nothing to revert", base.Commit.ID.Short(), a.branch)
		}
		a.writer.Describe(message, map[string]string{revertsMeta: undone})
		err := a.bring(ctx, origin{name: "the revert", mode: tablemerge.Undo, source: source, bases: []*catalog.Reader{base}})
		if err == nil && len(a.changes) == 0 {
			a.note("Nothing is left to undo on %s.", a.branch)
		}
		return err
	})
}

// CherryPick applies what one commit changed, against its first parent.
func (m *Merger) CherryPick(ctx context.Context, commit versioning.Revision, options Options) (Result, error) {
	source, base, err := m.endsOf(ctx, nil, commit)
	if err != nil {
		return Result{}, err
	}
	from := origin{name: "commit " + source.Commit.ID.Short(), mode: tablemerge.Pick, source: source, bases: []*catalog.Reader{base}}
	if from.branch, err = m.branchNamed(ctx, commit); err != nil {
		return Result{}, err
	}
	return m.run(ctx, options, catalog.Publication{Source: source.Commit, SourceBranch: from.branch}, func(ctx context.Context, a *attempt) error {
		a.writer.Describe(source.Commit.Message, map[string]string{picksMeta: source.Commit.ID.String()})
		err := a.bring(ctx, from)
		if err == nil && len(a.changes) == 0 {
			a.note("%s already has what %s changed.", a.branch, from.name)
		}
		return err
	})
}

// endsOf returns the catalog at last, and at after or else last's first parent.
func (m *Merger) endsOf(ctx context.Context, after *versioning.Revision, last versioning.Revision) (later, earlier *catalog.Reader, err error) {
	if later, err = m.catalog.Read(ctx, last); err != nil {
		return nil, nil, err
	}
	if after == nil {
		if len(later.Commit.Parents) == 0 {
			return nil, nil, catalog.Errorf(catalog.Invalid, "%s is the catalog's first commit, which changes nothing", last)
		}
		earlier, err = m.catalog.ReadCommit(ctx, later.Commit.Parents[0])
		return later, earlier, err
	}
	if earlier, err = m.catalog.Read(ctx, *after); err != nil {
		return nil, nil, err
	}
	ordered, err := m.isAncestor(ctx, earlier.Commit, later.Commit)
	if err == nil && (!ordered || earlier.Commit.ID == later.Commit.ID) {
		err = catalog.Errorf(catalog.Invalid, "invalid range %s..%s: the first must be an ancestor of the second", after, last)
	}
	return later, earlier, err
}

func (m *Merger) isAncestor(ctx context.Context, ancestor, of *versioning.Commit) (bool, error) {
	bases, err := m.catalog.MergeBases(ctx, ancestor, of)
	return err == nil && bases[0].Commit.ID == ancestor.ID, err
}

func subjectOf(commit *versioning.Commit) string {
	subject, _, _ := strings.Cut(commit.Message, "\n")
	return fmt.Sprintf("%.200s", subject)
}

// pointToRestore gives a revert's conflicts the way out that always works, and its price.
func (a *attempt) pointToRestore(ctx context.Context, conflicting []*item) error {
	later, complete, err := a.laterCommits(ctx, a.origin.bases[0].Commit)
	if err != nil {
		return err
	}
	for _, it := range conflicting {
		entry := it.entry()
		name, setAside := shellWord(entry.Name), later[entry.Identity()]
		if entry.Kind == catalog.Namespace {
			// A restore of the namespace would set aside the changes to all of its tables too.
			if it.Source != nil {
				it.hint = fmt.Sprintf("--take %[1]s=source gives it its earlier properties%[2]s. --take %[1]s=target leaves it as it is.", name, describeSetAside(setAside, complete))
			}
			continue
		}
		// After a swap of tables, the name has belonged to another one, or does now.
		then, err := a.origin.source.Find(ctx, entry.Name)
		if err != nil {
			return err
		}
		holder, err := a.start.Find(ctx, entry.Name)
		if err != nil {
			return err
		}
		if then == nil {
			it.hint = fmt.Sprintf("--take %s=source drops it all the same", name)
		} else {
			it.hint = fmt.Sprintf("`tarn restore %s --from %s --on %s` puts it back as it was", name, a.origin.source.Commit.ID.Short(), a.branch)
			setAside = later[then.Identity()]
			if holder != nil {
				setAside = newestFirst(setAside, later[holder.Identity()])
			}
		}
		it.hint += describeSetAside(setAside, complete) + fmt.Sprintf(". --take %s=target leaves it as it is.", name)
	}
	return nil
}

// newestFirst joins two lists of one branch's commits.
func newestFirst(some, others []*versioning.Commit) []*versioning.Commit {
	commits := slices.Clone(some)
	for _, commit := range others {
		if !slices.Contains(some, commit) {
			commits = append(commits, commit)
		}
	}
	slices.SortStableFunc(commits, func(x, y *versioning.Commit) int { return y.Time.Compare(x.Time) })
	return commits
}

var plainWord = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]*$`)

// shellWord spells a name for a command that a person will paste into a shell.
func shellWord(name catalog.Name) string {
	if plainWord.MatchString(name.String()) {
		return name.String()
	}
	return "'" + strings.ReplaceAll(name.String(), "'", `'\''`) + "'"
}

// laterCommits returns the branch's commits after one, newest first, by the entries that they change.
func (a *attempt) laterCommits(ctx context.Context, after *versioning.Commit) (byIdentity map[string][]*versioning.Commit, complete bool, err error) {
	byIdentity = map[string][]*versioning.Commit{}
	state, examined := a.start, 0
	for state.Commit.ID != after.ID && len(state.Commit.Parents) > 0 && !state.Commit.Time.Before(after.Time) {
		if examined++; examined > laterCommitsExamined {
			return byIdentity, false, nil
		}
		parent, err := a.catalog.ReadCommit(ctx, state.Commit.Parents[0])
		if err != nil {
			return nil, false, err
		}
		changes, err := catalog.Diff(ctx, parent, state)
		if err != nil {
			return nil, false, err
		}
		for _, change := range changes {
			identity := change.Entry().Identity()
			byIdentity[identity] = append(byIdentity[identity], state.Commit)
		}
		state = parent
	}
	return byIdentity, true, nil
}

func describeSetAside(commits []*versioning.Commit, complete bool) string {
	var shown []string
	for _, commit := range commits[:min(len(commits), laterCommitsShown)] {
		shown = append(shown, commit.ID.Short()+" "+subjectOf(commit))
	}
	if len(commits) > len(shown) {
		shown = append(shown, "…")
	}
	count := fmt.Sprintf("%d later changes", len(commits))
	switch {
	case len(commits) == 0:
		return ", and sets aside any later changes"
	case !complete:
		count = "at least " + count
	case len(commits) == 1:
		count = "1 later change"
	}
	return fmt.Sprintf(", and sets aside %s (%s)", count, strings.Join(shown, "; "))
}

// explainNothingNew says why a merge brings nothing, which after a revert is a surprise.
func (a *attempt) explainNothingNew(ctx context.Context, from versioning.Revision, source *versioning.Commit) error {
	a.note("%s already has everything in %s.", a.branch, from)
	reverts := map[string]*versioning.Commit{}
	examined := 0
	for commit, err := range a.catalog.Log(ctx, a.start.Commit) {
		if examined++; err != nil || examined > laterCommitsExamined || commit.Time.Before(source.Time) {
			return err
		}
		revert := reverts[commit.ID.String()]
		if commit.Squashed == source.ID || len(commit.Parents) > 1 && commit.Parents[1] == source.ID {
			if revert != nil {
				a.note("That merge was undone by %[1]s. To bring its changes back, run `tarn revert %[1]s --on %[2]s`.", revert.ID.Short(), a.branch)
			} else if len(reverts) > 0 {
				a.note("Merging again does not bring back what a revert undid: revert the revert.")
			}
			return nil
		}
		if undone := commit.Meta[revertsMeta]; revert != nil {
			delete(reverts, commit.ID.String()) // the two cancel out
		} else if undone != "" {
			reverts[undone] = commit
		}
	}
	return nil
}
