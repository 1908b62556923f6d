package workdir

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/versioning"
)

// Step is a version that a log has passed through since it was last recorded.
type Step struct {
	Edits   hivetable.Edits
	Message string
}

// commitEarlierSteps commits the versions before a log's newest, whose files have been stored. The directory is not
// brought to them, so after a failure the next update finds that it has them already.
func (c *Checkout) commitEarlierSteps(ctx context.Context, found *Scan, reused []string) error {
	log := c.logOf(c.Table)
	if log == nil {
		return nil
	}
	steps, err := log.EarlierSteps(ctx, c, c.Table, found)
	if err != nil {
		return err
	}
	for _, step := range steps {
		write := func(ctx context.Context, w *catalog.Writer) error {
			if err := c.checkUnmoved(ctx, w); err != nil {
				return err
			}
			if err := c.checkStillStored(ctx, w, step.among(c.Table, reused)); err != nil {
				return err
			}
			w.Describe(step.Message, nil)
			return w.EditParts(ctx, c.id, step.Edits)
		}
		commit, err := c.Catalog.Write(ctx, c.caller.Incidental(), c.Place.Revision, write)
		if err == nil && commit != nil {
			err = c.moveHead(ctx, commit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// among returns those of some stored files, which are in order, that a step records.
func (s Step) among(table *hivetable.Table, locations []string) (own []string) {
	for key, value := range s.Edits {
		file, _ := hivetable.DecodeFile(key, value) // it was just encoded
		if _, isAmong := slices.BinarySearch(locations, table.Store+"/"+file.Stored); isAmong {
			own = append(own, table.Store+"/"+file.Stored)
		}
	}
	return own
}

// moveHead takes a commit that was made from the directory for the head.
func (c *Checkout) moveHead(ctx context.Context, commit *versioning.Commit) error {
	reader, err := c.Catalog.ReadCommit(ctx, commit.ID)
	if err != nil {
		return err
	}
	reader.Ref = c.Head.Ref
	c.Head = reader
	c.Table, err = hivetable.Isolated(ctx, reader, c.id)
	return err
}
