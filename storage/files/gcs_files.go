package files

import (
	"context"
	"fmt"
	"strconv"

	"cloud.google.com/go/storage"
	"google.golang.org/api/iterator"
)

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
