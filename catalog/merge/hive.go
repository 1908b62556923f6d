package merge

import (
	"bytes"
	"context"
	"fmt"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivemerge"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/tablemerge"
)

// hiveVersions returns the base, source and target of an item, each nil where it is absent.
func (a *attempt) hiveVersions(it *item) (base, source, target *hivetable.Table, err error) {
	open := func(entry *catalog.Entry, readers ...*catalog.Reader) (table *hivetable.Table) {
		if entry != nil && err == nil {
			table, err = hivetable.Of(readers[0], entry)
		}
		return table
	}
	base, source, target = open(it.Base, a.origin.bases...), open(it.Source, a.origin.source), open(it.Target, a.start)
	return base, source, target, err
}

func sameContent(x, y *catalog.Entry) bool {
	return x != nil && y != nil && x.Parts == y.Parts && bytes.Equal(x.Definition, y.Definition)
}

// combineHive merges the content of a Hive table, view or function that both sides have.
func (a *attempt) combineHive(ctx context.Context, it *item) error {
	if err := a.checkSharedColumns(it); err != nil || it.conflict != "" {
		return err
	}
	switch {
	case sameContent(it.Source, it.Base) || sameContent(it.Source, it.Target):
		return nil
	case sameContent(it.Target, it.Base):
		it.result.Definition, it.result.Parts = it.Source.Definition, it.Source.Parts
		return a.checkArrival(ctx, it)
	case it.Source.Kind == catalog.Function:
		it.conflict = fmt.Sprintf("both %s and %s changed the function", a.origin.name, a.branch)
		return nil
	}
	base, source, target, err := a.hiveVersions(it)
	if err != nil {
		return err
	}
	strict := a.options.Strict || tablemerge.AsksForStrict(source.Parameters) || tablemerge.AsksForStrict(target.Parameters)
	outcome, err := hivemerge.Run(ctx, hivemerge.Input{
		Base: base, Source: source, Target: target, SourceName: a.origin.name, TargetName: a.branch,
		Strict: strict && !a.origin.isPast(),
	})
	if it.conflict = outcome.Conflict; err != nil || it.conflict != "" {
		return err
	}
	it.result.Definition, it.edits = outcome.Definition, outcome.Edits
	return a.checkArrival(ctx, it)
}

// checkHiveFiles refuses to bring a Hive table's recorded files back if they are gone.
func (a *attempt) checkHiveFiles(ctx context.Context, it *item) (err error) {
	switch {
	case it.Source == nil:
	case it.Source.Kind != catalog.Table:
		err = a.checkViewStorage(ctx, a.writer.Caller, a.source(it))
	case it.edits != nil:
		err = a.checkHiveParts(ctx, a.source(it), it.edits)
	case it.isTaken:
		err = a.checkHiveVersion(ctx, a.start, a.source(it), sharedFilesChecked)
	default:
		err = a.checkHiveVersion(ctx, a.start, a.source(it), 0)
	}
	if isGone(err) {
		return errFilesGone(it.Source.Name, err)
	}
	return err
}

// putParts gives an item that has been put its parts: the source's, or those that a merge made.
func (a *attempt) putParts(ctx context.Context, it *item) error {
	if it.conflict != "" || it.result == nil || it.result == it.Target || it.result.Format != catalog.Hive {
		return nil
	}
	edits := it.edits
	if it.Target == nil || it.result.Parts != it.Target.Parts {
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
