package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
)

// directoryFlag is the metadata by which a hierarchical namespace, and Hadoop's wasb, mark a folder.
const directoryFlag = "hdi_isfolder"

// blobFacts is what both a listing and a blob's properties tell.
type blobFacts struct {
	size     *int64
	etag     *azcore.ETag
	modified *time.Time
	md5      []byte
	copy     *blob.CopyStatusType
	metadata map[string]*string
}

func (f blobFacts) describe(key string) (stored, error) {
	found, err := describeObject(key, f.size, (*string)(f.etag), f.modified)
	found.checksum = string(f.md5)
	found.unfinished = f.copy != nil && *f.copy != blob.CopyStatusTypeSuccess
	for name, value := range f.metadata {
		if strings.EqualFold(name, directoryFlag) && value != nil && strings.EqualFold(*value, "true") {
			found.directory = true
		}
	}
	return found, err
}

func describeBlob(key string, p blob.GetPropertiesResponse) (stored, error) {
	return blobFacts{p.ContentLength, p.ETag, p.LastModified, p.ContentMD5, p.CopyStatus, p.Metadata}.describe(key)
}

func (c *azureContainer) stat(ctx context.Context, key string) (stored, error) {
	properties, err := c.client.NewBlobClient(key).GetProperties(ctx, nil)
	if err != nil {
		return stored{}, azureError(err)
	}
	return describeBlob(key, properties)
}

func (c *azureContainer) page(ctx context.Context, prefix, token string) (page []stored, next string, err error) {
	options := &container.ListBlobsFlatOptions{
		Prefix: &prefix, MaxResults: new(int32(keysPerPage)),
		Include: container.ListBlobsInclude{Metadata: true, Copy: true},
	}
	if token != "" {
		options.Marker = &token
	}
	reply, err := c.client.NewListBlobsFlatPager(options).NextPage(ctx)
	if err != nil {
		return nil, "", azureError(err)
	}
	if reply.Segment == nil {
		return nil, "", errors.New("the store's reply is not a listing")
	}
	page = make([]stored, len(reply.Segment.BlobItems))
	for i, item := range reply.Segment.BlobItems {
		p := item.Properties
		if item.Name == nil || p == nil {
			return nil, "", errNoVersion
		}
		facts := blobFacts{p.ContentLength, p.ETag, p.LastModified, p.ContentMD5, p.CopyStatus, item.Metadata}
		page[i], err = facts.describe(*item.Name)
		if err != nil {
			return nil, "", err
		}
	}
	return page, *cmp.Or(reply.NextMarker, new("")), nil
}

func ifAbsent() *blob.AccessConditions {
	return &blob.AccessConditions{
		ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETagAny)},
	}
}

func ifStill(etag azcore.ETag) *blob.AccessConditions {
	return &blob.AccessConditions{ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfMatch: &etag}}
}

func (c *azureContainer) remove(ctx context.Context, key string) error {
	found, err := c.stat(ctx, key)
	if err != nil {
		return err
	}
	if found.directory {
		return badLocation("it names a folder")
	}
	_, err = c.client.NewBlobClient(key).Delete(ctx, nil)
	return azureError(err)
}

func (c *azureContainer) makeDirectory(ctx context.Context, key string) error {
	found, err := c.stat(ctx, key)
	if isNotFound(err) {
		// Losing a race for the key is a 409, so the next try looks at what won.
		body := streaming.NopCloser(bytes.NewReader(nil))
		_, err = c.client.NewBlockBlobClient(key).Upload(ctx, body, &blockblob.UploadOptions{
			Metadata: map[string]*string{directoryFlag: new("true")}, AccessConditions: ifAbsent(),
		})
		return azureError(err)
	}
	if err == nil && !found.directory {
		return badLocation("a file is in the way")
	}
	return err
}

func (c *azureContainer) removeDirectory(ctx context.Context, marker stored) error {
	_, err := c.client.NewBlobClient(marker.Name).Delete(ctx,
		&blob.DeleteOptions{AccessConditions: ifStill(azcore.ETag(marker.etag()))})
	if bloberror.HasCode(err, bloberror.ConditionNotMet, "DirectoryIsNotEmpty", "DirectoryNotEmpty") {
		return nil // it has come into use since it was listed
	}
	return azureError(err)
}
