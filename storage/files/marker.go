package files

import "context"

// HasFolder reports whether a folder exists in its own right, and so would outlast its files. In an object
// store that takes the marker which MakeFolder writes.
func (s *Store) HasFolder(ctx context.Context, folder string) (bool, error) {
	if IsLocal(folder) {
		return s.Exists(ctx, folder)
	}
	_, at, err := s.route(ctx, folder)
	if err != nil {
		return false, describe("look for", folder, err)
	}
	found, err := s.objects.hasMarker(ctx, at)
	return found, describe("look for", folder, err)
}

func (s *objectStores) hasMarker(ctx context.Context, at address) (found bool, err error) {
	b, key, err := s.locate(at)
	if err != nil || key == "" {
		return err == nil, err
	}
	if _, marksByName := b.(directoryKeeper); !marksByName {
		key = prefixOf(key)
	}
	err = s.retry(ctx, func(op *operation) error {
		_, err := b.stat(op, key)
		found = err == nil
		if isNotFound(err) {
			return nil
		}
		return err
	})
	return found, err
}
