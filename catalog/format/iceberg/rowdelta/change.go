package rowdelta

import (
	"slices"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/fieldids"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows"
)

// Change returns the versions whose source's change leads from one table to another, under the field ids of the
// second. The first may be nil.
func Change(from, to *metadata.Table) []Version {
	earlier := Version{Table: to, Weights: [2]int{rows.Source: -1}}
	if from != nil {
		earlier.Table, earlier.Snapshot = from, from.CurrentSnapshot()
		earlier.IDs = fieldids.NewSpace(to, nil).Match(from)
	}
	return []Version{earlier, {Table: to, Snapshot: to.CurrentSnapshot(), Weights: [2]int{rows.Source: 1}}}
}

// HasDeletes reports whether any delete file applies to the file, in any version.
func (f *File) HasDeletes() bool { return len(f.deletes) > 0 }

// CountByFiles returns the rows of a Change that only adds whole files or only removes them. For any other it returns
// nil, since only the rows can tell.
func (d *Delta) CountByFiles() *client.RowCounts {
	if slices.ContainsFunc(d.Files, (*File).HasDeletes) {
		return nil
	}
	counts := &client.RowCounts{}
	for _, file := range d.Files {
		if file.IsNew(rows.Source) {
			counts.Added += file.Rows
		} else {
			counts.Removed += file.Rows
		}
	}
	if counts.Added > 0 && counts.Removed > 0 {
		return nil
	}
	return counts
}
