package iceberg

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/storage/files"
)

// LikelyFolder guesses from where the metadata file is.
func (*Format) LikelyFolder(table *catalog.Entry) (string, error) {
	file, _ := fileaccess.Canonical(table.MetadataLocation)
	return path.Dir(path.Dir(file)), nil
}

// Owns goes by the folders that the table's metadata names.
func (f *Format) Owns(ctx context.Context, table *catalog.Entry, location string) (bool, error) {
	file, err := f.service.metadata.Of(ctx, table)
	if catalog.KindOf(err) == catalog.Unavailable {
		return false, err
	}
	if err != nil {
		return false, nil //nolint:nilerr // a damaged table vouches for no file
	}
	holdsFile := func(folder string) bool { return files.Contains(folder, location) }
	return slices.ContainsFunc(file.Folders(), holdsFile), nil
}

// CheckContents checks the manifests of the current snapshot, and all that they name.
func (f *Format) CheckContents(
	ctx context.Context, table format.Version, guard *fileaccess.Guard, check fileaccess.Check,
) error {
	file, err := f.service.metadata.Of(ctx, table.Entry)
	if err != nil {
		return err
	}
	file.AllowIn(guard)
	storage := f.service.files.Guarded(check)
	list, err := manifest.NewWorkspace(storage).List(ctx, file.Table.CurrentSnapshot())
	if err != nil {
		return err
	}
	for _, m := range list {
		var refusal error
		err := manifest.EachPath(ctx, storage, m, func(location string) {
			if refusal == nil {
				refusal = check(ctx, location)
			}
		})
		if err != nil || refusal != nil {
			return cmp.Or(err, refusal)
		}
	}
	return nil
}
