package files

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strconv"
	"strings"

	"cloud.google.com/go/storage"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"
)

type gcsBucket struct{ handle *storage.BucketHandle }

func openGCS(ctx context.Context, name string, endpoints *Endpoints) (_ bucket, err error) {
	const emulator = "STORAGE_EMULATOR_HOST" // the SDK reads it too
	if host := os.Getenv(emulator); host != "" {
		if !strings.Contains(host, "://") {
			host = "http://" + host
		}
		endpoints.GCSURL, _, err = parseEndpoint(emulator, host)
		if err != nil {
			return nil, err
		}
	}
	// The client keeps the context, to renew its token.
	client, err := storage.NewClient(context.WithoutCancel(ctx), storage.WithJSONReads())
	if err != nil {
		return nil, fmt.Errorf("no Google credentials; set GOOGLE_APPLICATION_CREDENTIALS: %w", err)
	}
	client.SetRetry(storage.WithPolicy(storage.RetryNever))
	return &gcsBucket{client.Bucket(name)}, nil
}

func (b *gcsBucket) size(ctx context.Context, key string) (int64, error) {
	attributes, err := b.handle.Object(key).Attrs(ctx)
	if err != nil {
		return 0, gcsError(err)
	}
	return attributes.Size, nil
}

func (b *gcsBucket) get(ctx context.Context, key string, offset, length int64) (io.ReadCloser, int64, error) {
	reader, err := b.handle.Object(key).NewRangeReader(ctx, offset, length)
	if err != nil {
		return nil, 0, gcsError(err)
	}
	if length != wholeObject && reader.Attrs.Decompressed {
		return nil, 0, errors.Join(errors.New("the object has Content-Encoding: gzip, so the store ignores ranges"),
			reader.Close())
	}
	return reader, reader.Remain(), nil
}

func (b *gcsBucket) put(ctx context.Context, key string, data content) error {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	if err := data.copyTo(sum); err != nil {
		return err
	}
	writer := b.handle.Object(key).If(storage.Conditions{DoesNotExist: true}).NewWriter(ctx)
	writer.ChunkSize = 0 // one request, and no buffer of 16 MiB
	writer.CRC32C, writer.SendCRC32C = sum.Sum32(), true
	_ = data.copyTo(writer) // Close returns the same error, or that the checksum differs
	err := gcsError(writer.Close())
	if statusOf(err) == http.StatusPreconditionFailed {
		return fs.ErrExist
	}
	return err
}

func (b *gcsBucket) holds(ctx context.Context, prefix string) (bool, error) {
	objects := b.handle.Objects(ctx, &storage.Query{Prefix: prefix})
	objects.PageInfo().MaxSize = 1
	_, err := objects.Next()
	if errors.Is(err, iterator.Done) {
		return false, nil
	}
	return err == nil, gcsError(err)
}

func gcsError(err error) error {
	reply, replied := errors.AsType[*googleapi.Error](err)
	switch {
	case errors.Is(err, storage.ErrBucketNotExist):
		return &refusal{http.StatusNotFound, "the bucket does not exist"}
	case replied:
		return &refusal{reply.Code, reply.Message}
	case errors.Is(err, storage.ErrObjectNotExist):
		return &refusal{status: http.StatusNotFound}
	}
	return err
}

func describeGCS(attributes *storage.ObjectAttrs) (stored, error) {
	if attributes == nil || attributes.Generation == 0 {
		return stored{}, errNoVersion
	}
	// Updated also moves when only the metadata changes.
	found, err := describeObject(attributes.Name, &attributes.Size,
		new(strconv.FormatInt(attributes.Generation, 10)), &attributes.Created)
	if attributes.CRC32C != 0 || len(attributes.MD5) > 0 {
		found.checksum = fmt.Sprintf("%x-%x", attributes.CRC32C, attributes.MD5)
	}
	return found, err
}

func (b *gcsBucket) stat(ctx context.Context, key string) (stored, error) {
	attributes, err := b.handle.Object(key).Attrs(ctx)
	if err != nil {
		return stored{}, gcsError(err)
	}
	return describeGCS(attributes)
}

func (b *gcsBucket) page(ctx context.Context, prefix, token string) (page []stored, next string, err error) {
	var objects []*storage.ObjectAttrs
	query := &storage.Query{Prefix: prefix, Projection: storage.ProjectionNoACL}
	next, err = iterator.NewPager(b.handle.Objects(ctx, query), keysPerPage, token).NextPage(&objects)
	if err != nil {
		return nil, "", gcsError(err)
	}
	page = make([]stored, len(objects))
	for i, attributes := range objects {
		page[i], err = describeGCS(attributes)
		if err != nil {
			return nil, "", err
		}
	}
	return page, next, nil
}

func (b *gcsBucket) remove(ctx context.Context, key string) error {
	return gcsError(b.handle.Object(key).Delete(ctx))
}

func (b *gcsBucket) copy(ctx context.Context, from bucket, source stored, key string) (stored, error) {
	generation, err := strconv.ParseInt(source.Version, 10, 64)
	if err != nil {
		return stored{}, err
	}
	origin := from.(*gcsBucket).handle.Object(source.Name).Generation(generation)
	attributes, err := b.handle.Object(key).If(storage.Conditions{DoesNotExist: true}).CopierFrom(origin).Run(ctx)
	if err != nil {
		return stored{}, gcsError(err)
	}
	return describeGCS(attributes)
}
