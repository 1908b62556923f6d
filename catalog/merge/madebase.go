package merge

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/versioning"
)

// Several merge bases of a table are merged into one, as in Git. That version has to be read like any other, so its
// files are stored even in a dry run. They are removed when the merge ends.

// mergeBases returns the version that an item's table comes to in some commits together, or gives the item a conflict.
func (a *attempt) mergeBases(ctx context.Context, it *item, bases []*versioning.Commit) (format.Version, error) {
	identity := it.entry().Identity()
	merged, err := a.versionIn(ctx, bases[0], identity)
	for i := 1; i < len(bases) && err == nil && it.conflict == ""; i++ {
		merged, err = a.addBase(ctx, it, merged, bases[:i], bases[i])
	}
	return merged, err
}

// addBase merges the next base into what the earlier ones have come to.
func (a *attempt) addBase(
	ctx context.Context, it *item, merged format.Version, earlier []*versioning.Commit, next *versioning.Commit,
) (format.Version, error) {
	identity := it.entry().Identity()
	shared, err := a.ancestry.GroupBases(ctx, identity, earlier, []*versioning.Commit{next})
	if err != nil {
		return merged, err
	}
	in := a.inputForBases(it)
	in.Base, err = a.mergeBases(ctx, it, shared)
	if err != nil || it.conflict != "" {
		return merged, err
	}
	in.Source, err = a.versionIn(ctx, next, identity)
	if err != nil {
		return merged, err
	}
	// The branch's reader tells whether a collection may have taken the files of an earlier attempt.
	in.Target, in.IsBaseMade = format.Version{Reader: a.start, Entry: merged.Entry}, len(shared) > 1
	workID := fmt.Sprintf("%s %q %q %q", it.Source.ID,
		in.Base.Entry.MetadataLocation, in.Source.Entry.MetadataLocation, merged.Entry.MetadataLocation)
	in.Earlier = a.work.of(workID)
	result, err := a.formats.Of(it.Source).Merge(ctx, in)
	a.work.keep(workID, result.Work)
	if err != nil {
		return merged, err
	}
	merged.Entry = cmp.Or(result.Entry, merged.Entry)
	if result.Conflict != "" {
		a.refuseOverBases(it, result)
	} else if result.Work != nil {
		err = result.Work.Write(ctx)
	}
	return merged, err
}

func (a *attempt) inputForBases(it *item) format.MergeInput {
	in := a.inputFor(it)
	in.MakesBase, in.SourceName, in.TargetName = true, "one base", "another"
	in.IsSourceBranch, in.Strict, in.IsDryRun, in.MayLackFiles = false, false, false, false
	if in.Prefer != client.Both {
		in.Prefer = "" // neither base is the source or the target
	}
	return in
}

func (a *attempt) refuseOverBases(it *item, result format.Merged) {
	it.conflictf("%s and %s merged from each other at the same time, and their merge bases disagree on it: %s",
		a.origin.name, a.branch, result.Conflict)
	it.merged.IsUnreadable = result.IsUnreadable
	if result.Rows != nil && len(result.Rows.Key) == 0 {
		it.merged.Hint = fmt.Sprintf("Name the columns that identify a row with --key %s=COLUMNS.",
			shellWord(it.Source.Name))
	}
}
