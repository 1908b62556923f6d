package files

import (
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"golang.org/x/sync/errgroup"
)

const (
	// compatibleRegion is what S3-compatible stores expect unless they are told otherwise.
	compatibleRegion = "us-east-1"
	idleConnections  = 64
)

// The first three are S3's own limits.
const (
	maxSingleCopy = 5 << 30
	minPartSize   = 5 << 20
	maxParts      = 10_000
	usualPartSize = 512 << 20
	partsAtOnce   = 4
)

type s3Bucket struct {
	client *s3.Client
	name   *string
	// unconditional is set once the store has said that it lacks conditional writes.
	unconditional atomic.Bool
	// unconditionalCopies is the same for copies, which stores came to later.
	unconditionalCopies atomic.Bool
	copyInPartsAbove    int64
}

func openS3(ctx context.Context, name string, copyInPartsAbove int64, endpoints *Endpoints) (bucket, error) {
	transport := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConnsPerHost = idleConnections
	})
	settings, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(transport), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fmt.Errorf("reading the AWS settings: %w", err)
	}
	client := s3.NewFromConfig(settings, func(o *s3.Options) {
		if o.BaseEndpoint != nil {
			endpoints.S3URL, _, err = parseEndpoint("AWS_ENDPOINT_URL_S3 or AWS_ENDPOINT_URL", *o.BaseEndpoint)
			o.BaseEndpoint, o.UsePathStyle, o.Region = new(endpoints.S3URL), true, cmp.Or(o.Region, compatibleRegion)
		}
		endpoints.S3Region = o.Region
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		// Many compatible stores reject the SDK's newer checksums. Content-MD5, which put sends, is far older.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
	if endpoints.S3Region == "" {
		return nil, errors.New("set AWS_REGION to the bucket's region, or AWS_ENDPOINT_URL for an S3-compatible store")
	}
	return &s3Bucket{client: client, name: &name, copyInPartsAbove: copyInPartsAbove}, err
}

func (b *s3Bucket) size(ctx context.Context, key string) (int64, error) {
	reply, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: b.name, Key: &key})
	if err != nil {
		return 0, s3Error(err)
	}
	if reply.ContentLength == nil {
		return 0, errNoVersion
	}
	return *reply.ContentLength, nil
}

func (b *s3Bucket) get(ctx context.Context, key string, offset, length int64) (io.ReadCloser, int64, error) {
	request := &s3.GetObjectInput{Bucket: b.name, Key: &key}
	if length != wholeObject {
		request.Range = new(fmt.Sprintf("bytes=%d-%d", offset, offset+length-1))
	}
	reply, err := b.client.GetObject(ctx, request)
	if err != nil {
		return nil, 0, s3Error(err)
	}
	return reply.Body, *cmp.Or(reply.ContentLength, new(int64(-1))), nil
}

func (b *s3Bucket) put(ctx context.Context, key string, data content) error {
	sum, err := data.sum(md5.New())
	if err != nil {
		return err
	}
	send := func(ifNoneMatch *string) error {
		_, err := b.client.PutObject(ctx, &s3.PutObjectInput{
			Bucket: b.name, Key: &key, Body: data.open(), IfNoneMatch: ifNoneMatch,
			ContentMD5: new(base64.StdEncoding.EncodeToString(sum)),
		})
		return s3Error(err)
	}
	if !b.unconditional.Load() {
		err := send(new("*"))
		switch statusOf(err) {
		case http.StatusPreconditionFailed:
			return fs.ErrExist
		case http.StatusNotImplemented:
			b.unconditional.Store(true)
		default:
			return err
		}
	}
	if _, err := b.size(ctx, key); !isNotFound(err) {
		return cmp.Or(err, fs.ErrExist)
	}
	return send(nil)
}

func (b *s3Bucket) holds(ctx context.Context, prefix string) (bool, error) {
	reply, err := b.client.ListObjectsV2(ctx,
		&s3.ListObjectsV2Input{Bucket: b.name, Prefix: &prefix, MaxKeys: new(int32(1))})
	if err != nil {
		return false, s3Error(err)
	}
	return len(reply.Contents) > 0 || aws.ToBool(reply.IsTruncated), nil
}

func s3Error(err error) error {
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		return errors.New("the AWS profile's credential_process failed") // its error can quote the keys
	}
	operation, ok := errors.AsType[*smithy.OperationError](err)
	if !ok {
		return err
	}
	// A reply from a service that hands out credentials says nothing about the object.
	if _, nested := errors.AsType[*smithy.OperationError](operation.Err); nested {
		return fmt.Errorf("no AWS credentials: %w", operation.Err)
	}
	reply, replied := errors.AsType[*awshttp.ResponseError](err)
	cause, explained := errors.AsType[smithy.APIError](err)
	if !replied || !explained {
		return operation.Err
	}
	reason := cause.ErrorCode() + ": " + cause.ErrorMessage()
	if region := reply.Response.Header.Get("X-Amz-Bucket-Region"); region != "" &&
		reply.HTTPStatusCode() == http.StatusMovedPermanently {
		reason = "the bucket is in " + region + ": set AWS_REGION to that"
	}
	return &refusal{reply.HTTPStatusCode(), reason}
}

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
