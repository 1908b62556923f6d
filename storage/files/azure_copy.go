package files

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
)

const longestCopyPause = 2 * time.Second

// copy uses Copy Blob, the one way that takes any size and any credentials. Azure may finish it in the
// background. It shows an empty blob until then, and keeps that if the copy fails.
func (c *azureContainer) copy(ctx context.Context, from bucket, source stored, key string) (stored, error) {
	origin := from.(*azureContainer)
	if origin.account != c.account {
		return stored{}, badLocation("files can't be copied from one Azure account to another")
	}
	target := c.client.NewBlobClient(key)
	start := func() (blob.StartCopyFromURLResponse, error) {
		return target.StartCopyFromURL(ctx, origin.client.NewBlobClient(source.Name).URL(),
			&blob.StartCopyFromURLOptions{
				AccessConditions: ifAbsent(),
				SourceModifiedAccessConditions: &blob.SourceModifiedAccessConditions{
					SourceIfMatch: new(azcore.ETag(source.etag())),
				},
			})
	}
	reply, err := start()
	if err != nil && discardUnfinished(ctx, target, nil) {
		reply, err = start()
	}
	switch {
	case err != nil:
		return stored{}, azureError(err)
	case reply.CopyStatus == nil || reply.CopyID == nil:
		return stored{}, errors.New("the store did not state how the copy went")
	case *reply.CopyStatus == blob.CopyStatusTypeSuccess:
		return describeObject(key, &source.Size, (*string)(reply.ETag), reply.LastModified)
	}
	properties, err := awaitCopy(ctx, target, *reply.CopyID)
	if err != nil {
		ctx, cancel := afterwards(ctx)
		defer cancel()
		discardUnfinished(ctx, target, reply.CopyID)
		return stored{}, err
	}
	return describeBlob(key, properties)
}

func awaitCopy(ctx context.Context, target *blob.Client, id string) (blob.GetPropertiesResponse, error) {
	for pause := firstPause; ; pause = min(2*pause, longestCopyPause) {
		now, err := target.GetProperties(ctx, nil)
		switch {
		case err != nil:
			return now, azureError(err)
		case now.CopyID == nil || *now.CopyID != id || now.CopyStatus == nil:
			return now, errors.New("another writer took the copy's place")
		case *now.CopyStatus == blob.CopyStatusTypeSuccess:
			return now, nil
		case *now.CopyStatus != blob.CopyStatusTypePending:
			return now, fmt.Errorf("the store gave the copy up as %s", *now.CopyStatus)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return blob.GetPropertiesResponse{}, ctx.Err()
		}
	}
}

// discardUnfinished removes the blob of a copy that has not succeeded, and reports whether it did so.
// With an id it leaves other copies alone.
func discardUnfinished(ctx context.Context, target *blob.Client, id *string) bool {
	look := func() (blob.GetPropertiesResponse, bool) {
		now, err := target.GetProperties(ctx, nil)
		return now, err == nil && now.ETag != nil && now.CopyID != nil && (id == nil || *id == *now.CopyID) &&
			now.CopyStatus != nil && *now.CopyStatus != blob.CopyStatusTypeSuccess
	}
	now, unfinished := look()
	if unfinished && *now.CopyStatus == blob.CopyStatusTypePending {
		_, _ = target.AbortCopyFromURL(ctx, *now.CopyID, nil) // it may have just ended, so look again
		now, unfinished = look()
	}
	if !unfinished {
		return false
	}
	_, err := target.Delete(ctx, &blob.DeleteOptions{AccessConditions: ifStill(*now.ETag)})
	return err == nil
}
