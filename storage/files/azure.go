package files

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
)

// directoryFlag is the metadata by which a hierarchical namespace, and Hadoop's wasb, mark a folder.
const directoryFlag = "hdi_isfolder"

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
	}
	identity, err := azidentity.NewDefaultAzureCredential(nil)
	if err != nil {
		return nil, err
	}
	return container.NewClient(url, identity, options)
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

func (c *azureContainer) put(ctx context.Context, key string, data content) error {
	sum, err := data.sum(md5.New())
	if err != nil {
		return err
	}
	body := streaming.NopCloser(data.open())
	_, err = c.client.NewBlockBlobClient(key).Upload(ctx, body, &blockblob.UploadOptions{
		TransactionalValidation: blob.TransferValidationTypeMD5(sum),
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

// azureSettings says how to reach one account. With no key and no token, Azure's default credentials apply.
type azureSettings struct {
	endpoint string // empty for the public service; holds no secret
	key      string
	token    string // a shared access signature
}

// azureSettingsFor reads the variables of Azure's command line. They describe one account, and others don't get them.
func azureSettingsFor(account string) (settings azureSettings, err error) {
	fields, err := parseConnectionString(os.Getenv("AZURE_STORAGE_CONNECTION_STRING"))
	if err != nil {
		return settings, err
	}
	named := cmp.Or(fields["accountname"], os.Getenv("AZURE_STORAGE_ACCOUNT"))
	if named != "" && named != account {
		return settings, nil
	}
	var query string
	if endpoint := cmp.Or(fields["blobendpoint"], os.Getenv("AZURE_STORAGE_SERVICE_ENDPOINT")); endpoint != "" {
		settings.endpoint, query, err = parseEndpoint("AZURE_STORAGE_SERVICE_ENDPOINT or BlobEndpoint", endpoint)
		if err != nil {
			return settings, err
		}
		if named == "" && !strings.Contains(settings.endpoint, "//"+account+".") &&
			!strings.HasSuffix(settings.endpoint, "/"+account) {
			return settings, fmt.Errorf("set AZURE_STORAGE_ACCOUNT to the account that %s serves", settings.endpoint)
		}
	}
	settings.key = cmp.Or(fields["accountkey"], os.Getenv("AZURE_STORAGE_KEY"))
	token := cmp.Or(fields["sharedaccesssignature"], os.Getenv("AZURE_STORAGE_SAS_TOKEN"), query)
	settings.token = strings.TrimSpace(strings.TrimPrefix(token, "?"))
	if strings.ContainsFunc(settings.token, func(r rune) bool { return r <= ' ' || r == '"' }) {
		return settings, errors.New("the Azure SAS token holds a space or a quote")
	}
	return settings, nil
}

// parseConnectionString returns the fields by their names in lower case.
func parseConnectionString(text string) (map[string]string, error) {
	fields := map[string]string{}
	for field := range strings.SplitSeq(text, ";") {
		name, value, ok := strings.Cut(strings.TrimSpace(field), "=")
		if !ok && name != "" {
			return nil, errors.New("AZURE_STORAGE_CONNECTION_STRING must be Name=value pairs, separated by semicolons")
		}
		fields[strings.ToLower(name)] = value
	}
	if fields["usedevelopmentstorage"] != "" {
		return nil, errors.New(
			"UseDevelopmentStorage is not supported: give the emulator's AccountName, AccountKey and BlobEndpoint")
	}
	return fields, nil
}
