package tablecheck

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/tablemerge"
	"github.com/tarn-catalog/tarn/catalog/rows"
)

func (a *added) HideRemovedOffenders(
	ctx context.Context, earlier format.TableRows, key []string, checks []format.BrokenCheck,
) (*catalog.Entry, error) {
	before, _ := earlier.(*version)
	if before == nil {
		return nil, nil
	}
	// Files that cannot be read are no more use to a stream than offenders are.
	isFound, err := a.streamsRemovedOffenders(ctx, before, a.rulesOf(checks))
	if a.mayPass(ctx, err) || err == nil && !isFound {
		return nil, err
	}
	if a.net == nil {
		a.net, err = a.netChangeSince(ctx, before, key)
		if err != nil {
			return nil, err
		}
	}
	if a.net != nil && a.net.failure != nil {
		return nil, a.net.failure
	}
	target, err := a.files.Of(ctx, before.entry)
	if err != nil {
		return nil, err
	}
	if err := a.checkCopyable(ctx); err != nil {
		return nil, err
	}
	with := tablemerge.Substitutes{CopyNewRows: a.newRowCopier(ctx, nil)}
	table, err := tablemerge.SumUp(ctx, a.workspace, before.table, a.table, with)
	if err != nil {
		a.workspace.Discard()
		return nil, err
	}
	entry := *a.entry
	entry.MetadataLocation, err = a.store(ctx, a.workspace, table, target)
	return &entry, err
}

// streamsRemovedOffenders looks at the appended files that the current snapshot lacks, or has deletes for.
func (v *version) streamsRemovedOffenders(ctx context.Context, before *version, rules []rows.Rule) (bool, error) {
	files, err := tablemerge.AppendedBeforeOtherChanges(ctx, v.workspace, before.table, v.table)
	if err != nil || len(files) == 0 {
		return false, err
	}
	delta, err := v.workspace.Diff(ctx, before.list, v.list)
	if err != nil {
		return false, err
	}
	hasDeletes := func(file *manifest.Entry) bool { return len(v.deletes.Applying(file)) > 0 }
	isIntact := setOf(slices.DeleteFunc(slices.Clone(delta.Added), hasDeletes))
	files, err = v.uncleared(ctx, before, slices.DeleteFunc(files, isIntact), slices.Concat(rules...))
	if err != nil {
		return false, err
	}
	asStreamed := *v
	asStreamed.deletes = manifest.IndexOf(v.table, nil)
	examined, err := asStreamed.examine(ctx, files, rules)
	return slices.ContainsFunc(examined, hasOffenders), err
}

// newRowCopier returns what copies a file's inserted rows that break none of some checks.
func (a *added) newRowCopier(
	ctx context.Context, checks []format.BrokenCheck,
) func(*manifest.Entry) ([]manifest.NewFile, error) {
	inserts := everyRow
	if a.net != nil {
		inserts = a.net.selecting(a.net.Inserts)
	}
	return func(file *manifest.Entry) ([]manifest.NewFile, error) {
		part := datafile.Part{Rules: a.rulesOf(checks), Chosen: inserts(file), Deletes: a.deletes.Applying(file)}
		if bytes.Equal(part.Chosen, rows.NoPositions()) {
			return nil, nil
		}
		return a.copyPart(ctx, file, part)
	}
}

// copyPart writes nothing that an earlier attempt has.
func (a *added) copyPart(ctx context.Context, file *manifest.Entry, part datafile.Part) ([]manifest.NewFile, error) {
	key := fmt.Sprintf("copy %q %#v %x %x", file.Path, file.Partition, a.digest(part.Rules), sha256.Sum256(part.Chosen))
	for _, d := range part.Deletes {
		key += fmt.Sprintf(" %#v", d.FileID)
	}
	if known := a.splits[key]; known != nil {
		return known.kept, nil
	}
	if err := a.guard.CheckRewrite(ctx, file.Path); err != nil {
		return nil, err
	}
	copies, err := a.writePart(ctx, file, part, a.table)
	if err != nil {
		return nil, err
	}
	for i := range copies {
		copies[i].Partition = file.Partition
	}
	a.splits[key] = &splitFile{kept: copies}
	return copies, nil
}
