package files

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"errors"
	"io"
	"io/fs"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
)

// azureContainer speaks the Blob API, which accounts with and without a hierarchical namespace serve.
type azureContainer struct {
	client  *container.Client
	account string
}

func openAzure(id bucketID, endpoints *Endpoints) (bucket, error) {
	settings, err := azureSettingsFor(id.account)
	if err != nil {
		return nil, err
	}
	if endpoints.AzureAccount == "" || settings.endpoint != "" {
		endpoints.AzureAccount, endpoints.AzureDomain, endpoints.AzureURL = id.account, id.domain, settings.endpoint
	}
	client, err := settings.connect(id)
	return &azureContainer{client, id.account}, err
}

func (s azureSettings) connect(id bucketID) (*container.Client, error) {
	url := cmp.Or(s.endpoint, "https://"+id.account+".blob."+id.domain) + "/" + id.name
	options := &container.ClientOptions{}
	options.Retry.MaxRetries = -1
	switch {
	case s.key != "":
		key, err := container.NewSharedKeyCredential(id.account, s.key)
		if err != nil {
			return nil, errors.New("the Azure account key is not valid base64")
		}
		return container.NewClientWithSharedKeyCredential(url, key, options)
	case s.token != "":
		return container.NewClientWithNoCredential(url+"?"+s.token, options)
	default:
		identity, err := azidentity.NewDefaultAzureCredential(nil)
		if err != nil {
			return nil, err
		}
		return container.NewClient(url, identity, options)
	}
}

func (c *azureContainer) size(ctx context.Context, key string) (int64, error) {
	reply, err := c.client.NewBlobClient(key).GetProperties(ctx, nil)
	if err != nil {
		return 0, azureError(err)
	}
	if reply.ContentLength == nil {
		return 0, errors.New("the store did not state the file's size")
	}
	return *reply.ContentLength, nil
}

func (c *azureContainer) get(ctx context.Context, key string, offset, length int64) (io.ReadCloser, int64, error) {
	options := &blob.DownloadStreamOptions{}
	if length != wholeObject {
		options.Range = blob.HTTPRange{Offset: offset, Count: length}
	}
	reply, err := c.client.NewBlobClient(key).DownloadStream(ctx, options)
	if err != nil {
		return nil, 0, azureError(err)
	}
	return reply.Body, *cmp.Or(reply.ContentLength, new(int64(-1))), nil
}

func (c *azureContainer) put(ctx context.Context, key string, data []byte) error {
	sum := md5.Sum(data)
	body := streaming.NopCloser(bytes.NewReader(data))
	_, err := c.client.NewBlockBlobClient(key).Upload(ctx, body, &blockblob.UploadOptions{
		TransactionalValidation: blob.TransferValidationTypeMD5(sum[:]),
		AccessConditions:        ifAbsent(),
	})
	if bloberror.HasCode(err, bloberror.BlobAlreadyExists, bloberror.ConditionNotMet) {
		return fs.ErrExist
	}
	return azureError(err)
}

func (c *azureContainer) holds(ctx context.Context, prefix string) (bool, error) {
	// A page may be empty and still have a successor.
	pages := c.client.NewListBlobsFlatPager(&container.ListBlobsFlatOptions{Prefix: &prefix, MaxResults: new(int32(1))})
	for pages.More() {
		page, err := pages.NextPage(ctx)
		if err != nil || page.Segment != nil && len(page.Segment.BlobItems) > 0 {
			return err == nil, azureError(err)
		}
	}
	return false, nil
}

func azureError(err error) error {
	if reply, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return &refusal{reply.StatusCode, reply.ErrorCode}
	}
	return err
}
