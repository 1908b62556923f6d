package delta

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
)

// SharedTables returns none, since Hive's format lists Delta's tables with its own.
func (*Format) SharedTables(context.Context, *catalog.Reader, catalog.Name) ([]catalog.Name, error) {
	return nil, nil
}
