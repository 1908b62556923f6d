package merge

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/words"
	"github.com/tarn-catalog/tarn/versioning"
)

// PlanRestore plans to make a table, a namespace with all in it or, for an empty name, everything as it was at a
// revision, in a new commit. That does not conflict: what came later is set aside, and stays in history.
func (m *Merger) PlanRestore(
	ctx context.Context, name catalog.Name, from versioning.Revision, source *catalog.Reader,
) (Plan, error) {
	branch, err := m.branchNamed(ctx, from)
	if err != nil {
		return Plan{}, err
	}
	what := "everything"
	if len(name) > 0 {
		what = name.String()
	}
	publication := catalog.Publication{Source: source.Commit, SourceBranch: branch, IsUndo: true}
	return Plan{Publication: publication, IsRestore: true, carryOut: func(ctx context.Context, a *attempt) error {
		a.setOrigin(origin{name: from.String(), mode: format.Undo, source: source})
		a.writer.Describe(fmt.Sprintf("Restore %s from %s", what, source.Commit.ID.Short()),
			map[string]string{restoreMeta: source.Commit.ID.String()})
		if len(name) > 0 && !source.CanRead(catalog.Table, name) {
			if err := source.CheckRead(catalog.Namespace, name); err != nil {
				return err
			}
		}
		if err := a.chooseRestored(ctx, name); err != nil {
			return err
		}
		if err := a.checkRights(); err != nil {
			return err
		}
		if err := a.carryOut(ctx); err != nil {
			return err
		}
		return a.reportRestored(ctx, name, what)
	}}, nil
}

// chooseRestored makes an item of every entry that the restore changes.
func (a *attempt) chooseRestored(ctx context.Context, name catalog.Name) error {
	if len(name) > 1 {
		if found, err := a.chooseTable(ctx, name); found || err != nil {
			return err
		}
	}
	if len(name) > 0 {
		namespace, err := a.origin.source.FindNamespace(ctx, name)
		if err != nil {
			return err
		}
		if namespace == nil {
			return catalog.Errorf(catalog.NoSuchTable, "there was no table, view or namespace %s at %s",
				name, a.origin.name)
		}
	}
	// What is the same on both sides now must still be when the commit lands.
	if err := a.writer.RequireHead(a.start.Commit.ID); err != nil {
		return err
	}
	changes, err := catalog.Diff(ctx, a.start, a.origin.source)
	if err != nil {
		return err
	}
	within := func(entry *catalog.Entry) bool {
		return entry != nil && entry.Name.Within(name) &&
			(entry.Kind == catalog.Namespace || len(entry.Name) > len(name))
	}
	for _, change := range changes {
		now, then := change.From, change.To
		switch {
		case within(then) || within(now) && then == nil:
			a.restore(now, then)
		case within(now):
			// It was moved here since. It goes back where it was, unless something else is there now.
			taken, err := a.start.Holder(ctx, then.Kind, then.Name)
			if err != nil {
				return err
			}
			// Its holder leaves if the restore moves that back into its scope.
			leaves := func(c catalog.Change) bool { return c.From != nil && c.From.ID == taken.ID && within(c.To) }
			if taken != nil && !slices.ContainsFunc(changes, leaves) {
				then = nil
			}
			a.restore(now, then)
		}
	}
	return nil
}

// chooseTable chooses the table that had the name then or, failing that, has been given it since.
func (a *attempt) chooseTable(ctx context.Context, name catalog.Name) (found bool, err error) {
	then, err := a.origin.source.Find(ctx, name)
	if err != nil {
		return false, err
	}
	if then == nil {
		renamed, err := a.writer.Find(ctx, name)
		if renamed == nil {
			return false, err
		}
		then, err = a.origin.source.ByID(ctx, renamed.ID)
		if then == nil {
			return false, err
		}
		then.Name = renamed.Name
	}
	now, err := a.writer.ByID(ctx, then.ID)
	a.restore(now, then)
	return true, err
}

func (a *attempt) restore(now, then *catalog.Entry) {
	if !now.Equal(then) {
		incoming := catalog.Incoming{Source: then, Target: now}
		a.include(&item{Incoming: incoming, take: &Take{Source: true}})
	}
}

// reportRestored says what a restore could not do. The files of a shared table have no history, and
// engines change them unseen, so nothing shows that its rows are as they were. A restore of such a table
// that has no definition or partition to put back is refused.
func (a *attempt) reportRestored(ctx context.Context, name catalog.Name, what string) error {
	shared, err := a.directories.SharedTables(ctx, a.origin.source, name)
	switch {
	case err != nil:
		return err
	case len(shared) == 0 && len(a.changes) == 0:
		a.note("On %s, %s is already as it was at %s.", a.branch, what, a.origin.name)
	case len(shared) == 0:
	case len(a.changes) == 0 && shared[0].Key() == name.Key():
		return catalog.Invalidf("the rows of %s cannot be restored: at %s its files were shared, "+
			"and Tarn keeps no history of those. Its definition and partitions are as they were. "+
			"`tarn table adopt %s` versions its files from then on", shared[0], a.origin.name, shellWord(shared[0]))
	case len(shared) == 1:
		a.note("The rows of %s are not restored: its files are shared, and stay as engines last left them.", shared[0])
	default:
		a.note("The rows of %s and %s are not restored: their files are shared, and stay as engines last left them.",
			shared[0], words.Count(len(shared)-1, "other table"))
	}
	return nil
}
