package iceberg

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/hidden"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/storage/files"
)

// LoadHidden returns a table of a hidden branch.
func (s *Service) LoadHidden(ctx context.Context, caller catalog.Caller, at Target) (*Loaded, error) {
	branch, err := s.config.Hidden.Open(caller, at.Address)
	if err != nil {
		return nil, err
	}
	file, err := branch.Load(ctx, at.Name.Last())
	if err != nil {
		return nil, err
	}
	loaded := asStored(file)
	if !at.WantsCredentials || s.config.Vendor == nil {
		return loaded, nil
	}
	reach := files.Reach{Folders: loaded.Folders, ReadOnlyEndings: metadataEndings}
	reach.Write = hidden.IsWritable(file.Table)
	return s.vend(ctx, caller, reach, loaded)
}

// CommitHidden changes a table of a hidden branch.
func (s *Service) CommitHidden(ctx context.Context, caller catalog.Caller, change Change) (*Loaded, error) {
	branch, err := s.config.Hidden.Open(caller, change.Address)
	if err != nil {
		return nil, err
	}
	commit, err := metadata.ParseTableCommit(change.Requirements, change.Updates)
	if err != nil {
		return nil, err
	}
	file, err := branch.Commit(ctx, change.Name.Last(), commit)
	if err != nil {
		return nil, err
	}
	return asStored(file), nil
}

func asStored(file *metafile.File) *Loaded {
	return &Loaded{MetadataLocation: file.Location, Metadata: file.JSON, Folders: file.Folders()}
}
