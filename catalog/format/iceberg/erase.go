package iceberg

import (
	"context"
	"errors"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/tablemerge"
	"github.com/tarn-catalog/tarn/catalog/internal/fileset"
)

// erasureProperty tells the versions of a table that follow an erasure from those before it.
const erasureProperty = "tarn.erasure"

func (u upkeep) CheckErasable(ctx context.Context, entry *catalog.Entry) error {
	_, err := u.withoutHistory(ctx, manifest.NewWorkspace(u.files), entry)
	return err
}

func (u upkeep) withoutHistory(ctx context.Context, w *manifest.Workspace, of *catalog.Entry) (*metadata.Table, error) {
	file, err := u.metadata.Of(ctx, of)
	if err != nil {
		return nil, err
	}
	table, err := tablemerge.DropHistory(ctx, w, file.Table, time.Now())
	if _, isHidden := errors.AsType[tablemerge.Conflict](err); isHidden {
		return nil, catalog.Errorf(catalog.Conflict,
			"%s must be rewritten first, as by rewrite_data_files or OPTIMIZE: %w", of.Name, err)
	}
	if err != nil {
		return nil, err
	}
	table.MetadataLog = nil
	table.Succeed(file.Table, "", time.Now())
	return table, nil
}

func (u upkeep) DropHistory(ctx context.Context, entry *catalog.Entry, token string) (string, error) {
	workspace := manifest.NewWorkspace(u.files)
	table, err := u.withoutHistory(ctx, workspace, entry)
	if err != nil {
		return "", err
	}
	if err := workspace.Flush(ctx); err != nil {
		return "", err
	}
	table.Properties[erasureProperty] = token
	return u.writeNext(ctx, entry, table)
}

func (u upkeep) ErasureOf(ctx context.Context, entry *catalog.Entry) (string, error) {
	table, err := u.tableOf(ctx, entry)
	if table == nil {
		return "", err
	}
	return table.Properties[erasureProperty], nil
}

func (u upkeep) Property(ctx context.Context, entry *catalog.Entry, name string) (string, error) {
	file, err := u.metadata.Parse(ctx, entry.MetadataLocation, false)
	if err != nil {
		return "", err
	}
	return file.Table.Properties[name], nil
}

func (u upkeep) OwnRefs(ctx context.Context, entry *catalog.Entry) (map[string]string, error) {
	file, err := u.metadata.Of(ctx, entry)
	if err != nil {
		return nil, err
	}
	kinds := map[string]string{}
	for name, ref := range file.Table.Refs {
		kinds[name] = string(ref.Type)
	}
	delete(kinds, metadata.MainBranch)
	return kinds, nil
}

// RemoveCopies is needed because the guarded copies of manifests hold the bounds of erased rows.
func (u upkeep) RemoveCopies(ctx context.Context, originals []string, isKept func(string) bool) error {
	var erased fileset.Locations
	for _, location := range originals {
		erased.Add(u.GuardedCopyOf(location))
	}
	for file, err := range u.files.List(ctx, u.GuardedCopies()) {
		if err != nil {
			return err
		}
		location := u.GuardedCopies() + "/" + file.Name
		if !erased.Has(u.WithoutVariant(location)) || isKept(location) {
			continue
		}
		if err := u.files.Remove(ctx, location); err != nil {
			return err
		}
	}
	return nil
}
