package iceberg

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
)

// LoadOptions narrow what Load returns.
type LoadOptions struct {
	// ReferencedSnapshotsOnly leaves out the snapshots that no table-level branch or tag names.
	ReferencedSnapshotsOnly bool
	// Namespace is a view's namespace as the client spelled it, with a revision. See throughNamespace.
	Namespace catalog.Name
}

// Load returns a table or view. One in a missing namespace is itself missing: Spark looks for a
// metadata table only after that error.
func (s *Service) Load(ctx context.Context, caller catalog.Caller, at Target, options LoadOptions) (*Loaded, error) {
	reader, err := s.config.Catalog.Read(ctx, caller, at.Revision)
	if err != nil {
		return nil, err
	}
	entry, file, err := s.getFile(ctx, reader, at.Kind, at.Name)
	if errors.Is(err, catalog.ErrErased) { // engines hide the message of a table that is not found
		return nil, catalog.Invalidf("%w", err)
	}
	if err != nil {
		return nil, err
	}
	if file.View != nil && options.Namespace != nil {
		file = throughNamespace(file, entry.Name.Parent(), options.Namespace)
	}
	if file.Table != nil {
		file = s.yieldAfterMerge(ctx, format.Version{Reader: reader, Entry: entry}, file)
	}
	loaded, err := s.serve(ctx, file, options)
	if err != nil {
		return nil, err
	}
	return s.WithCredentials(ctx, caller, at, loaded)
}

func (s *Service) getFile(
	ctx context.Context, in getter, kind catalog.Kind, name catalog.Name,
) (entry *catalog.Entry, file *metafile.File, err error) {
	entry, err = in.Get(ctx, kind, name)
	if err == nil {
		file, err = s.metadata.Of(ctx, entry)
	}
	return entry, file, err
}

// serve returns a file as REST clients get it.
func (s *Service) serve(ctx context.Context, file *metafile.File, options LoadOptions) (*Loaded, error) {
	loaded := &Loaded{MetadataLocation: file.Location, Metadata: file.JSON}
	isStandInUsed := false
	if table := file.Table; table != nil {
		loaded.Folders = file.Folders()
		used, err := s.standIns.readSince(ctx, s.config.DB, time.Now().Add(-usedMaxAge))
		if err != nil {
			return nil, err
		}
		isStandInUsed = used.locations[strings.TrimRight(loaded.Folders[0], "/")]
		if options.ReferencedSnapshotsOnly {
			table = table.WithReferencedSnapshotsOnly()
		}
		switch {
		case isStandInUsed:
			loaded.Metadata = withWritePaths(table, writeFolders+"/"+newWriteFolder()).Marshal()
		case table != file.Table:
			loaded.Metadata = withWritePaths(table, emptyFolder).Marshal()
		default:
			loaded.Metadata = file.Served(func() []byte { return withWritePaths(table, emptyFolder).Marshal() })
		}
	}
	text := append(make([]byte, 0, 256), file.Location...)
	text = strconv.AppendBool(text, isStandInUsed)
	text = strconv.AppendBool(text, options.ReferencedSnapshotsOnly)
	loaded.Fingerprint = format.Digest(append(text, options.Namespace.String()...))
	return loaded, nil
}

// written is the result of a request that stores a table or view. Receipts keep its JSON.
type written struct {
	Location string `json:"location"`
	// file is nil when the result comes from a receipt.
	file *metafile.File
}

// write runs a request that stores one table or view, and serves the result.
func (s *Service) write(
	ctx context.Context, caller catalog.Caller, at Target,
	fn func(context.Context, *catalog.Writer) (*metafile.File, error),
) (loaded *Loaded, err error) {
	store := func(ctx context.Context, w *catalog.Writer) (written, error) {
		file, err := fn(ctx, w)
		if err != nil {
			return written{}, err
		}
		return written{Location: file.Location, file: file}, nil
	}
	release, err := s.lock(ctx, at.Address)
	if err != nil {
		return nil, err
	}
	result, err := func() (written, error) {
		defer release()
		return catalog.WriteOnce(ctx, caller, s.config.Catalog, at.Revision, store)
	}()
	if err != nil {
		return nil, err
	}
	if result.file == nil {
		result.file, err = s.metadata.Load(ctx, result.Location, at.Kind == catalog.View)
	}
	if err == nil {
		loaded, err = s.serve(ctx, result.file, LoadOptions{})
	}
	if err != nil { // never a refusal, since a client takes one as leave to delete its files
		return nil, catalog.Errorf(catalog.Unavailable, "the change was made, but its result cannot be read: %w", err)
	}
	return s.WithCredentials(ctx, caller, at, loaded)
}
