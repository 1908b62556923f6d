package pending

import (
	"fmt"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/versioning"
)

func notesOf(reader *catalog.Reader, statuses []format.DirectoryStatus, branch versioning.Revision) (notes []string) {
	for _, status := range statuses {
		if !reader.CanRead(catalog.Table, status.Table) {
			continue
		}
		if status.Problem != nil {
			notes = append(notes, fmt.Sprintf("The changed files of %s on %s were not recorded: %s.",
				status.Table, branch, status.Problem))
		}
		notes = append(notes, notesOfCommit(status, branch)...)
		if len(status.Busy) > 0 {
			notes = append(notes, fmt.Sprintf("A job seems to be writing %s on %s, so its files are left out. "+
				"If it has ended, `tarn commit --force` records them.", describeBusy(status), branch))
		}
	}
	return notes
}

func notesOfCommit(status format.DirectoryStatus, branch versioning.Revision) []string {
	if status.Commit == nil {
		return nil
	}
	recorded := fmt.Sprintf("Changed files of %s on %s were first recorded as %s.",
		status.Table, branch, status.Commit.ID.Short())
	return append([]string{recorded}, status.Warnings...)
}

func describeBusy(status format.DirectoryStatus) string {
	switch {
	case status.Busy[0] == "":
		return status.Table.String()
	case len(status.Busy) == 1:
		return fmt.Sprintf("%s of %s", strings.TrimSuffix(status.Busy[0], "/"), status.Table)
	}
	return fmt.Sprintf("%d partitions of %s", len(status.Busy), status.Table)
}
