package iceberg

import "github.com/tarn-catalog/tarn/catalog"

// Format is Iceberg's format.Format.
type Format struct {
	service *Service
}

// NewFormat returns the format of the tables and views that a service keeps.
func NewFormat(service *Service) *Format { return &Format{service: service} }

// Holds reports whether an entry is an Iceberg table or view.
func (*Format) Holds(entry *catalog.Entry) bool { return entry.Format == catalog.Iceberg }
