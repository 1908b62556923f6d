package hive

import (
	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivemerge"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg"
)

// Format is the format.Format of Hive's tables, views and functions.
type Format struct {
	*hivemerge.Merger
	service *Service
	logs    workdir.Logs
}

// NewFormat returns the format of the tables that a metastore keeps.
func NewFormat(service *Service) *Format {
	return &Format{
		Merger:  hivemerge.New(service.files, iceberg.NewFormat(service.iceberg)),
		service: service, logs: service.dirs.Logs,
	}
}

// Holds reports whether an entry has a metastore's definition.
func (*Format) Holds(entry *catalog.Entry) bool { return entry.Format == catalog.Hive }
