package symlink

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
)

// Intact returns an earlier export's table without the manifests that have lost a file, and whether there were none
// such. One that a person or a lifecycle rule has removed must not be reused: readers take a partition without a
// manifest for an empty one.
func (w *Writer) Intact(ctx context.Context, table *Table) (intact *Table, whole bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.listed == nil {
		w.listed, w.present = map[string]bool{}, map[string]bool{}
	}
	if err := w.list(ctx, table); err != nil {
		return nil, false, err
	}
	kept := *table
	kept.Manifests = nil
	for _, manifest := range table.Manifests {
		if !slices.ContainsFunc(manifest.paths(), func(path string) bool { return !w.present[path] }) {
			kept.Manifests = append(kept.Manifests, manifest)
		}
	}
	return &kept, len(kept.Manifests) == len(table.Manifests), nil
}

func (w *Writer) list(ctx context.Context, table *Table) error {
	var mu sync.Mutex
	work, ctx := parallel.New(ctx, parallelFiles)
	for _, path := range table.Paths() {
		directory := DirectoryOf(path)
		if w.listed[directory] {
			continue
		}
		w.listed[directory] = true
		work.Go(func() error {
			for info, err := range w.Storage.List(ctx, w.locate(directory)) {
				if err != nil {
					return err
				}
				mu.Lock()
				w.present[directory+"/"+info.Name] = true
				mu.Unlock()
			}
			return nil
		})
	}
	return work.Wait()
}

// DirectoryOf returns the directory of the export that wrote one of a table's Paths.
func DirectoryOf(path string) string {
	directory, _, _ := strings.Cut(path, "/")
	return directory
}
