package iceberg

import (
	"context"
	"strconv"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/versioning"
)

// Credentials returns the settings with which a client reaches the files of a table that it has just been
// given at an address, or nil. They write only where the caller could commit.
func (s *Service) Credentials(ctx context.Context, caller catalog.Caller, at Address, loaded *Loaded) (map[string]string, error) {
	if s.vendor == nil || loaded.Folders == nil {
		return nil, nil
	}
	reach := files.Reach{Folders: loaded.Folders, ReadOnlyEndings: metadataEndings}
	if !at.Name[:1].IsState() {
		right, err := s.rightOn(ctx, caller, at)
		if right < catalog.Read { // the repeat of a request is answered whatever has been revoked since
			return nil, err
		}
		reach.Write = right == catalog.Write
	}
	vended, err := s.vendor.Vend(ctx, caller.Author(), reach)
	if vended == nil {
		return nil, err
	}
	return map[string]string{
		"s3.access-key-id": vended.KeyID, "s3.secret-access-key": vended.Secret, "s3.session-token": vended.SessionToken,
		"s3.session-token-expires-at-ms": strconv.FormatInt(vended.Expires.UnixMilli(), 10),
	}, nil
}

// rightOn returns what the caller may do to a table's files: Write, Read, or zero.
func (s *Service) rightOn(ctx context.Context, caller catalog.Caller, at Address) (right catalog.Right, err error) {
	reader, err := s.catalog.Read(ctx, caller, at.Revision)
	if err == nil && reader.CanRead(catalog.Table, at.Name) {
		if right = catalog.Read; reader.Ref == nil || reader.Ref.Kind != versioning.Branch {
			return right, nil
		}
		var permit *catalog.Permit
		if permit, err = s.catalog.PermitFor(ctx, caller, reader.Ref.Name); err == nil && permit.CheckWrite(catalog.Table, at.Name) == nil {
			right = catalog.Write
		}
	}
	if err != nil && !catalog.KindOf(err).IsRefusal() {
		return 0, err
	}
	return right, nil
}

// Vends reports whether Credentials can return any.
func (s *Service) Vends() bool { return s.vendor != nil }
