package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/storage/files"
)

// StageTable returns the metadata that Create would store, and stores nothing. The client goes
// on to create the table with a commit.
func (s *Service) StageTable(
	ctx context.Context, caller catalog.Caller, at Target, request json.RawMessage,
) (*Loaded, error) {
	var file *metafile.File
	stage := func(ctx context.Context, w *catalog.Writer) (err error) {
		file, err = s.firstFile(ctx, w, catalog.Table, at.Name, request)
		return err
	}
	_, err := s.config.Catalog.Write(ctx, caller, at.Revision, stage)
	if err == nil {
		err = s.noteFolder(ctx, at.Name, file, true)
	}
	// DuckDB writes its manifests without making their folder.
	if err == nil && files.IsLocal(file.Location) {
		err = s.config.Files.MakeFolder(ctx, file.Folder())
	}
	if err != nil {
		return nil, err
	}
	staged := &Loaded{Metadata: withWritePaths(file.Table, emptyFolder).Marshal(), Folders: file.Folders()}
	return s.WithCredentials(ctx, caller, at, staged)
}

// firstFile returns the metadata of a new table or view, which it does not write.
func (s *Service) firstFile(
	ctx context.Context, w *catalog.Writer, kind catalog.Kind, name catalog.Name, body json.RawMessage,
) (*metafile.File, error) {
	build := s.newTable
	if kind == catalog.View {
		build = s.newView
	}
	file, err := build(ctx, w, name, body)
	if err != nil {
		return nil, err
	}
	return file, s.checkLocations(ctx, w, name, &metafile.File{}, file)
}

func (s *Service) newTable(
	ctx context.Context, w *catalog.Writer, name catalog.Name, body []byte,
) (*metafile.File, error) {
	var request metadata.NewTableRequest
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, catalog.Invalidf("invalid request: %w", err)
	}
	dropCopiedLocations(&request)
	table, err := s.newMetadata(ctx, w, name, request)
	if err != nil {
		return nil, err
	}
	return s.metadata.NextTable(table, "")
}

// newMetadata returns that of a new table. It stores nothing.
func (s *Service) newMetadata(
	ctx context.Context, w *catalog.Writer, name catalog.Name, request metadata.NewTableRequest,
) (table *metadata.Table, err error) {
	request.Location, err = s.locate(ctx, w, catalog.Table, name, request.Location)
	if err != nil {
		return nil, err
	}
	table, err = metadata.NewTable(request, time.Now())
	return forStorage(table), err
}

// Create creates a table or view from a REST request. Each attempt has a folder of its own.
func (s *Service) Create(
	ctx context.Context, caller catalog.Caller, at Target, request json.RawMessage,
) (*Loaded, error) {
	var attempts []*metafile.File
	loaded, err := s.write(ctx, caller, at, func(ctx context.Context, w *catalog.Writer) (*metafile.File, error) {
		file, err := s.firstFile(ctx, w, at.Kind, at.Name, request)
		if err == nil {
			err = add(ctx, w, at.Name, file, false)
		}
		if err == nil {
			err = s.noteFolder(ctx, at.Name, file, false)
		}
		if err != nil {
			return nil, err
		}
		w.Describe(fmt.Sprintf("Create %s %s", at.Kind, at.Name), nil)
		attempts = append(attempts, file)
		return file, s.metadata.Write(ctx, file)
	})
	for _, file := range attempts {
		if loaded == nil || file.Location != loaded.MetadataLocation {
			_ = s.noteFolder(ctx, at.Name, file, true) // else one small file stays
		}
	}
	return loaded, err
}

// Register adds a table or view whose metadata file exists already. With overwrite, it takes the
// place of one that has the name. Tarn does not own its files.
func (s *Service) Register(
	ctx context.Context, caller catalog.Caller, at Target, location string, overwrite bool,
) (*Loaded, error) {
	return s.write(ctx, caller, at, func(ctx context.Context, w *catalog.Writer) (*metafile.File, error) {
		if err := w.Caller.RequireAdmin("register files, which could be another table's"); err != nil {
			return nil, err
		}
		existing, err := w.Find(ctx, at.Name)
		if err != nil {
			return nil, err
		}
		if !overwrite || !metafile.IsIceberg(existing, at.Kind) {
			if _, err := w.Vacancy(ctx, at.Kind, at.Name); err != nil {
				return nil, err
			}
		}
		file, err := s.readExisting(ctx, at.Kind, location)
		if err != nil {
			return nil, err
		}
		w.Describe(fmt.Sprintf("Register %s %s", at.Kind, at.Name), nil)
		return file, s.adopt(ctx, w, at.Name, file, existing)
	})
}

// readExisting reads the metadata file of a table or view that is being registered or imported.
func (s *Service) readExisting(ctx context.Context, kind catalog.Kind, location string) (*metafile.File, error) {
	file, err := s.readForeign(ctx, kind, location)
	if err == nil {
		err = s.checkNoWorkingDirectory(ctx, &metafile.File{}, file)
	}
	if err != nil {
		return file, err
	}
	return file, s.retireWriteFolders(ctx, file)
}

// readForeign reads a metadata file that someone else wrote, and checks that Tarn can commit to it.
func (s *Service) readForeign(ctx context.Context, kind catalog.Kind, location string) (*metafile.File, error) {
	file, err := s.metadata.Read(ctx, location, kind == catalog.View)
	if catalog.KindOf(err) == catalog.NoSuchFile {
		return nil, catalog.Invalidf("cannot read the metadata file: %w", err)
	}
	if err != nil {
		return nil, err
	}
	if original := originalOf(file); original != "" {
		return s.readForeign(ctx, kind, original)
	}
	if file.View != nil {
		if err := checkNoRevisions(file.View); err != nil {
			return nil, err
		}
	}
	return file, s.metadata.CheckFolders(file)
}

// adopt points a name at a foreign file, in place of the existing entry if there is one.
func (s *Service) adopt(
	ctx context.Context, w *catalog.Writer, name catalog.Name, file *metafile.File, existing *catalog.Entry,
) error {
	if existing != nil && catalog.SharedID(existing.ID) == newEntry(name, file, true).ID {
		// A copy of a table in another place has its UUID too.
		current, err := s.metadata.Of(ctx, existing)
		if err != nil && !catalog.KindOf(err).IsRefusal() && !errors.Is(err, metadata.ErrInvalid) {
			return err
		}
		if err != nil || current.Folders()[0] != file.Folders()[0] {
			existing.IsForeign = true
		}
		existing.MetadataLocation = file.Location
		if err := w.ReuseForeignFiles(ctx, existing); err != nil {
			return err
		}
		return w.Put(ctx, *existing)
	}
	if existing != nil {
		if err := w.Remove(ctx, existing); err != nil {
			return err
		}
	}
	return add(ctx, w, name, file, true)
}

// Unregister removes a table so that another catalog can take it over, and returns its last metadata.
func (s *Service) Unregister(ctx context.Context, caller catalog.Caller, at catalog.Address) (*Loaded, error) {
	const kind = catalog.Table
	target := Target{Address: at, Kind: kind}
	return s.write(ctx, caller, target, func(ctx context.Context, w *catalog.Writer) (*metafile.File, error) {
		entry, file, err := s.getFile(ctx, w, kind, at.Name)
		if err != nil {
			return nil, err
		}
		w.Describe(fmt.Sprintf("Unregister table %s", entry.Name), map[string]string{format.UnregisterMeta: entry.ID})
		return file, w.Remove(ctx, entry)
	})
}
