package files

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// legacyMarker ends the key by which EMR and Hadoop's s3n mark a folder.
	legacyMarker = "_$folder$"
	keysPerPage  = 1000
)

// stored is an object as its store describes it. The Name of its Info is the whole key.
type stored struct {
	Info
	// checksum is equal for two objects only if their content is. It may be empty.
	checksum string
	// directory is for Azure's marker, which has the folder's own name.
	directory bool
	// unfinished is for what Azure shows of a copy that is under way or has failed.
	unfinished bool
}

// marks returns the folder that the object stands for, if it is a marker.
func (o stored) marks() (folder string, ok bool) {
	folder, ok = strings.CutSuffix(o.Name, "/")
	if !ok {
		folder, ok = strings.CutSuffix(o.Name, legacyMarker)
	}
	return folder, ok || o.directory
}

func (o stored) named(name string) Info {
	o.Name = name
	return o.Info
}

// A directoryKeeper is a bucket that marks folders in its own way, and not by a key that ends in a slash.
type directoryKeeper interface {
	makeDirectory(ctx context.Context, key string) error
	removeDirectory(ctx context.Context, marker stored) error
}

func prefixOf(key string) string {
	if key == "" {
		return ""
	}
	return key + "/"
}

// walk gives each page its own deadline, so a long listing or a slow reader is no failure.
func (s *objectStores) walk(ctx context.Context, b bucket, key string, visit func(stored) error) error {
	for token := ""; ; {
		var page []stored
		var next string
		err := s.retry(ctx, func(op *operation) (err error) {
			page, next, err = b.page(op, prefixOf(key), token)
			return err
		})
		if err != nil {
			return err
		}
		for _, found := range page {
			if err := visit(found); err != nil {
				return err
			}
		}
		token = next
		if token == "" {
			return nil
		}
	}
}

func (s *objectStores) list(ctx context.Context, at address, visit func(Info) error) error {
	b, key, err := s.locate(at)
	if err != nil {
		return err
	}
	return s.walk(ctx, b, key, func(found stored) error {
		if _, marker := found.marks(); marker || found.unfinished {
			return nil
		}
		name := strings.TrimPrefix(found.Name, prefixOf(key))
		if _, err := parseObject(address{at.scheme, at.authority, "/" + found.Name}); err != nil {
			return &fs.PathError{Op: "found", Path: strconv.Quote(name), Err: err}
		}
		return visit(found.named(name))
	})
}

func (s *objectStores) stat(ctx context.Context, at address) (Info, error) {
	b, key, err := s.locateData(at)
	if err != nil {
		return Info{}, err
	}
	found, err := retried(ctx, s, func(op *operation) (stored, error) { return statFile(op, b, key) })
	if err != nil {
		return Info{}, err
	}
	return found.named(path.Base(key)), nil
}

// locateData is locateFile for files that List could yield.
func (s *objectStores) locateData(at address) (bucket, string, error) {
	b, key, err := s.locateFile(at)
	if err == nil && strings.HasSuffix(key, legacyMarker) {
		err = badLocation("it names a folder's marker")
	}
	return b, key, err
}

func statFile(ctx context.Context, b bucket, key string) (stored, error) {
	found, err := b.stat(ctx, key)
	switch {
	case err != nil:
		return stored{}, confirmMissing(ctx, b, key, err)
	case found.directory:
		return stored{}, badLocation("it names a folder")
	case found.unfinished:
		return stored{}, ErrNotFound
	}
	return found, nil
}

func (s *objectStores) remove(ctx context.Context, at address) error {
	b, key, err := s.locateData(at)
	if err != nil {
		return err
	}
	return s.retry(ctx, func(op *operation) error {
		return unlessNotFound(confirmMissing(op, b, key, b.remove(op, key)))
	})
}

func (s *objectStores) makeFolder(ctx context.Context, at address) error {
	b, key, err := s.locate(at)
	if err != nil || key == "" {
		return err
	}
	return s.retry(ctx, func(op *operation) error {
		if keeper, ok := b.(directoryKeeper); ok {
			return keeper.makeDirectory(op, key)
		}
		if err := b.put(op, key+"/", noContent); !errors.Is(err, fs.ErrExist) {
			return err
		}
		return nil
	})
}

var errNoVersion = errors.New("the store did not state the file's size and version")

// describeObject spells an object alike whichever reply told of it: listings have finer times than
// headers, and on Azure no quotes around an ETag.
func describeObject(key string, size *int64, etag *string, modified *time.Time) (stored, error) {
	if size == nil || etag == nil || *etag == "" {
		return stored{}, errNoVersion
	}
	found := stored{Info: Info{Name: key, Size: *size, Version: strings.Trim(*etag, `"`)}}
	if modified != nil {
		found.Modified = modified.UTC().Truncate(time.Second)
	}
	return found, nil
}

func (o stored) etag() string { return `"` + o.Version + `"` }

func (s *objectStores) removeEmptyFolders(ctx context.Context, at address) error {
	b, key, err := s.locate(at)
	if err != nil {
		return err
	}
	top, _ := parseObject(at) // locate has checked it
	kept := map[string]bool{}
	for _, root := range s.roots {
		if root.bucketID == top.bucketID {
			keep(kept, root.key)
		}
	}
	var markers []stored
	note := func(found stored) error {
		// What has content is someone's data, whatever its name.
		if _, marker := found.marks(); marker && found.Size == 0 {
			markers = append(markers, found)
		} else {
			keep(kept, parentKey(found.Name))
		}
		return nil
	}
	if err := s.walk(ctx, b, key, note); err != nil {
		return err
	}
	if !kept[key] {
		if err := s.markersBeside(ctx, b, key, note); err != nil {
			return err
		}
	}
	// Inner ones first, as a hierarchical namespace demands.
	slices.SortFunc(markers, func(a, b stored) int { return strings.Compare(b.Name, a.Name) })
	for _, marker := range markers {
		if folder, _ := marker.marks(); !kept[folder] {
			if err := s.retry(ctx, func(op *operation) error { return removeMarker(op, b, marker) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// markersBeside visits the keys that may mark a folder and that a listing of it leaves out.
func (s *objectStores) markersBeside(ctx context.Context, b bucket, key string, visit func(stored) error) error {
	if _, ok := b.(directoryKeeper); !ok {
		key += legacyMarker
	}
	if len(key) > maxKeyLength {
		return nil
	}
	return s.retry(ctx, func(op *operation) error {
		found, err := b.stat(op, key)
		if err != nil {
			return unlessAbsent(err)
		}
		return visit(found)
	})
}

func removeMarker(ctx context.Context, b bucket, marker stored) error {
	if keeper, ok := b.(directoryKeeper); ok && marker.directory {
		return unlessAbsent(keeper.removeDirectory(ctx, marker))
	}
	return unlessAbsent(b.remove(ctx, marker.Name))
}

// keep adds a folder to kept, and all folders above it.
func keep(kept map[string]bool, folder string) {
	for ; !kept[folder]; folder = parentKey(folder) {
		kept[folder] = true
	}
}

func parentKey(key string) string { return key[:max(strings.LastIndexByte(key, '/'), 0)] }

func (s *objectStores) hasMarker(ctx context.Context, at address) (bool, error) {
	b, key, err := s.locate(at)
	if err != nil || key == "" {
		return err == nil, err
	}
	if _, marksByName := b.(directoryKeeper); !marksByName {
		key = prefixOf(key)
	}
	return retried(ctx, s, func(op *operation) (bool, error) {
		_, err := b.stat(op, key)
		return err == nil, unlessAbsent(err)
	})
}
