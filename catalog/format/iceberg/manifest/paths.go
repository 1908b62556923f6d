package manifest

import (
	"context"
	"errors"

	"github.com/tarn-catalog/tarn/storage/files"
)

// ReadList reads a manifest list, and keeps nothing.
func ReadList(ctx context.Context, storage *files.Store, location string) (List, error) {
	return NewWorkspace(storage).readList(ctx, location)
}

// EachPath calls visit with the path of each live file of a manifest, and keeps nothing.
func EachPath(ctx context.Context, storage *files.Store, m *Manifest, visit func(path string)) error {
	return NewWorkspace(storage).open(ctx, m.Path, only("file_path"), func(in source) error {
		var count int32
		err := in.each(func(_ int, raw, file record) error {
			path, _ := file["file_path"].(string)
			if path == "" {
				return errors.New("an entry has no path")
			}
			if Status(integer(raw["status"], 0)) != Deleted {
				count++
				visit(path)
			}
			return nil
		})
		if err == nil && m.AddedFiles >= 0 && m.ExistingFiles >= 0 && count < m.AddedFiles+m.ExistingFiles {
			return errors.New("it has fewer live files than its manifest list says")
		}
		return err
	})
}
