package delta

import (
	"cmp"
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/delta/deltamerge"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
)

// Merge is Hive's if one side's log will do as it is.
func (f *Format) Merge(ctx context.Context, in format.MergeInput) (format.Merged, error) {
	tables, err := f.isolatedVersions(in)
	needsCommit := false
	if tables != nil && err == nil {
		needsCommit, err = f.needsCommit(ctx, in, *tables)
	}
	switch {
	case err != nil:
		return format.Merged{}, err
	case needsCommit:
		return f.merger.Merge(ctx, in, *tables)
	}
	return f.Format.Merge(ctx, in)
}

// isolatedVersions returns nil unless all three are commits' versions of one isolated Delta table.
func (f *Format) isolatedVersions(in format.MergeInput) (*deltamerge.Tables, error) {
	if in.MakesBase || in.IsBaseMade {
		return nil, nil
	}
	var tables []*hivetable.Table
	for _, version := range []format.Version{in.Base, in.Source, in.Target} {
		if version.Entry == nil || !f.Holds(version.Entry) {
			return nil, nil
		}
		table, err := hivetable.Of(version.Reader, version.Entry)
		if err != nil || !table.IsIsolated() || len(tables) > 0 && table.Store != tables[0].Store {
			return nil, err
		}
		tables = append(tables, table)
	}
	return &deltamerge.Tables{Base: tables[0], Source: tables[1], Target: tables[2]}, nil
}

func (f *Format) needsCommit(ctx context.Context, in format.MergeInput, tables deltamerge.Tables) (bool, error) {
	inSource, sourceErr := filesDiffer(ctx, tables.Base, tables.Source)
	inTarget, targetErr := filesDiffer(ctx, tables.Base, tables.Target)
	between, betweenErr := filesDiffer(ctx, tables.Source, tables.Target)
	switch err := cmp.Or(sourceErr, targetErr, betweenErr); {
	case err != nil || !inSource || !between:
		return false, err
	case inTarget || in.Mode == format.Undo:
		return inTarget, nil
	}
	// A stream on the target would skip the batches that a trial of it has written on the source.
	return f.merger.ChangesStreams(ctx, tables)
}

func filesDiffer(ctx context.Context, from, to *hivetable.Table) (bool, error) {
	for _, err := range catalog.DiffParts(ctx, from.Reader, to.Reader, to.Entry.ID, hivetable.FileSpace) {
		return true, err
	}
	return false, nil
}
