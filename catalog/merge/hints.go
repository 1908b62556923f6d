package merge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/words"
	"github.com/tarn-catalog/tarn/versioning"
)

const (
	// laterCommitsExamined bounds the search for what a restore would set aside.
	laterCommitsExamined = 2000
	laterCommitsShown    = 3
)

func (a *attempt) usualHint(it *item) string {
	name := shellWord(it.entry().Name)
	if it.entry().Kind == catalog.Namespace && it.Source == nil {
		return fmt.Sprintf("Keep it with --take %s=target, or first drop what it holds on %s.", name, a.branch)
	}
	first := "Redo"
	if it.merged.Hint != "" {
		first = "Or redo"
	}
	return first + fmt.Sprintf(" the change on a fresh branch of %[3]s, or keep one version whole with "+
		"--take %[1]s=source (%[2]s) or --take %[1]s=target (%[3]s).", name, a.origin.name, a.branch)
}

// pointToRestore gives a revert's conflicts the remedy that always works, and its price.
func (a *attempt) pointToRestore(ctx context.Context, conflicting []*item) error {
	later, complete, err := a.laterCommits(ctx)
	if err != nil {
		return err
	}
	for _, it := range conflicting {
		entry := it.entry()
		name, setAside := shellWord(entry.Name), later[entry.Identity()]
		if entry.Kind == catalog.Namespace {
			// A restore of the namespace would set aside the changes to all of its tables too.
			if it.Source != nil {
				it.hint = fmt.Sprintf("--take %[1]s=source gives it its earlier properties%[2]s. "+
					"--take %[1]s=target leaves it as it is.", name, describeSetAside(setAside, complete))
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
			it.hint = fmt.Sprintf("`tarn restore %s --from %s --on %s` puts it back as it was",
				name, a.origin.source.Commit.ID.Short(), a.branch)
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
	isKnown := func(commit *versioning.Commit) bool { return slices.Contains(some, commit) }
	commits := slices.Concat(some, slices.DeleteFunc(slices.Clone(others), isKnown))
	slices.SortStableFunc(commits, func(x, y *versioning.Commit) int { return y.Time.Compare(x.Time) })
	return commits
}

func shellWord(name catalog.Name) string { return words.ForShell(name.String()) }

// laterCommits returns the branch's commits after what is reverted, newest first, by the entries that they change.
func (a *attempt) laterCommits(ctx context.Context) (later map[string][]*versioning.Commit, complete bool, err error) {
	later = map[string][]*versioning.Commit{}
	seen, err := a.catalog.Restrict(ctx, a.writer.Caller, a.start)
	if err != nil {
		return nil, false, err
	}
	state, after, examined := a.start, a.origin.bases[0].Commit, 0
	for state.Commit.ID != after.ID && len(state.Commit.Parents) > 0 && !state.Commit.Time.Before(after.Time) {
		examined++
		if examined > laterCommitsExamined {
			return later, false, nil
		}
		parent, err := a.catalog.ReadCommit(ctx, state.Commit.Parents[0])
		if err != nil {
			return nil, false, err
		}
		changes, err := catalog.Diff(ctx, parent, state)
		if err != nil {
			return nil, false, err
		}
		commit, err := a.catalog.Redact(ctx, seen, state.Commit)
		if err != nil {
			return nil, false, err
		}
		for _, change := range changes {
			identity := change.Entry().Identity()
			later[identity] = append(later[identity], commit)
		}
		state = parent
	}
	return later, true, nil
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
		examined++
		if err != nil || examined > laterCommitsExamined || commit.Time.Before(source.Time) {
			return err
		}
		revert := reverts[commit.ID.String()]
		if merged, _ := commit.Merged(); merged == source.ID {
			if revert != nil {
				a.note("That merge was undone by %[1]s. To bring its changes back, run `tarn revert %[1]s --on %[2]s`.",
					revert.ID.Short(), a.branch)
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
