package gc

import (
	"net/http"
	"slices"
	"testing"

	"github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
	"github.com/tarn-catalog/tarn/versioning"
)

// exportedFile makes what an Iceberg export of main gives to Glue.
func (l *lake) exportedFile() string {
	reader, err := l.Catalog.Read(l.Context(), catalog.Server, versioning.Revision{})
	require.NoError(l.t, err)
	entry, err := reader.Get(l.Context(), catalog.Table, catalog.Name{"sales", "orders"})
	require.NoError(l.t, err)
	storage, err := files.Open(l.Context(), l.Config.Files)
	require.NoError(l.t, err)
	definition, err := iceberg.NewFormat(l.Iceberg).CopyIcebergMetadata(l.Context(), storage, entry, "glue:sales")
	require.NoError(l.t, err)
	return definition.Parameters[metastore.MetadataParameter]
}

// deletedByADrop returns the files that Iceberg's Java library deletes with a table whose gc.enabled is false.
func (l *lake) deletedByADrop(location string) (paths []string) {
	loaded, err := table.NewFromLocation(l.t.Context(), nil, location, io.LoadFSFunc(nil, location), nil)
	require.NoError(l.t, err)
	paths = append(paths, stack.LocalPath(location))
	for earlier := range loaded.Metadata().PreviousFiles() {
		paths = append(paths, stack.LocalPath(earlier.MetadataFile))
	}
	for _, snapshot := range loaded.Metadata().Snapshots() {
		paths = append(paths, stack.LocalPath(snapshot.ManifestList))
		manifests, err := snapshot.Manifests(io.LocalFS{})
		require.NoError(l.t, err)
		for _, m := range manifests {
			paths = append(paths, stack.LocalPath(m.FilePath()))
		}
	}
	return paths
}

func TestADropOfAnExportedTableDeletesOnlyCopies(t *testing.T) {
	l := start(t)
	l.main.Append(`{"id":2}`)
	doomed := l.deletedByADrop(l.exportedFile())
	require.ElementsMatch(t, l.filesWith("/guarded-metadata/"), doomed)

	l.remove(doomed)
	l.isWhole()
	l.exportedFile()
	require.ElementsMatch(t, l.filesWith("/guarded-metadata/"), doomed)
}

func TestExportedCopiesLiveAsLongAsTheirOriginals(t *testing.T) {
	l := start(t)
	old := l.deletedByADrop(l.exportedFile())
	l.main.Delete(1).Append(`{"id":2}`)
	l.age()
	require.False(t, slices.ContainsFunc(old, exists))

	current := l.deletedByADrop(l.exportedFile())
	l.age()
	require.ElementsMatch(t, current, l.filesWith("/guarded-metadata/"))
}

func TestAnErasureDeletesExportedCopies(t *testing.T) {
	l := start(t)
	l.exportedFile()
	l.main.Delete(1)
	l.Do(http.MethodPost, "/api/v1/erase", stack.Object{"table": orders, "confirm": true}).OK()
	require.Empty(t, l.filesWith("/guarded-metadata/"))
}

func TestRegisteringAnExportedCopyTakesTheOriginal(t *testing.T) {
	l := start(t)
	copied := l.exportedFile()
	l.REST("main").Drop(orders)
	request := stack.Object{"name": "orders", "metadata-location": copied}
	l.REST("main").Do(http.MethodPost, "/namespaces/sales/register", request).OK()

	l.remove(l.deletedByADrop(copied))
	l.main.Has(1)
}
