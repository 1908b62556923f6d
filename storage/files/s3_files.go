package files

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"
)

// The first three are S3's own limits.
const (
	maxSingleCopy = 5 << 30
	minPartSize   = 5 << 20
	maxParts      = 10_000
	usualPartSize = 512 << 20
	partsAtOnce   = 4
)

func describeS3(key string, size *int64, etag *string, modified *time.Time) (stored, error) {
	found, err := describeObject(key, size, etag, modified)
	found.checksum = found.Version
	return found, err
}

func (b *s3Bucket) stat(ctx context.Context, key string) (stored, error) {
	reply, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: b.name, Key: &key})
	if err != nil {
		return stored{}, s3Error(err)
	}
	return describeS3(key, reply.ContentLength, reply.ETag, reply.LastModified)
}

func (b *s3Bucket) page(ctx context.Context, prefix, token string) (page []stored, next string, err error) {
	request := &s3.ListObjectsV2Input{Bucket: b.name, Prefix: &prefix, MaxKeys: new(int32(keysPerPage))}
	if token != "" {
		request.ContinuationToken = &token
	}
	reply, err := b.client.ListObjectsV2(ctx, request)
	if err != nil {
		return nil, "", s3Error(err)
	}
	// The SDK reads an empty reply as an empty listing.
	next = aws.ToString(reply.NextContinuationToken)
	if next == "" && (reply.IsTruncated == nil || *reply.IsTruncated) {
		return nil, "", errors.New("the store's listing neither ends nor says where it goes on")
	}
	page = make([]stored, len(reply.Contents))
	for i, o := range reply.Contents {
		page[i], err = describeS3(aws.ToString(o.Key), o.Size, o.ETag, o.LastModified)
		if err != nil {
			return nil, "", err
		}
	}
	return page, next, nil
}

func (b *s3Bucket) remove(ctx context.Context, key string) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: b.name, Key: &key})
	return s3Error(err)
}

// copySource escapes all but the slashes, since stores differ on whether a + is a space.
func (b *s3Bucket) copySource(key string) *string {
	return new(*b.name + "/" + strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(key)))
}

// unlessTaken sends a request on the condition that its key is free, or without if the store lacks that.
func (b *s3Bucket) unlessTaken(send func(ifNoneMatch *string) error) error {
	if !b.unconditionalCopies.Load() {
		if err := s3Error(send(new("*"))); statusOf(err) != http.StatusNotImplemented {
			return err
		}
		b.unconditionalCopies.Store(true)
	}
	return s3Error(send(nil))
}

func (b *s3Bucket) copy(ctx context.Context, from bucket, source stored, key string) (stored, error) {
	origin := from.(*s3Bucket)
	if source.Size > b.copyInPartsAbove {
		return b.copyInParts(ctx, origin, source, key)
	}
	var reply *s3.CopyObjectOutput
	err := b.unlessTaken(func(ifNoneMatch *string) (err error) {
		reply, err = b.client.CopyObject(ctx, &s3.CopyObjectInput{
			Bucket: b.name, Key: &key, IfNoneMatch: ifNoneMatch,
			CopySource: origin.copySource(source.Name), CopySourceIfMatch: new(source.etag()),
		})
		return err
	})
	if err != nil {
		return stored{}, err
	}
	if reply.CopyObjectResult == nil {
		return stored{}, errNoVersion
	}
	return describeS3(key, &source.Size, reply.CopyObjectResult.ETag, reply.CopyObjectResult.LastModified)
}

func (b *s3Bucket) copyInParts(ctx context.Context, origin *s3Bucket, source stored, key string) (stored, error) {
	// Unlike a single copy, this one carries no metadata over by itself. Encrypting clients keep keys there.
	head, err := origin.client.HeadObject(ctx,
		&s3.HeadObjectInput{Bucket: origin.name, Key: &source.Name, IfMatch: new(source.etag())})
	if err != nil {
		return stored{}, s3Error(err)
	}
	upload, err := b.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
		Bucket: b.name, Key: &key, Metadata: head.Metadata, ContentType: head.ContentType,
		ContentEncoding: head.ContentEncoding,
	})
	if err != nil {
		return stored{}, s3Error(err)
	}
	parts, err := b.copyParts(ctx, source, s3.UploadPartCopyInput{
		Bucket: b.name, Key: &key, UploadId: upload.UploadId,
		CopySource: origin.copySource(source.Name), CopySourceIfMatch: new(source.etag()),
	})
	var reply *s3.CompleteMultipartUploadOutput
	if err == nil {
		err = b.unlessTaken(func(ifNoneMatch *string) (err error) {
			reply, err = b.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
				Bucket: b.name, Key: &key, UploadId: upload.UploadId, IfNoneMatch: ifNoneMatch,
				MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
			})
			return err
		})
	}
	if err != nil {
		ctx, cancel := afterwards(ctx)
		defer cancel()
		// If this fails too, the parts take up space but are no file.
		_, _ = b.client.AbortMultipartUpload(ctx,
			&s3.AbortMultipartUploadInput{Bucket: b.name, Key: &key, UploadId: upload.UploadId})
		return stored{}, err
	}
	made, err := b.stat(ctx, key) // for the time, which the reply lacks
	if err != nil {
		return stored{}, err
	}
	return describeS3(key, &source.Size, reply.ETag, &made.Modified)
}

func (b *s3Bucket) copyParts(
	ctx context.Context, source stored, template s3.UploadPartCopyInput,
) ([]types.CompletedPart, error) {
	partSize := max(min(b.copyInPartsAbove, usualPartSize), minPartSize, source.Size/maxParts+1)
	parts := make([]types.CompletedPart, (source.Size+partSize-1)/partSize)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(partsAtOnce)
	for i := range parts {
		group.Go(func() error {
			request, start := template, int64(i)*partSize
			request.PartNumber = new(int32(i + 1))
			request.CopySourceRange = new(fmt.Sprintf("bytes=%d-%d", start, min(start+partSize, source.Size)-1))
			reply, err := b.client.UploadPartCopy(ctx, &request)
			if err != nil {
				return s3Error(err)
			}
			if reply.CopyPartResult == nil {
				return errNoVersion
			}
			parts[i] = types.CompletedPart{PartNumber: request.PartNumber, ETag: reply.CopyPartResult.ETag}
			return nil
		})
	}
	return parts, group.Wait()
}
