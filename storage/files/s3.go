package files

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
)

const (
	// compatibleRegion is what S3-compatible stores expect unless they are told otherwise.
	compatibleRegion = "us-east-1"
	idleConnections  = 64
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

func (b *s3Bucket) put(ctx context.Context, key string, data []byte) error {
	sum := md5.Sum(data)
	send := func(ifNoneMatch *string) error {
		_, err := b.client.PutObject(ctx, &s3.PutObjectInput{
			Bucket: b.name, Key: &key, Body: bytes.NewReader(data), IfNoneMatch: ifNoneMatch,
			ContentMD5: new(base64.StdEncoding.EncodeToString(sum[:])),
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
