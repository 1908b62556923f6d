package icebergrest

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/versioning"
)

func (d *door) config(r *request) error {
	rev := r.revision
	if warehouse := r.QueryParam("warehouse"); warehouse != "" && !isStorageURI(warehouse) {
		if r.hasRevision && !strings.EqualFold(warehouse, rev.String()) {
			return catalog.Errorf(catalog.Invalid, "the uri names the revision %q and the warehouse names %.300q: give one", rev, warehouse)
		}
		var err error
		if rev, err = versioning.ParseRevision(warehouse); err != nil {
			return fmt.Errorf("the warehouse setting names a revision: %w", err)
		}
	}
	reader, err := d.Catalog.Read(r.ctx, r.caller, rev)
	if catalog.KindOf(err) == catalog.UnknownRevision {
		return &protocolError{Code: http.StatusNotFound, Type: "NoSuchWarehouseException", Message: err.Error()}
	} else if err != nil {
		return err
	}
	// A revision such as main~1 is pinned here, so that it does not drift during a session.
	name := reader.Commit.ID.String()
	if reader.Ref != nil {
		name = reader.Ref.Name
	}
	return r.JSON(http.StatusOK, map[string]any{
		"defaults":                 d.Iceberg.ClientSettings(),
		"overrides":                map[string]string{"prefix": prefixFor(name)},
		"endpoints":                d.endpoints,
		"idempotency-key-lifetime": fmt.Sprintf("PT%.0fM", versioning.ReceiptLifetime.Minutes()),
	})
}

func isStorageURI(warehouse string) bool {
	return strings.Contains(warehouse, ":/") || strings.HasPrefix(warehouse, "/")
}
