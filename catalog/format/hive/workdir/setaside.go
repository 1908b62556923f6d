package workdir

import (
	"context"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
)

// SetAsideFolder is where a table's store keeps unrecorded files for the user to look at.
const SetAsideFolder = "set-aside/"

// setAside moves unrecorded files out of the directory, to where a person can find them.
func (c *Checkout) setAside(ctx context.Context, found *Scan) error {
	folder, err := c.copyAside(ctx, found)
	if folder == "" || err != nil {
		return err
	}
	if err := c.renewStamp(ctx); err != nil {
		return err
	}
	group, ctx := parallel.New(ctx, ParallelFiles)
	for name, own := range found.Changes {
		if own.File.Stored != "" {
			group.Go(func() error { return c.removeWithChecksum(ctx, c.Dir.Path+"/"+name) })
		}
	}
	return group.Wait()
}

// copyAside returns the folder that it has copied the unrecorded files to, or "" if there are none.
func (c *Checkout) copyAside(ctx context.Context, found *Scan) (string, error) {
	status := found.status()
	count := status.Added + status.Rewritten
	if count == 0 {
		return "", nil
	}
	folder := c.StoreOf(c.id) + "/" + SetAsideFolder + time.Now().UTC().Format("20060102T150405.000000Z")
	c.Logger.Warn("setting unrecorded files aside", "files", count, "from", c.Dir.Path, "to", folder)
	group, ctx := parallel.New(ctx, ParallelFiles)
	for name, own := range found.Changes {
		if own.File.Stored == "" {
			continue
		}
		group.Go(func() error {
			_, err := c.duplicate(ctx, name, c.Dir.Path+"/"+name, folder+"/"+name, own.File.Size)
			return err
		})
	}
	return folder, group.Wait()
}

// KeepUnrecorded copies what a recording has left in a directory to where no collection removes it. It
// returns that folder, or "" if nothing was left.
func (m *Manager) KeepUnrecorded(ctx context.Context, caller catalog.Caller, branch *catalog.Reader, id string) (folder string, err error) {
	err = m.hold(ctx, caller, placeOf(branch.Version), id, func(ctx context.Context, c *Checkout) error {
		if c.Dir == nil {
			return nil
		}
		found, err := c.Scan(ctx, c.Dir, Everything)
		if err == nil {
			folder, err = c.copyAside(ctx, found)
		}
		return err
	})
	return folder, err
}
