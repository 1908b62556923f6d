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
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// ErrMoved means that the directory or the branch changed while files were being recorded.
var ErrMoved = catalog.Errorf(catalog.Unavailable, "the table's files keep changing while they are recorded: try again")

// recording asks for the changes in some folders to be committed.
type recording struct {
	folders []string
	// unprompted means that no engine has said that its job is done, so folders that look busy are skipped.
	unprompted bool
	// isIncidental keeps the caller's message off the commit, and asks for none of its rights.
	isIncidental bool
	// write, if set, is a change that goes in the same commit. See Change.
	write   Write
	message string
	reports map[string]Report
	// beforeDrop means that the folders are about to be dropped, so that nobody misses their rows.
	beforeDrop bool
}

type recorded struct {
	// commit is nil if there was nothing to record.
	commit  *versioning.Commit
	skipped []string
	// warnings are those in the commit's message.
	warnings []string
	// held has the files of running queries, and counts what is known of the end of those.
	held   []hivetable.File
	counts []postgres.EndedQueries
}

// record commits the changes in the directory, on top of the head.
func (c *Checkout) record(ctx context.Context, request recording) (result recorded, err error) {
	if request.write == nil && !request.unprompted {
		request.isIncidental = true
	}
	for range Attempts {
		if err := c.update(ctx, nil, false); err != nil {
			return result, err
		}
		result, err = c.commit(ctx, c.Table, request)
		if !errors.Is(err, ErrMoved) {
			return result, err
		}
		if err := c.readHead(ctx); err != nil {
			return result, err
		}
		if c.Table == nil {
			return result, catalog.Errorf(catalog.NoSuchTable, "the table in %s was dropped meanwhile", c.Dir.Path)
		}
	}
	return result, err
}

// commit is one try at record, for a table that the directory has been brought to or that write creates.
func (c *Checkout) commit(ctx context.Context, table *hivetable.Table, request recording) (result recorded, err error) {
	var found *Scan
	if log := c.logOf(table); log != nil {
		found, err = log.Committed(ctx, c, table)
	} else {
		found, result, err = c.scanFinished(ctx, table, request)
	}
	if err != nil {
		return result, err
	}
	if found.Unkept != "" && c.Table == nil {
		return result, catalog.Invalidf("the log of %s names files by an absolute path, such as %.500q, and Tarn "+
			"could not keep their rows in history. Use CREATE TABLE AS, or an external table, in another directory "+
			"than %s", table.Entry.Name, found.Unkept, c.Dir.Path)
	}
	reused, err := c.Store(ctx, table, found.written())
	if err != nil || len(found.Changes) == 0 && request.write == nil {
		return result, err
	}
	for _, own := range found.Changes {
		if own.IsStored {
			reused = append(reused, table.Store+"/"+own.File.Stored)
		}
	}
	slices.Sort(reused)
	if err := c.commitEarlierSteps(ctx, found, reused); err != nil {
		return result, err
	}
	var warnings []string
	if !request.beforeDrop && c.Table != nil {
		warnings, err = c.warningsOf(ctx, table, found)
		if err != nil {
			return result, err
		}
	}
	edits, err := c.editsFor(ctx, table, found)
	if err == nil && !c.hasLog(table) {
		err = c.beginRecording(ctx, found)
	}
	if err != nil {
		return result, err
	}
	write := c.Catalog.Write
	if c.publishes {
		write = c.Catalog.Amend
	}
	caller := c.caller
	if request.isIncidental {
		caller = caller.Incidental()
	}
	result.commit, err = write(ctx, caller, c.Place.Revision, func(ctx context.Context, w *catalog.Writer) error {
		if err := c.checkUnmoved(ctx, w); err != nil {
			return err
		}
		if err := c.checkStillStored(ctx, w, reused); err != nil {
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
		w.Describe(c.message(table, found), nil)
		for _, warning := range warnings {
			w.AddParagraph(warning)
		}
		return w.EditParts(ctx, c.id, edits)
	})
	if err != nil {
		return result, err
	}
	for _, count := range result.counts { // the reports that could not be put down to one query
		if err := c.DB.SaveEndedQueries(ctx, c.lock, c.Dir.ID, count); err != nil {
			c.Logger.Warn("the end of a query was not noted, so its files wait for `tarn commit --force`",
				"path", c.Dir.Path, "error", err)
			break
		}
	}
	if result.commit == nil {
		return result, nil
	}
	result.warnings = warnings
	for _, warning := range warnings {
		c.Logger.Warn(warning, "path", c.Dir.Path, "commit", result.commit.ID.String())
	}
	// The commit stands, and whatever fails from here on is done at the next access.
	if err := c.advance(ctx, result.commit, found); err != nil {
		c.Logger.Warn("a working directory is not yet up to date", "path", c.Dir.Path, "error", err)
	}
	return result, nil
}

// scanFinished returns the changes to a Hive table that are to be recorded, and says what is left out.
func (c *Checkout) scanFinished(
	ctx context.Context, table *hivetable.Table, request recording,
) (found *Scan, left recorded, err error) {
	found, err = c.Scan(ctx, c.Dir, request.folders)
	// Whoever creates or adopts a table vouches for its files.
	if err != nil || c.force || c.Table == nil {
		return found, left, err
	}
	if found.status().Removed > 0 {
		if err := c.checkPresent(ctx); err != nil {
			return nil, left, err
		}
	}
	running, err := c.findQueries(ctx, table, found, request.reports)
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
		again, err := c.Scan(ctx, c.Dir, request.folders)
		if err != nil {
			return nil, left, err
		}
		left.skipped = skipBusy(table, found, again)
	}
	// An engine's call vouches for its folders, as when Spark drops the partitions that it has overwritten.
	if request.unprompted {
		if err := c.checkPartitionsPresent(ctx, table, found); err != nil {
			return nil, left, err
		}
	}
	left.skipped = outermost(append(left.skipped, running.busy()...))
	left.held, left.counts = running.holdBack(found), running.counts
	return found, left, nil
}

func (c *Checkout) editsFor(ctx context.Context, table *hivetable.Table, found *Scan) (hivetable.Edits, error) {
	if log := c.logOf(table); log != nil && len(found.Changes) > 0 {
		return log.Edits(ctx, c, table, found)
	}
	edits := hivetable.Edits{}
	for _, own := range found.Changes {
		edits.PutFile(own.File)
	}
	return edits, nil
}

// checkUnmoved makes the commit depend on the table's files being as the head had them.
func (c *Checkout) checkUnmoved(ctx context.Context, w *catalog.Writer) error {
	entry, err := w.ByID(ctx, c.id)
	table := &hivetable.Table{}
	if err == nil && entry != nil {
		table, err = hivetable.Of(nil, entry)
	}
	if err != nil {
		return err
	}
	if table.IsIsolated() != (c.Table != nil) || PlaceOf(w.Start().Version) != c.Place.key {
		return ErrMoved
	}
	for _, err := range catalog.DiffParts(ctx, c.Head, w.Start(), c.id, hivetable.FileSpace) {
		return cmp.Or(err, ErrMoved)
	}
	return nil
}

// advance brings the directory to a commit that was made from it.
func (c *Checkout) advance(ctx context.Context, commit *versioning.Commit, found *Scan) error {
	if err := c.moveHead(ctx, commit); err != nil || c.Table == nil {
		return err
	}
	return c.update(ctx, found, false)
}

// skipBusy takes out of a scan the partitions that hold staged files, or that a second look finds changed.
func skipBusy(table *hivetable.Table, found, again *Scan) []string {
	busy := slices.AppendSeq(slices.Collect(maps.Keys(found.Busy)), maps.Keys(again.Busy))
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(found.Changes)), maps.Keys(again.Changes)) {
		if found.Changes[name] != again.Changes[name] {
			busy = append(busy, name)
		}
	}
	for i, name := range busy {
		busy[i] = table.UnitOf(name)
	}
	busy = outermost(busy)
	maps.DeleteFunc(found.Changes, func(name string, _ FileChange) bool {
		return slices.ContainsFunc(busy, func(folder string) bool { return strings.HasPrefix(name, folder) })
	})
	return busy
}

// Store copies new files to where engines cannot reach them. It returns the copies that were there already.
func (c *Checkout) Store(ctx context.Context, table *hivetable.Table, written []hivetable.File) ([]string, error) {
	var mu sync.Mutex
	var reused []string
	err := parallel.Each(ctx, ParallelFiles, written, func(ctx context.Context, file hivetable.File) error {
		stored := table.Store + "/" + file.Stored
		_, err := c.duplicate(ctx, file.Name, c.Dir.Path+"/"+file.Name, stored, file.Size)
		switch {
		case errors.Is(err, fs.ErrExist):
			mu.Lock()
			defer mu.Unlock()
			reused = append(reused, stored)
			return nil
		case errors.Is(err, files.ErrNotFound) || errors.Is(err, files.ErrChanged):
			return ErrMoved
		}
		return err
	})
	return reused, err
}

// checkStillStored guards the copies of an earlier, failed recording, which a collection takes for garbage.
func (c *Checkout) checkStillStored(ctx context.Context, w *catalog.Writer, copies []string) error {
	for _, location := range copies {
		if err := w.ReuseFiles(ctx); err != nil {
			return err
		}
		if found, err := c.Files.Exists(ctx, location); !found {
			return cmp.Or(err, ErrMoved)
		}
	}
	return nil
}

func (m *Manager) message(table *hivetable.Table, found *Scan) string {
	if log := m.logOf(table); log != nil {
		return log.Message(table, found)
	}
	status := found.status()
	if status.Removed+status.Rewritten == 0 {
		return fmt.Sprintf("Record new files of %s", table.Entry.Name)
	}
	return fmt.Sprintf("Record changed files of %s", table.Entry.Name)
}

// maxListed bounds the names in one warning.
const maxListed = 20

// warningsOf describes the damage that a scan may show, and that no engine gave Tarn a chance to prevent.
func (m *Manager) warningsOf(ctx context.Context, table *hivetable.Table, found *Scan) ([]string, error) {
	if found.Unkept != "" {
		return []string{fmt.Sprintf("The log of %s names files by an absolute path, such as %.500q. Tarn cannot keep "+
			"those, so a VACUUM, overwrite or drop of the table that owns them reaches every revision. Rewriting "+
			"the table, as with CREATE TABLE AS, gives it files of its own.", table.Entry.Name, found.Unkept)}, nil
	}
	if m.hasLog(table) {
		return nil, nil
	}
	var warnings []string
	if split := found.splitQueries(table); len(split) > 0 {
		warnings = append(warnings, fmt.Sprintf("An earlier commit holds only part of what Trino wrote to %s in "+
			"the query %s. So does any tag, branch, merge or export that was made from it: make those again "+
			"once the rest is recorded.", table.Entry.Name, listOf(split)))
	}
	gone, err := m.gonePartitions(ctx, table, found)
	if len(gone) > 0 {
		warnings = append(warnings, fmt.Sprintf("Partitions of %s count as emptied because their folders are "+
			"gone: %s. Unless an overwrite with no rows did that, copy their rows back from the commit %s, "+
			"or revert the commit that records this.", table.Entry.Name, listOf(gone), table.Reader.Commit.ID.Short()))
	}
	return warnings, err
}

func listOf(names []string) string {
	if len(names) <= maxListed {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListed], ", "), len(names)-maxListed)
}
