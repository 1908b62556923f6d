package workdir

import (
	"context"
	"fmt"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// checkSize refuses to copy too much on an object store. A local disk has hard links.
func (c *checkout) checkSize(path string, bytes int64, work, advice string) error {
	if c.anySize || bytes <= c.maxCopy || files.IsLocal(path) {
		return nil
	}
	return catalog.Errorf(catalog.TooLarge, "%s would copy %d bytes, and the server's --max-copy-size is %d. %s", work, bytes, c.maxCopy, advice)
}

// checkCopy never refuses main, which must be able to read what was merged into it.
func (c *checkout) checkCopy(rows []postgres.DirectoryFile) error {
	if c.place.key == versioning.DefaultBranch {
		return nil
	}
	var bytes int64
	for _, row := range rows {
		if row.Pending {
			bytes += row.Size
		}
	}
	name := c.table.Entry.Name
	return c.checkSize(c.dir.Path, bytes, fmt.Sprintf("giving %s its own files of %s", c.place.revision, name), fmt.Sprintf(
		"To copy them anyway, run `tarn sync --on %s --table %s --any-size`. For branches that copy nothing, put the table in shared mode with "+
			"`tarn table share %[2]s`, or convert it to Iceberg", c.place.revision, name))
}

// checkMove refuses to give a directory another path while a job writes to it, or if that copies too much.
func (c *checkout) checkMove(ctx context.Context) error {
	found, err := c.scan(ctx, c.dir, everything)
	if err != nil {
		return err
	}
	running, err := c.findQueries(ctx, c.dir, c.table, found, nil)
	if err != nil {
		return err
	}
	if len(found.busy) > 0 {
		return errBusy(c.dir.Path)
	}
	if len(running.busy()) > 0 && !c.table.IsDelta() {
		return errQueryRunning(c.dir.Path)
	}
	return c.checkSize(c.dir.Path, found.bytes(), fmt.Sprintf("renaming %s", c.table.Entry.Name),
		fmt.Sprintf("In shared mode, which `tarn table share %s` gives it, a rename moves no file", c.table.Entry.Name))
}

func errQueryRunning(path string) error {
	return catalog.Errorf(catalog.Conflict, "a Trino query seems to be writing to %s: "+
		"wait for it or, if it has ended, run `tarn commit --force`", path)
}

func errBusy(path string) error {
	return catalog.Errorf(catalog.Conflict, "a job seems to be writing to %s: wait for it or, if it has died, remove its staging files", path)
}

// bytes returns the size of all that is in the directory.
func (s *scan) bytes() (total int64) {
	for name, row := range s.known {
		if _, changed := s.changes[name]; !changed {
			total += row.Size
		}
	}
	for _, own := range s.changes {
		total += own.file.Size
	}
	return total
}
