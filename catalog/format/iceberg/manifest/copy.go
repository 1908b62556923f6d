package manifest

import (
	"context"
	"errors"
	"io/fs"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
)

// CopySnapshot returns a snapshot of the same data files that shares no manifest or list with the original.
// copyOf says where each copy belongs. Those that are there already are not written again.
func (w *Workspace) CopySnapshot(
	ctx context.Context, snapshot *metadata.Snapshot, formatVersion int, copyOf func(location string) string,
) (*metadata.Snapshot, error) {
	list, err := w.List(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	copies := make(List, len(list))
	group, inner := parallel.New(ctx, parallelFiles)
	for i, m := range list {
		copies[i] = new(*m)
		copies[i].Path = copyOf(m.Path)
		group.Go(func() error {
			return w.writeIfMissing(inner, copies[i].Path, func() ([]byte, error) { return w.read(inner, m.Path) })
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	copied := *snapshot
	copied.Manifests = nil
	if snapshot.ManifestList == "" {
		for _, m := range copies {
			copied.Manifests = append(copied.Manifests, m.Path)
		}
		return &copied, nil
	}
	copied.ManifestList = copyOf(snapshot.ManifestList)
	encode := func() ([]byte, error) { return encodeList(copies, formatVersion, snapshot) }
	return &copied, w.writeIfMissing(ctx, copied.ManifestList, encode)
}

func (w *Workspace) writeIfMissing(ctx context.Context, location string, content func() ([]byte, error)) error {
	isPresent, err := w.storage.Exists(ctx, location)
	if isPresent || err != nil {
		return err
	}
	data, err := content()
	if err != nil {
		return err
	}
	if err := w.storage.WriteAtomically(ctx, location, data); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
