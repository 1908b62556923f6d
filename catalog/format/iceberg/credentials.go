package iceberg

import (
	"context"
	"net/url"
	"strconv"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/versioning"
)

// Target is a table or view that a client is to be handed.
type Target struct {
	catalog.Address
	Kind             catalog.Kind
	WantsCredentials bool
}

// WithCredentials gives a table credentials, if the client wants them and the server vends any. They write only where
// the caller could commit.
func (s *Service) WithCredentials(
	ctx context.Context, caller catalog.Caller, at Target, loaded *Loaded,
) (*Loaded, error) {
	if !at.WantsCredentials || s.config.Vendor == nil || loaded.Folders == nil {
		return loaded, nil
	}
	reach := files.Reach{Folders: loaded.Folders, ReadOnlyEndings: metadataEndings}
	if !at.Name[:1].IsState() {
		right, err := s.rightOn(ctx, caller, at.Address)
		if right < catalog.Read { // the repeat of a request is answered whatever has been revoked since
			return loaded, err
		}
		reach.Write = right == catalog.Write
	}
	return s.vend(ctx, caller, reach, loaded)
}

func (s *Service) vend(ctx context.Context, caller catalog.Caller, reach files.Reach, loaded *Loaded) (*Loaded, error) {
	vended, err := s.config.Vendor.Vend(ctx, caller.Author(), reach)
	if vended == nil {
		return loaded, err
	}
	loaded.Credentials = map[string]string{
		"s3.access-key-id": vended.KeyID, "s3.secret-access-key": vended.Secret,
		"s3.session-token":               vended.SessionToken,
		"s3.session-token-expires-at-ms": strconv.FormatInt(vended.Expires.UnixMilli(), 10),
	}
	return loaded, nil
}

// rightOn returns what the caller may do to a table's files: Write, Read, or zero.
func (s *Service) rightOn(
	ctx context.Context, caller catalog.Caller, at catalog.Address,
) (right catalog.Right, err error) {
	reader, err := s.config.Catalog.Read(ctx, caller, at.Revision)
	if err == nil && reader.CanRead(catalog.Table, at.Name) {
		right = catalog.Read
		if reader.Ref == nil || reader.Ref.Kind != versioning.Branch {
			return right, nil
		}
		var permit *catalog.Permit
		permit, err = s.config.Catalog.PermitFor(ctx, caller, reader.Ref.Name)
		if err == nil && permit.CheckWrite(catalog.Table, at.Name) == nil {
			right = catalog.Write
		}
	}
	if err != nil && !catalog.KindOf(err).IsRefusal() {
		return 0, err
	}
	return right, nil
}

// ClientSettings returns the properties with which Java's and PyIceberg's file readers find the
// server's object stores. They hold no credentials.
func (s *Service) ClientSettings() map[string]string {
	at, settings := s.config.Files.Endpoints(), map[string]string{}
	if at.S3Region != "" {
		settings["client.region"], settings["s3.region"] = at.S3Region, at.S3Region
	}
	if at.S3URL != "" {
		settings["s3.endpoint"], settings["s3.path-style-access"] = at.S3URL, "true"
	}
	if at.GCSURL != "" {
		settings["gcs.service.host"] = at.GCSURL
	}
	if at.AzureAccount != "" {
		settings["adls.account-name"] = at.AzureAccount
	}
	if endpoint, err := url.Parse(at.AzureURL); err == nil && endpoint.Host != "" {
		for _, api := range []string{"blob", "dfs"} {
			// Java takes this "connection string" as the endpoint for locations that name the host.
			settings["adls.connection-string."+at.AzureAccount+"."+api+"."+at.AzureDomain] = at.AzureURL
			settings["adls."+api+"-storage-scheme"] = endpoint.Scheme
			settings["adls."+api+"-storage-authority"] = endpoint.Host
		}
	}
	return settings
}
