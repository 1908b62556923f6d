package merge

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/files"
)

// storageOf returns the storage from which the manifests of one table's versions are read. A merge copies their
// entries, so they must not be another table's. A nil version is passed over.
func (a *attempt) storageOf(ctx context.Context, table catalog.Name, versions ...*catalog.Entry) *files.Store {
	guard := a.fileAccess.Guard(a.writer.Caller, a.start, table)
	for _, entry := range versions {
		if entry != nil {
			file, _ := a.files.Of(ctx, entry) // the work on it reports one that cannot be read
			file.AllowIn(guard)
		}
	}
	return guard.ForCopying()
}
