package merge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/catalog/words"
	"github.com/tarn-catalog/tarn/versioning"
)

const (
	// laterCommitsExamined bounds the search for what a restore would set aside.
	laterCommitsExamined = 2000
	laterCommitsShown    = 3
)

// hintsFor returns the ways out of each conflict. Every one of them must work as it is written.
func (a *attempt) hintsFor(ctx context.Context, conflicting []*item) ([]string, error) {
	if a.origin.isUndo() && !a.origin.isRestore() {
		if err := a.pointToRestore(ctx, conflicting); err != nil {
			return nil, err
		}
	}
	hints := make([]string, len(conflicting))
	err := parallel.For(ctx, parallelTables, len(conflicting), func(ctx context.Context, i int) error {
		hints[i] = a.hintFor(ctx, conflicting[i])
		return ctx.Err()
	})
	return hints, err
}

func (a *attempt) hintFor(ctx context.Context, it *item) string {
	first, rest := it.merged.Hint, cmp.Or(it.hint, a.usualHint(it))
	if err := a.tryTake(ctx, it); isGoneForGood(err) {
		rest = fmt.Sprintf(
			"%s leaves it as it is. The version that %s brings cannot be taken, as files of it are gone.",
			a.takeTargetFlag(it), a.origin.name)
		if it.merged.IsUnreadable {
			first = ""
		}
		if it.merged.IsUnreadable && catalog.KindOf(err) == catalog.NoSuchFile {
			first = "Put the missing files back, and try again."
		}
	}
	if first == "" {
		return rest
	}
	return first + " Otherwise, " + strings.ToLower(rest[:1]) + rest[1:]
}

// tryTake returns what a take of the source's version would fail with, if there is cause to doubt its files.
func (a *attempt) tryTake(ctx context.Context, it *item) error {
	if !a.origin.mayLackFiles() && !it.merged.IsUnreadable {
		return nil
	}
	trial := *it
	return a.takeSource(ctx, &trial)
}

func (a *attempt) usualHint(it *item) string {
	isNamespace := it.entry().Kind == catalog.Namespace
	switch {
	case isNamespace && it.Source == nil:
		return fmt.Sprintf("Keep it with %s. To drop it, first drop or move what %s has added to it, and use %s.",
			a.takeTargetFlag(it), a.branch, takeSourceFlag(it))
	case it.Target == nil && it.Base != nil:
		return fmt.Sprintf("Bring it in with %s, or leave it out with %s.", takeSourceFlag(it), a.takeTargetFlag(it))
	}
	hint := fmt.Sprintf("Redo the change on a fresh branch of %s, or keep one version whole with %s.",
		a.branch, a.eitherTake(it))
	if isNamespace {
		hint += " That also settles whatever conflicts inside it."
	}
	return hint
}

func (a *attempt) eitherTake(it *item) string {
	return fmt.Sprintf("%s (%s) or %s (%s)", takeSourceFlag(it), a.origin.name, a.takeTargetFlag(it), a.branch)
}

func takeSourceFlag(it *item) string { return "--take " + shellWord(it.entry().Name) + "=source" }

// takeTargetFlag uses the branch's name for the entry if the source passes that on to another, which has to stay
// away too.
func (a *attempt) takeTargetFlag(it *item) string {
	name := it.entry().Name
	wantsName := func(other *item) bool {
		_, to := other.movement()
		return to != nil && to.Key() == it.Target.Name.Key()
	}
	if it.Target != nil && it.Target.Name.Key() != name.Key() && slices.ContainsFunc(a.items, wantsName) {
		name = it.Target.Name
	}
	return "--take " + shellWord(name) + "=target"
}

// pointToRestore gives a revert's conflicts the remedy that always works, and its price.
func (a *attempt) pointToRestore(ctx context.Context, conflicting []*item) error {
	later, complete, err := a.laterCommits(ctx)
	if err != nil {
		return err
	}
	for _, it := range conflicting {
		entry := it.entry()
		price := describeSetAside(later[entry.Identity()], complete)
		switch {
		case entry.Kind == catalog.Namespace && it.Source == nil:
			continue
		case entry.Kind == catalog.Namespace:
			// A restore of the namespace would set aside the changes to all of its tables too.
			it.hint = takeSourceFlag(it) + " gives it its earlier properties" + price + "."
		case entry.Kind == catalog.Function && it.Source != nil:
			// A restore cannot name a function.
			it.hint = takeSourceFlag(it) + " puts it back as it was" + price + "."
		default:
			it.hint, err = a.restoreHint(ctx, it, later, complete)
		}
		if err != nil {
			return err
		}
		it.hint += " " + a.takeTargetFlag(it) + " leaves it as it is."
	}
	return nil
}

// restoreHint is given what laterCommits returns.
func (a *attempt) restoreHint(
	ctx context.Context, it *item, later map[string][]*versioning.Commit, complete bool,
) (string, error) {
	entry := it.entry()
	// After a swap of tables, the name has belonged to another one, or does now.
	then, err := a.origin.source.Find(ctx, entry.Name)
	if err != nil {
		return "", err
	}
	if then == nil || entry.Kind == catalog.Function {
		price := describeSetAside(later[entry.Identity()], complete)
		return takeSourceFlag(it) + " drops it all the same" + price + ".", nil
	}
	holder, err := a.start.Find(ctx, entry.Name)
	if err != nil {
		return "", err
	}
	setAside := later[then.Identity()]
	if holder != nil {
		setAside = newestFirst(setAside, later[holder.Identity()])
	}
	shared, err := a.directories.SharedTables(ctx, a.origin.source, entry.Name)
	if err != nil {
		return "", err
	}
	effect := "puts it back as it was"
	if len(shared) > 0 {
		effect = "puts back its definition and partitions, but not its rows"
	}
	hint := fmt.Sprintf("`tarn restore %s --from %s --on %s` %s%s.", shellWord(entry.Name),
		a.origin.source.Commit.ID.Short(), a.branch, effect, describeSetAside(setAside, complete))
	if len(a.items) > 1 {
		hint += " " + takeSourceFlag(it) + " does the same, and reverts the rest too."
	}
	return hint, nil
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
