package generated

import (
	"context"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg"
	"github.com/tarn-catalog/tarn/versioning"
)

// Source has the content of the tables of catalog.StateNamespace.
type Source interface {
	Names() []string
	Read(
		context.Context, catalog.Caller, catalog.Name, versioning.Revision,
	) ([]catalog.StateColumn, []catalog.StateRow, error)
}

// StateTables serves a Source as Iceberg tables. Their files need Sweep.
type StateTables struct {
	Source
	*Store
}

// Load returns a table as it is at this moment, for a client that is on a revision.
func (s StateTables) Load(ctx context.Context, caller catalog.Caller, at iceberg.Address) (*iceberg.Loaded, error) {
	columns, rows, err := s.Read(ctx, caller, at.Name, at.Revision)
	if err != nil {
		return nil, err
	}
	file, err := s.Table(ctx, strings.ToLower(at.Name.Last()), columns, rows)
	if err != nil {
		return nil, err
	}
	return &iceberg.Loaded{MetadataLocation: file.Location, Metadata: file.JSON, Folders: file.Folders()}, nil
}
