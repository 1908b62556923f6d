package tablemerge

import (
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// discardsFrom reports whether source, which took kept in place of lost, thereby undid changes that target has.
func discardsFrom(target, source, kept, lost *metadata.Table) bool {
	known := snapshotsOf(target, source, kept, lost)
	theirs := lineageOf(source, known)
	discarded := lineageOf(lost, known).effective.without(lineageOf(kept, known).effective)
	for change := range lineageOf(target, known).effective {
		if discarded[change] && theirs.received[change] && !theirs.effective[change] {
			return true
		}
	}
	return false
}

// quarantinedFrom reports whether source has quarantined rows of appends that target still has whole.
func quarantinedFrom(target, source *metadata.Table) bool {
	known := snapshotsOf(target, source)
	ours, theirs := lineageOf(target, known), lineageOf(source, known)
	return slices.ContainsFunc(theirs.records, func(r record) bool {
		isNew := theirs.effective[r.origin] && !ours.received[r.origin]
		return r.action == actionQuarantine && isNew && !r.includes.noneIn(ours.effective)
	})
}
