package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
)

// directoryFlag is the metadata by which a hierarchical namespace, and Hadoop's wasb, mark a folder.
const directoryFlag = "hdi_isfolder"

// describeItem describes a blob as a listing has it.
func describeItem(key string, p *container.BlobProperties, metadata map[string]*string) (stored, error) {
	found, err := describeObject(key, p.ContentLength, (*string)(p.ETag), p.LastModified)
	found.checksum = string(p.ContentMD5)
	found.unfinished = p.CopyStatus != nil && *p.CopyStatus != blob.CopyStatusTypeSuccess
	for name, value := range metadata {
		if strings.EqualFold(name, directoryFlag) && value != nil && strings.EqualFold(*value, "true") {
			found.directory = true
		}
	}
	return found, err
}

func describeBlob(key string, p blob.GetPropertiesResponse) (stored, error) {
	return describeItem(key, &container.BlobProperties{
		ContentLength: p.ContentLength, ETag: p.ETag, LastModified: p.LastModified,
		ContentMD5: p.ContentMD5, CopyStatus: p.CopyStatus,
	}, p.Metadata)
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
		if item.Name == nil || item.Properties == nil {
			return nil, "", errNoVersion
		}
		page[i], err = describeItem(*item.Name, item.Properties, item.Metadata)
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
