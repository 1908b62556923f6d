package workdir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/delta/deltalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// errMoved means that the directory or the branch changed while files were being recorded.
var errMoved = catalog.Errorf(catalog.Unavailable, "the table's files keep changing while they are recorded: try again")

// recording asks for the changes in some folders to be committed.
type recording struct {
	folders []string
	// unprompted means that no engine has said that its job is done, so folders that look busy are skipped.
	unprompted bool
	// isIncidental keeps the caller's message off the commit, and asks for none of its rights.
	isIncidental bool
	// write, if set, is a change that goes in the same commit. See Change.
	write   func(context.Context, *catalog.Writer) error
	message string
	reports map[string]Report
	// beforeDrop means that the folders are about to be dropped, so that nobody misses their rows.
	beforeDrop bool
}

// recorded is the outcome of a recording.
type recorded struct {
	// commit is nil if there was nothing to record.
	commit  *versioning.Commit
	skipped []string
	// warnings are those in the commit's message.
	warnings []string
	// held has the files of running queries, and counts what is known of the end of those.
	held   *scan
	counts []postgres.EndedQueries
}

// record commits the changes in the directory, on top of the head.
func (c *checkout) record(ctx context.Context, request recording) (result recorded, err error) {
	if request.write == nil && !request.unprompted {
		request.isIncidental = true
	}
	for range attempts {
		if err := c.update(ctx, nil, false); err != nil {
			return result, err
		}
		if result, err = c.commit(ctx, c.table, request); !errors.Is(err, errMoved) {
			return result, err
		}
		if err := c.readHead(ctx); err != nil {
			return result, err
		}
		if c.table == nil {
			return result, catalog.Errorf(catalog.NoSuchTable, "the table in %s was dropped meanwhile", c.dir.Path)
		}
	}
	return result, err
}

// commit is one try at record, for a table that the directory has been brought to or that write creates.
func (c *checkout) commit(ctx context.Context, table *hivetable.Table, request recording) (result recorded, err error) {
	var found *scan
	if table.IsDelta() {
		found, err = c.scanCommitted(ctx, table)
	} else {
		found, result, err = c.scanFinished(ctx, table, request)
	}
	if err != nil {
		return result, err
	}
	reused, err := c.store(ctx, table, found)
	if err != nil || len(found.changes) == 0 && request.write == nil {
		return result, err
	}
	var warnings []string
	if !request.beforeDrop && c.table != nil {
		warnings, err = c.warningsOf(ctx, c.dir, table, found)
		if err != nil {
			return result, err
		}
	}
	edits, err := c.editsFor(ctx, table, found)
	if err == nil && !table.IsDelta() {
		err = c.beginRecording(ctx, found)
	}
	if err != nil {
		return result, err
	}
	write := c.catalog.Write
	if c.publishes {
		write = c.catalog.Amend
	}
	caller := c.caller
	if request.isIncidental {
		caller = caller.Incidental()
	}
	result.commit, err = write(ctx, caller, c.place.revision, func(ctx context.Context, w *catalog.Writer) error {
		if err := c.checkUnmoved(ctx, w); err != nil {
			return err
		} else if err := c.checkStillStored(ctx, w, reused); err != nil {
			return err
		}
		if request.write != nil {
			if err := request.write(ctx, w); err != nil {
				return err
			}
		}
		if len(edits) == 0 {
			w.Describe(request.message, nil)
			return nil
		}
		w.Describe(describe(table, found), nil)
		for _, warning := range warnings {
			w.AddParagraph(warning)
		}
		return w.EditParts(ctx, c.id, edits)
	})
	if err != nil {
		return result, err
	}
	if err := c.saveCounts(ctx, result.counts); err != nil {
		c.log.Warn("the end of a query was not noted, so its files wait for `tarn commit --force`",
			"path", c.dir.Path, "error", err)
	}
	if result.commit == nil {
		return result, nil
	}
	result.warnings = warnings
	for _, warning := range warnings {
		c.log.Warn(warning, "path", c.dir.Path, "commit", result.commit.ID.String())
	}
	// The commit stands, and whatever fails from here on is done at the next access.
	if err := c.advance(ctx, result.commit, found); err != nil {
		c.log.Warn("a working directory is not yet up to date", "path", c.dir.Path, "error", err)
	}
	return result, nil
}

// scanFinished returns the changes to a Hive table that are to be recorded, and says what is left out.
func (c *checkout) scanFinished(
	ctx context.Context, table *hivetable.Table, request recording,
) (found *scan, left recorded, err error) {
	found, err = c.scan(ctx, c.dir, request.folders)
	// Whoever creates or adopts a table vouches for its files.
	if err != nil || c.force || c.table == nil {
		return found, left, err
	}
	if found.status().Removed > 0 {
		if err := c.checkPresent(ctx); err != nil {
			return nil, left, err
		}
	}
	running, err := c.findQueries(ctx, c.dir, table, found, request.reports)
	if err != nil {
		return nil, left, err
	}
	if request.unprompted {
		if err := running.checkSeparable(ctx); err != nil {
			return nil, left, err
		}
	}
	endsNoJob := request.write != nil && len(request.reports) == 0
	if request.unprompted || endsNoJob {
		left.skipped, err = c.skipBusy(ctx, table, found, request.folders)
		if err != nil {
			return nil, left, err
		}
	}
	// An engine's call vouches for its folders, as when Spark drops the partitions that it has overwritten.
	if request.unprompted {
		if err := c.checkPartitionsPresent(ctx, c.dir, table, found); err != nil {
			return nil, left, err
		}
	}
	left.skipped = outermost(append(left.skipped, running.busy()...))
	left.held, left.counts = running.holdBack(found), running.counts
	return found, left, nil
}

func (c *checkout) editsFor(ctx context.Context, table *hivetable.Table, found *scan) (hivetable.Edits, error) {
	if table.IsDelta() && len(found.changes) > 0 {
		if err := c.checkHint(ctx, table, found); err != nil {
			return nil, err
		}
		return c.deltaEdits(ctx, found)
	}
	edits := hivetable.Edits{}
	for _, own := range found.changes {
		edits.PutFile(own.file)
	}
	return edits, nil
}

// checkUnmoved makes the commit depend on the table's files being as the head had them.
func (c *checkout) checkUnmoved(ctx context.Context, w *catalog.Writer) error {
	entry, err := w.ByID(ctx, c.id)
	if err != nil {
		return err
	}
	isIsolated := false
	if entry != nil {
		table, err := hivetable.Of(nil, entry)
		if err != nil {
			return err
		}
		isIsolated = table.IsIsolated()
	}
	if isIsolated != (c.table != nil) || placeOf(w.Start().Version).key != c.place.key {
		return errMoved
	}
	for _, err := range catalog.DiffParts(ctx, c.head, w.Start(), c.id, hivetable.FileSpace) {
		if err == nil {
			err = errMoved
		}
		return err
	}
	return nil
}

// advance brings the directory to a commit that was made from it.
func (c *checkout) advance(ctx context.Context, commit *versioning.Commit, found *scan) error {
	reader, err := c.catalog.ReadCommit(ctx, commit.ID)
	if err != nil {
		return err
	}
	reader.Ref = c.head.Ref
	c.head = reader
	if c.table, err = hivetable.Isolated(ctx, reader, c.id); c.table == nil {
		return err
	}
	return c.update(ctx, found, false)
}

// skipBusy takes out of a scan the partitions that hold staged files, or that a second look finds changed.
func (c *checkout) skipBusy(ctx context.Context, table *hivetable.Table, found *scan, folders []string) ([]string, error) {
	again, err := c.scan(ctx, c.dir, folders)
	if err != nil {
		return nil, err
	}
	busy := slices.AppendSeq(slices.Collect(maps.Keys(found.busy)), maps.Keys(again.busy))
	for _, pair := range [][2]*scan{{found, again}, {again, found}} {
		for name, own := range pair[0].changes {
			if pair[1].changes[name] != own {
				busy = append(busy, name)
			}
		}
	}
	for i, name := range busy {
		busy[i] = table.UnitOf(name)
	}
	busy = outermost(busy)
	maps.DeleteFunc(found.changes, func(name string, _ change) bool {
		return slices.ContainsFunc(busy, func(folder string) bool { return strings.HasPrefix(name, folder) })
	})
	return busy, nil
}

// store copies new files to where engines cannot reach them. It returns the copies that were there already.
func (c *checkout) store(ctx context.Context, table *hivetable.Table, found *scan) (reused []string, err error) {
	var mu sync.Mutex
	group, ctx := parallel.New(ctx, parallelFiles)
	for name, own := range found.changes {
		if own.file.Stored == "" {
			continue
		}
		group.Go(func() error {
			_, err := c.duplicate(ctx, name, c.dir.Path+"/"+name, table.Store+"/"+own.file.Stored, own.file.Size)
			switch {
			case errors.Is(err, fs.ErrExist):
				mu.Lock()
				defer mu.Unlock()
				reused = append(reused, table.Store+"/"+own.file.Stored)
				return nil
			case errors.Is(err, files.ErrNotFound) || errors.Is(err, files.ErrChanged):
				return errMoved
			}
			return err
		})
	}
	err = group.Wait()
	return reused, err
}

// checkStillStored guards the copies of an earlier, failed recording, which a collection takes for garbage.
func (c *checkout) checkStillStored(ctx context.Context, w *catalog.Writer, copies []string) error {
	for _, location := range copies {
		if err := w.ReuseFiles(ctx); err != nil {
			return err
		} else if found, err := c.files.Exists(ctx, location); !found {
			return cmp.Or(err, errMoved)
		}
	}
	return nil
}

func describe(table *hivetable.Table, found *scan) string {
	if table.IsDelta() {
		return fmt.Sprintf("Record Delta version %d of %s", found.log("").Newest(deltalog.Commit), table.Entry.Name)
	}
	status := found.status()
	if status.Removed+status.Rewritten == 0 {
		return fmt.Sprintf("Record new files of %s", table.Entry.Name)
	}
	return fmt.Sprintf("Record changed files of %s", table.Entry.Name)
}
