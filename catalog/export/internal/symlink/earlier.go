package symlink

import (
	"context"
	"strings"
	"sync"

	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/files"
)

// Earlier knows which files of earlier exports are still there. One that a person or a lifecycle rule
// has removed must not be taken over: readers take a partition without a manifest for an empty one.
type Earlier struct {
	storage     *files.Store
	destination string

	mu      sync.Mutex
	listed  map[string]bool
	present map[string]bool
}

// NewEarlier lists nothing yet.
func NewEarlier(storage *files.Store, destination string) *Earlier {
	return &Earlier{storage: storage, destination: destination, listed: map[string]bool{}, present: map[string]bool{}}
}

// Intact returns a table without the manifests that have lost a file, and whether there were none such.
func (e *Earlier) Intact(ctx context.Context, table *Table) (intact *Table, whole bool, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.list(ctx, table); err != nil {
		return nil, false, err
	}
	kept := *table
	kept.Manifests = nil
	for _, manifest := range table.Manifests {
		isThere := true
		for path := range (&Table{Manifests: []Manifest{manifest}}).Paths() {
			isThere = isThere && e.present[path]
		}
		if isThere {
			kept.Manifests = append(kept.Manifests, manifest)
		}
	}
	return &kept, len(kept.Manifests) == len(table.Manifests), nil
}

func (e *Earlier) list(ctx context.Context, table *Table) error {
	var mu sync.Mutex
	work, ctx := parallel.New(ctx, parallelFiles)
	for path := range table.Paths() {
		directory := DirectoryOf(path)
		if e.listed[directory] {
			continue
		}
		e.listed[directory] = true
		work.Go(func() error {
			for info, err := range e.storage.List(ctx, e.destination+"/"+directory) {
				if err != nil {
					return err
				}
				mu.Lock()
				e.present[directory+"/"+info.Name] = true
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
