package iceberg

import (
	"context"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// draft returns the metadata of a table without columns that Tarn itself is to fill. It stores nothing.
func (s *Service) draft(
	ctx context.Context, w *catalog.Writer, name catalog.Name, properties map[string]string,
) (*metadata.Table, error) {
	location, err := s.locate(ctx, w, catalog.Table, name, "")
	if err != nil {
		return nil, err
	}
	request := metadata.NewTableRequest{Schema: &metadata.Schema{}, Location: location, Properties: properties}
	table, err := metadata.NewTable(request, time.Now())
	if err != nil {
		return nil, err
	}
	return forStorage(table), nil
}
