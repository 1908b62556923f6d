package gc

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/words"
)

const leftFilesShown = 20

// leftFiles may tell of erased rows, and could not be deleted.
type leftFiles struct {
	needed, streamed, unclaimed, unsearched []string
}

// failure is nil if there are none. It names no file, since it is stored and a path can hold a partition's value.
func (l leftFiles) failure(table catalog.Name) error {
	var reasons []string
	add := func(locations []string, reason string) {
		if len(locations) > 0 {
			reasons = append(reasons, words.Count(len(locations), "file")+" "+reason)
		}
	}
	add(l.needed, "needed by another table, or outside the table's folders: remove what keeps them, and erase again")
	add(l.streamed, "that a stream may be about to commit: erase again once it has. If it never will, stop all "+
		"writers and run `tarn gc --grace 0s --yes`")
	add(l.unclaimed, "of no table, in a folder that is not Tarn's alone: delete them if nothing else needs them")
	add(l.unsearched, "that engines had not committed, and that only the filter can search: run the erasure again")
	if reasons == nil {
		return nil
	}
	return catalog.Errorf(catalog.Conflict, "the rows of %s are erased, but they may still be in %s",
		table, strings.Join(reasons, "; and in "))
}

// named adds the files to a failure, for the one who asked.
func (l leftFiles) named(failure error) error {
	all := slices.Concat(l.needed, l.streamed, l.unclaimed, l.unsearched)
	if failure == nil || len(all) == 0 {
		return failure
	}
	slices.Sort(all)
	shown := strings.Join(all[:min(len(all), leftFilesShown)], ", ")
	if len(all) > leftFilesShown {
		shown += fmt.Sprintf(" and %d more", len(all)-leftFilesShown)
	}
	return fmt.Errorf("%w. The files: %s", failure, shown)
}
