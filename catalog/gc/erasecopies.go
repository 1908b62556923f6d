package gc

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog/gc/internal/reach"
)

// deleteCopies removes the guarded copies of erased files. Those of manifests hold the bounds of erased rows.
func (e *eraser) deleteCopies(ctx context.Context, originals []string) error {
	tables := e.config.Iceberg
	var erased reach.Places
	for _, location := range originals {
		erased.Add(tables.GuardedCopyOf(location))
	}
	for file, err := range e.files.List(ctx, tables.GuardedCopies()) {
		if err != nil {
			return err
		}
		location := tables.GuardedCopies() + "/" + file.Name
		if !erased.Has(tables.WithoutVariant(location)) || e.isKept(location) {
			continue
		}
		if err := e.files.Remove(ctx, location); err != nil {
			return err
		}
	}
	return nil
}
