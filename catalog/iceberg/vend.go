package iceberg

import (
	"context"
	"strconv"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/files"
)

// VendBy names who gives clients credentials. Call it before the service is used.
func (s *Service) VendBy(vendor *files.Vendor) { s.vendor = vendor }

// Credentials returns the settings with which a client reaches the files of a table that it has just been
// given at an address, or nil. They write only where the caller could commit.
func (s *Service) Credentials(ctx context.Context, at Address, loaded *Loaded) (map[string]string, error) {
	if s.vendor == nil || loaded.Folders == nil {
		return nil, nil
	}
	var permit *catalog.Permit
	branch, err := s.catalog.ReadBranch(ctx, at.Revision)
	if err == nil {
		permit, err = s.catalog.PermitFor(ctx, branch.Ref.Name)
	}
	if err != nil && !catalog.KindOf(err).IsRefusal() {
		return nil, err
	}
	mayWrite := err == nil && !at.Name[:1].IsState() && permit.CheckWrite(catalog.Table, at.Name) == nil
	vended, err := s.vendor.Vend(ctx, catalog.CallerOf(ctx).Author, loaded.Folders, mayWrite)
	if vended == nil {
		return nil, err
	}
	return map[string]string{
		"s3.access-key-id": vended.KeyID, "s3.secret-access-key": vended.Secret, "s3.session-token": vended.SessionToken,
		"s3.session-token-expires-at-ms": strconv.FormatInt(vended.Expires.UnixMilli(), 10),
	}, nil
}

// Vends reports whether Credentials can return any.
func (s *Service) Vends() bool { return s.vendor != nil }
