package present

import (
	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/operations"
)

// Status describes working directories.
func Status(all operations.Status) client.Status {
	described := client.Status{Branch: all.Branch, Directories: []client.Directory{}, Notes: all.Notes}
	for _, status := range all.Directories {
		directory := client.Directory{
			Entry: Entry(catalog.Table, status.Table), Location: status.Path,
			Added: status.Added, Removed: status.Removed, Rewritten: status.Rewritten,
			Busy: append([]string{}, status.Busy...), Warnings: status.Warnings,
		}
		if status.Commit != nil {
			directory.Commit = new(Commit(status.Commit))
		}
		if status.Problem != nil {
			directory.Problem = status.Problem.Error()
		}
		described.Directories = append(described.Directories, directory)
	}
	return described
}
