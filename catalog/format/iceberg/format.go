package iceberg

import (
	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/describe"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/tablecheck"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/tablemerge"
)

// Format is Iceberg's format.Format.
type Format struct {
	*describe.Describer
	*tablecheck.Checker
	*tablemerge.Merger
	service *Service
}

// NewFormat returns the format of the tables and views that a service keeps.
func NewFormat(service *Service) *Format {
	return &Format{
		Describer: describe.New(service.metadata),
		Checker:   tablecheck.New(service.metadata, service.emptyTable),
		Merger:    tablemerge.New(service.catalog, service.metadata),
		service:   service,
	}
}

// Holds reports whether an entry is an Iceberg table or view.
func (*Format) Holds(entry *catalog.Entry) bool { return entry.Format == metafile.FormatName }
