package iceberg

import (
	"cmp"
	"context"
	"fmt"
	"path"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/versioning"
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
	return isInAny(file.Folders(), location), nil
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
	storage := f.service.config.Files.Guarded(check)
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

// Adopt marks the files of a registered or imported table as Tarn's own.
func (f *Format) Adopt(ctx context.Context, caller catalog.Caller, table format.Version, _ bool) ([]string, error) {
	c := f.service.config.Catalog
	if !table.Entry.IsForeign {
		return []string{format.AlreadySo}, c.Collector().NoteAdoption(ctx, table.Entry.ID)
	}
	_, err := c.Amend(ctx, caller, versioning.Revision{}, func(ctx context.Context, w *catalog.Writer) error {
		entry, err := w.Current(ctx, table.Entry)
		if err != nil {
			return err
		}
		w.Describe(fmt.Sprintf("Adopt table %s", entry.Name), map[string]string{format.AdoptMeta: entry.ID})
		entry.IsForeign = false
		return w.Put(ctx, *entry)
	})
	return nil, err
}

// Share is refused.
func (*Format) Share(_ context.Context, _ catalog.Caller, table format.Version) ([]string, error) {
	return nil, catalog.Invalidf("%s is an Iceberg table, whose branches copy nothing as it is", table.Entry.Name)
}
