package iceberg

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
)

// Borrow returns the entry that an import makes of another catalog's table or view, and stores nothing.
// If the file was read and then refused, it comes with the error. Its type is internal, and no part of
// the supported API.
func (s *Service) Borrow(ctx context.Context, kind catalog.Kind, name catalog.Name, location string) (catalog.Entry, *metafile.File, error) {
	file, err := s.readExisting(ctx, kind, location)
	if err != nil {
		return catalog.Entry{}, file, err
	}
	return newEntry(name, file, true), file, nil
}
