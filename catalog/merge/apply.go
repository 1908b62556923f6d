package merge

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
)

// apply writes the items' results. Results that are each right can still break a rule together, such
// as two tables with one name. The item that does so becomes a conflict.
func (a *attempt) apply(ctx context.Context) error {
	stays := func(it *item) bool { return it.conflict != "" || !it.changesTarget() }
	moving := slices.DeleteFunc(slices.Clone(a.items), stays)
	// Parents come before what they hold.
	slices.SortFunc(moving, func(x, y *item) int { return cmp.Compare(len(x.entry().Name), len(y.entry().Name)) })
	isNamespace := func(it *item) bool { return it.entry().Kind == catalog.Namespace }
	namespaces := slices.DeleteFunc(slices.Clone(moving), func(it *item) bool { return !isNamespace(it) })
	others := slices.DeleteFunc(slices.Clone(moving), isNamespace)

	// Tables leave their names before any takes one, so that two can swap.
	for _, it := range others {
		if it.Target != nil && (it.result == nil || it.result.Name.Key() != it.Target.Name.Key()) {
			if err := a.writer.Remove(ctx, it.Target); err != nil {
				return err
			}
		}
	}
	for _, it := range slices.Concat(namespaces, others) {
		if err := a.put(ctx, it); err != nil {
			return err
		}
	}
	for _, it := range slices.Backward(moving) {
		if err := a.putParts(ctx, it); err != nil {
			return err
		}
		if isNamespace(it) && it.result == nil {
			if err := a.removeNamespace(ctx, it); err != nil {
				return err
			}
		}
		if it.conflict == "" && !it.result.Equal(it.Target) {
			a.changes = append(a.changes, catalog.Change{From: it.Target, To: it.result})
		}
	}
	return nil
}

func (a *attempt) put(ctx context.Context, it *item) error {
	for it.result != nil {
		err := a.writer.Put(ctx, *it.result)
		kind, choice := catalog.KindOf(err), it.choice()
		switch {
		case err == nil || kind != catalog.AlreadyExists && kind != catalog.NoSuchNamespace:
			return err
		case choice != nil && choice.Source:
			err = a.makeRoom(ctx, it, kind)
		case choice != nil && it.result != it.Target:
			it.result, it.isTaken, err = it.Target, true, nil
		case kind == catalog.NoSuchNamespace:
			it.conflictf("%s put it in the namespace %s, which %s does not have",
				a.origin.name, it.result.Name.Parent(), a.branch)
			it.hint = fmt.Sprintf("Create the namespace on %s and try again, or bring both in with %s. "+
				"To go without this change, use %s.", a.branch, takeSourceFlag(it), a.takeTargetFlag(it))
			return nil
		default:
			return a.reportTakenName(ctx, it)
		}
		if err != nil || it.conflict != "" {
			return err
		}
	}
	return nil
}

// reportTakenName makes the item a conflict, unless the name is only still taken because its holder
// has one, as after a swap of tables. That conflict names the same table, and one choice settles both.
func (a *attempt) reportTakenName(ctx context.Context, it *item) error {
	holder, err := a.writer.Holder(ctx, it.result.Kind, it.result.Name)
	if err != nil {
		return err
	}
	other := a.itemOf[holder.Identity()]
	if other == nil || other.conflict == "" || !other.hasName(it.result.Name) {
		it.conflictf("%s has another %s with this name", a.branch, holder.Kind)
		it.hint = fmt.Sprintf("Rename the one on %s and try again, or keep only one of them with %s.",
			a.branch, a.eitherTake(it))
	}
	return nil
}

// makeRoom clears what blocks an item that the user takes from the source.
func (a *attempt) makeRoom(ctx context.Context, it *item, obstacle catalog.ErrorKind) error {
	name := it.result.Name
	if obstacle == catalog.NoSuchNamespace {
		return a.copyNamespaces(ctx, name.Parent())
	}
	holder, err := a.writer.Holder(ctx, it.result.Kind, name)
	if err != nil {
		return err
	}
	other := a.itemOf[holder.Identity()]
	if other != nil && other.changesTarget() {
		it.conflictf("%s would get this name too", other.entry().Name)
		return nil
	}
	a.changes = append(a.changes, catalog.Change{From: holder})
	if other != nil {
		other.isKept, other.isTaken = false, false
	}
	displaced := &item{Incoming: catalog.Incoming{Target: holder}, take: it.choice(), isTaken: true}
	a.displaced = append(a.displaced, displaced)
	return a.writer.Remove(ctx, holder)
}

// copyNamespaces gives the branch a namespace and its parents, as the source has those that it lacks.
func (a *attempt) copyNamespaces(ctx context.Context, name catalog.Name) error {
	for depth := range name {
		existing, err := a.writer.FindNamespace(ctx, name[:depth+1])
		if err != nil {
			return err
		}
		if existing != nil {
			continue
		}
		copied, err := a.origin.source.FindNamespace(ctx, name[:depth+1])
		if err != nil {
			return err
		}
		copied = cmp.Or(copied, &catalog.Entry{Kind: catalog.Namespace, Name: name[:depth+1]})
		if err := a.writer.Put(ctx, *copied); err != nil {
			return err
		}
		a.changes = append(a.changes, catalog.Change{To: copied})
	}
	return nil
}

func (a *attempt) removeNamespace(ctx context.Context, it *item) error {
	err := a.writer.Remove(ctx, it.Target)
	if err == nil || catalog.KindOf(err) != catalog.NotEmpty {
		return err
	}
	if choice := it.choice(); choice != nil && !choice.Source {
		it.result, it.isTaken = it.Target, true
	} else {
		it.conflictf("%s does not have this namespace, and on %s it is not empty", a.origin.name, a.branch)
	}
	return nil
}

// putParts gives an item that has been put its parts: the source's, or those that a merge made.
func (a *attempt) putParts(ctx context.Context, it *item) error {
	if it.conflict != "" || it.result == nil || it.result == it.Target {
		return nil
	}
	edits := it.merged.Edits
	if it.result.Parts != cmp.Or(it.Target, &catalog.Entry{}).Parts {
		edits = map[string]string{}
		for part, err := range catalog.DiffParts(ctx, a.start, a.origin.source, it.result.ID, "") {
			if err != nil {
				return err
			}
			edits[part.Key] = part.To
		}
	}
	if len(edits) == 0 {
		return nil
	}
	err := a.writer.EditParts(ctx, it.result.ID, edits)
	if err == nil {
		it.result, err = a.writer.ByID(ctx, it.result.ID)
	}
	return err
}
