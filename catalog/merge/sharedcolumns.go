package merge

import (
	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivemerge"
)

// checkSharedColumns makes it a conflict if a revert takes a column from a Hive table whose files are not versioned.
func (a *attempt) checkSharedColumns(it *item) error {
	if !a.origin.isPast() || it.Source.Kind != catalog.Table {
		return nil
	}
	base, source, target, err := a.hiveVersions(it)
	if err == nil {
		it.conflict = hivemerge.CheckUndo(base, source, target)
	}
	return err
}
