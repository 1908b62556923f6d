package metafile

import "github.com/tarn-catalog/tarn/catalog"

// Catalog returns the catalog whose files the store keeps.
func (s *Store) Catalog() *catalog.Catalog { return s.catalog }
