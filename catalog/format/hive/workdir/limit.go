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
func (c *Checkout) checkSize(path string, bytes int64, work, advice string) error {
	if c.anySize || bytes <= c.MaxCopy || files.IsLocal(path) {
		return nil
	}
	return catalog.Errorf(catalog.TooLarge, "%s would copy %d bytes, and the server's --max-copy-size is %d. %s", work, bytes, c.MaxCopy, advice)
}

// CheckCopy never refuses main, which must be able to read what was merged into it.
func (c *Checkout) CheckCopy(rows []postgres.DirectoryFile) error {
	if c.Place.key == versioning.DefaultBranch {
		return nil
	}
	var bytes int64
	for _, row := range rows {
		if row.Pending {
			bytes += row.Size
		}
	}
	name := c.Table.Entry.Name
	return c.checkSize(c.Dir.Path, bytes, fmt.Sprintf("giving %s its own files of %s", c.Place.Revision, name), fmt.Sprintf(
		"To copy them anyway, run `tarn sync --on %s --table %s --any-size`. For branches that copy nothing, put the table in shared mode with "+
			"`tarn table share %[2]s`, or convert it to Iceberg", c.Place.Revision, name))
}

// checkMove refuses to give a directory another path while a job writes to it, or if that copies too much.
func (c *Checkout) checkMove(ctx context.Context) error {
	found, err := c.Scan(ctx, c.Dir, Everything)
	if err != nil {
		return err
	}
	running, err := c.findQueries(ctx, c.Dir, c.Table, found, nil)
	if err != nil {
		return err
	}
	if len(found.Busy) > 0 {
		return errBusy(c.Dir.Path)
	}
	if len(running.busy()) > 0 && !c.hasLog(c.Table) {
		return errQueryRunning(c.Dir.Path)
	}
	return c.checkSize(c.Dir.Path, found.bytes(), fmt.Sprintf("renaming %s", c.Table.Entry.Name),
		fmt.Sprintf("In shared mode, which `tarn table share %s` gives it, a rename moves no file", c.Table.Entry.Name))
}

func errQueryRunning(path string) error {
	return catalog.Errorf(catalog.Conflict, "a Trino query seems to be writing to %s: "+
		"wait for it or, if it has ended, run `tarn commit --force`", path)
}

func errBusy(path string) error {
	return catalog.Errorf(catalog.Conflict, "a job seems to be writing to %s: wait for it or, if it has died, remove its staging files", path)
}

// bytes returns the size of all that is in the directory.
func (s *Scan) bytes() (total int64) {
	for name, row := range s.Known {
		if _, changed := s.Changes[name]; !changed {
			total += row.Size
		}
	}
	for _, own := range s.Changes {
		total += own.File.Size
	}
	return total
}
