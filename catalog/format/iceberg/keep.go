package iceberg

import (
	"context"
	"fmt"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/versioning"
)

// Adopt marks the files of a registered or imported table as Tarn's own.
func (f *Format) Adopt(ctx context.Context, caller catalog.Caller, table format.Version, _ bool) ([]string, error) {
	c := f.service.catalog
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
	return nil, catalog.Errorf(catalog.Invalid,
		"%s is an Iceberg table, whose branches copy nothing as it is", table.Entry.Name)
}

// PrepareDrop has nothing to do, as every write is a commit.
func (*Format) PrepareDrop(context.Context, catalog.Caller, format.Version) error { return nil }
