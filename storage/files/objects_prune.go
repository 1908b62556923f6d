package files

import (
	"context"
	"slices"
	"strings"
)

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
