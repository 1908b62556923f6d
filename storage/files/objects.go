package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"
)

// A bucket is a bucket or container of one object store. Keys are raw. Each call is one try: the SDKs'
// own retries are off, so that every store gets the same deadline and the same limit on tries.
// What the store refuses is a *refusal.
type bucket interface {
	size(ctx context.Context, key string) (int64, error)
	// get returns length bytes from offset on, or the object if length is wholeObject. The size is
	// that of the body, or negative if it is unknown.
	get(ctx context.Context, key string, offset, length int64) (body io.ReadCloser, size int64, err error)
	// put returns fs.ErrExist if the key is taken.
	put(ctx context.Context, key string, data content) error
	// holds reports whether any key starts with prefix.
	holds(ctx context.Context, prefix string) (bool, error)
	stat(ctx context.Context, key string) (stored, error)
	// page lists keys that start with prefix. The first token is empty, and so is the one after the last page.
	page(ctx context.Context, prefix, token string) (page []stored, next string, err error)
	// copy copies that very version of source, in a bucket of the same service, to a key that is free.
	copy(ctx context.Context, from bucket, source stored, key string) (stored, error)
	remove(ctx context.Context, key string) error
}

const wholeObject = -1

// objectStores is the backend for everything but the local disk. An SDK is set up only when a root needs it.
type objectStores struct {
	timeout          time.Duration
	copyInPartsAbove int64
	roots            []objectRoot
	endpoints        Endpoints
}

type objectRoot struct {
	object
	bucket bucket
}

func (s *objectStores) addRoot(ctx context.Context, at address) error {
	root, err := parseObject(at)
	if err != nil {
		return err
	}
	if strings.Contains(root.key, "?") {
		return badLocation("it holds a ?, but a root takes no options or tokens: those come from environment variables")
	}
	var b bucket
	switch root.service {
	case amazonS3:
		b, err = openS3(ctx, root.name, s.copyInPartsAbove, &s.endpoints)
	case googleStorage:
		b, err = openGCS(ctx, root.name, &s.endpoints)
	case azureStorage:
		b, err = openAzure(root.bucketID, &s.endpoints)
	}
	if err != nil {
		return withoutSecrets(err)
	}
	s.roots = append(s.roots, objectRoot{root, b})
	return nil
}

// addWarehouse lists the root, which tries the endpoint, the credentials and the bucket and leaves nothing behind.
func (s *objectStores) addWarehouse(ctx context.Context, at address) error {
	if err := s.addRoot(ctx, at); err != nil {
		return err
	}
	root := s.roots[len(s.roots)-1]
	return s.retry(ctx, func(op *operation) error {
		_, err := root.bucket.holds(op, prefixOf(root.key))
		return err
	})
}

func (s *objectStores) locate(at address) (bucket, string, error) {
	target, err := parseObject(at)
	if err != nil {
		return nil, "", err
	}
	for _, root := range s.roots {
		if root.contains(target) {
			return root.bucket, target.key, nil
		}
	}
	return nil, "", ErrNotAllowed
}

func (s *objectStores) locateFile(at address) (bucket, string, error) {
	b, key, err := s.locate(at)
	if err != nil {
		return nil, "", err
	}
	for _, root := range s.roots {
		if key == "" || strings.HasSuffix(at.path, "/") || root.bucket == b && root.key == key {
			return nil, "", badLocation("it names a folder")
		}
	}
	return b, key, nil
}

func (s *objectStores) check(at address) error {
	_, _, err := s.locate(at)
	return err
}

func (s *objectStores) read(ctx context.Context, at address, limit int64) ([]byte, error) {
	b, key, err := s.locateFile(at)
	if err != nil {
		return nil, err
	}
	return retried(ctx, s, func(op *operation) ([]byte, error) {
		data, err := download(op, b, key, limit)
		return data, confirmMissing(op, b, key, err)
	})
}

func download(op *operation, b bucket, key string, limit int64) ([]byte, error) {
	body, size, err := b.get(op, key, 0, wholeObject)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	op.allowFor(size)
	return readAtMost(body, size, limit)
}

func (s *objectStores) open(ctx context.Context, at address) (File, error) {
	b, key, err := s.locateFile(at)
	if err != nil {
		return nil, err
	}
	size, err := retried(ctx, s, func(op *operation) (int64, error) {
		size, err := b.size(op, key)
		return size, confirmMissing(op, b, key, err)
	})
	if err != nil {
		return nil, err
	}
	fetch := fetcher(func(p []byte, offset int64) error {
		return s.retry(ctx, func(op *operation) error {
			op.allowFor(int64(len(p)))
			body, sent, err := b.get(op, key, offset, int64(len(p)))
			if err != nil {
				return confirmMissing(op, b, key, err)
			}
			defer body.Close()
			if sent >= 0 && sent != int64(len(p)) {
				return fmt.Errorf("the store sent %d bytes for a range of %d", sent, len(p))
			}
			_, err = io.ReadFull(body, p)
			return err
		})
	})
	return &objectFile{SectionReader: io.NewSectionReader(fetch, 0, size), name: path.Base(key)}, nil
}

func (s *objectStores) create(ctx context.Context, at address, data content) error {
	b, key, err := s.locateFile(at)
	if err != nil {
		return err
	}
	return s.retry(ctx, func(op *operation) error {
		op.allowFor(data.size)
		err := b.put(op, key, data)
		if !errors.Is(err, fs.ErrExist) || op.try == 1 {
			return err
		}
		// An earlier try may have landed, and only its reply was lost.
		stored, _, err := b.get(op, key, 0, wholeObject)
		if err != nil {
			return err
		}
		defer stored.Close()
		isOwn, err := data.equals(io.LimitReader(stored, data.size+1))
		if err == nil && !isOwn {
			return fs.ErrExist
		}
		return err
	})
}

func (s *objectStores) exists(ctx context.Context, at address) (bool, error) {
	b, key, err := s.locate(at)
	if err != nil {
		return false, err
	}
	return retried(ctx, s, func(op *operation) (bool, error) {
		if key != "" && !strings.HasSuffix(at.path, "/") {
			if _, err := b.size(op, key); !isNotFound(err) {
				return err == nil, err
			}
		}
		return b.holds(op, prefixOf(key))
	})
}

// confirmMissing turns a 404 into ErrNotFound once a listing works, because a missing bucket or a wrong
// endpoint answers 404 too.
func confirmMissing(ctx context.Context, b bucket, key string, err error) error {
	if !isNotFound(err) {
		return err
	}
	if _, err := b.holds(ctx, prefixOf(key)); err != nil {
		return err
	}
	return ErrNotFound
}
