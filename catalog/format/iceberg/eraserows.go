package iceberg

import (
	"context"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/erase"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

func (u upkeep) NewRowEraser(ctx context.Context, table *catalog.Entry, where string) (format.RowEraser, error) {
	eraser, err := erase.New(ctx, u.metadata, table, where)
	if err != nil {
		return nil, err
	}
	return eraser, nil
}

func (u upkeep) BuildsOnErased(
	ctx context.Context, change catalog.Change, isAnyErased func([]string) (bool, error),
) (bool, error) {
	if isErased, err := isAnyErased([]string{change.To.MetadataLocation}); isErased || err != nil {
		return isErased, err
	}
	next, err := u.metadata.Load(ctx, change.To.MetadataLocation, false)
	if err != nil {
		return false, err
	}
	var base *metadata.Table
	if change.From != nil {
		// Without it, all snapshots count as new.
		if file, err := u.metadata.Load(ctx, change.From.MetadataLocation, false); err == nil {
			base = file.Table
		}
	}
	return erase.BuildsOnErased(ctx, u.config.Files, base, next.Table, isAnyErased)
}

func (u upkeep) OverwritesWithOlderFiles(ctx context.Context, change catalog.Change, before time.Time) (bool, error) {
	base, err := u.metadata.Load(ctx, change.From.MetadataLocation, false)
	if err != nil {
		return false, nil //nolint:nilerr // no writer has built on it, and a damaged table must stay replaceable
	}
	next, err := u.metadata.Load(ctx, change.To.MetadataLocation, false)
	if err != nil {
		return false, err
	}
	return erase.OverwritesWithOlderFiles(ctx, u.config.Files, base.Table, next.Table, before)
}

func (u upkeep) RemoveWorkFiles(ctx context.Context, tableIDs []string, before time.Time) error {
	return u.config.Hidden.RemoveOf(ctx, tableIDs, before)
}
