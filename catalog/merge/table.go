package merge

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/tablemerge"
)

// content is the outcome of the work on one table's files.
type content struct {
	// inputs says what it was made from. While that stays the same, so does the outcome.
	inputs    [4]string
	workspace *manifest.Workspace

	location, note, conflict string
	isOverlap                bool
	// isQuarantined means that the source has quarantined rows which the target has.
	isQuarantined bool
	// unwritten is the new metadata file, until flush has stored it and its manifests.
	unwritten *metafile.File
}

// contents outlives an attempt, so that the next one redoes only the tables that moved.
type contents struct {
	mu   sync.Mutex
	byID map[string]*content
}

func locationOf(entry *catalog.Entry) string {
	if entry == nil {
		return ""
	}
	return entry.MetadataLocation
}

// prepare gives an item's result the content that work makes, or that it made for an earlier attempt.
func (a *attempt) prepare(ctx context.Context, it *item, kind string, work func(*content) error) error {
	fresh := &content{inputs: [4]string{kind, locationOf(it.Base), locationOf(it.Source), locationOf(it.Target)}}
	a.contents.mu.Lock()
	c := a.contents.byID[it.Source.ID]
	a.contents.mu.Unlock()
	if collector := a.catalog.Collector(); c == nil || c.inputs != fresh.inputs || collector != nil && collector.CheckUnerased(ctx, it.Source) != nil {
		fresh.workspace = manifest.NewWorkspace(a.storageOf(ctx, it.entry().Name, it.Base, it.Source, it.Target))
		if c != nil {
			fresh.workspace = c.workspace
			fresh.workspace.Discard()
		}
		c = fresh
		err := work(c)
		if conflict, ok := errors.AsType[tablemerge.Conflict](err); ok {
			c.conflict = string(conflict)
			_, c.isOverlap = errors.AsType[tablemerge.Overlap](err)
		} else if err != nil {
			return err
		}
		a.contents.mu.Lock()
		a.contents.byID[it.Source.ID] = c
		a.contents.mu.Unlock()
	}
	result := *it.result
	result.MetadataLocation = c.location
	it.result, it.content, it.conflict = &result, c, c.conflict
	return nil
}

func (a *attempt) input(source, target *metafile.File) tablemerge.Input {
	return tablemerge.Input{
		Source: source.Table, Target: target.Table, SourceName: a.origin.name, TargetName: a.branch,
		Mode: a.origin.mode, Strict: a.options.Strict, Now: time.Now(),
	}
}

// mergeTable merges a table that the source changed and the target has.
func (a *attempt) mergeTable(ctx context.Context, it *item) error {
	return a.prepare(ctx, it, "merge", func(c *content) error {
		var files [3]*metafile.File
		isBaseErased := false
		for i, entry := range []*catalog.Entry{it.Base, it.Source, it.Target} {
			var err error
			if entry != nil {
				files[i], err = a.files.Of(ctx, entry)
			}
			switch {
			case i == 0 && a.origin.mode == tablemerge.Merge && errors.Is(err, catalog.ErrErased):
				isBaseErased = true
			case catalog.KindOf(err) == catalog.NoSuchFile:
				return tablemerge.Conflict("history that is needed cannot be read (" + err.Error() + ")")
			case err != nil:
				return err
			}
		}
		base, source, target := files[0], files[1], files[2]
		// An erasure gives all branches one version, with which their metadata logs begin.
		if first := firstLogged(source); isBaseErased && first == firstLogged(target) {
			var err error
			if base, err = a.files.Load(ctx, first, false); err != nil {
				return err
			}
		}
		// A table that both sides added, as by a cherry-pick, may be an earlier version of the other's.
		if base == nil && follows(source, target) {
			base = target
		} else if base == nil && follows(target, source) {
			base = source
		}
		c.isQuarantined = tablemerge.QuarantinedFrom(target.Table, source.Table)
		in := a.input(source, target)
		if base != nil {
			in.Base = base.Table
		}
		outcome, err := tablemerge.Run(ctx, c.workspace, in)
		if err != nil {
			return err
		}
		if a.origin.isOld() {
			err = a.checkDataFiles(ctx, c.workspace, target.Table, outcome.Table, 0)
		}
		if isGone(err) {
			return errFilesGone(it.Source.Name, err)
		} else if err != nil {
			return err
		}
		return a.settle(c, outcome, source, target)
	})
}

func firstLogged(file *metafile.File) string {
	if log := file.Table.MetadataLog; len(log) > 0 {
		return log[0].MetadataFile
	}
	return file.Location
}

func follows(later, earlier *metafile.File) bool {
	return slices.ContainsFunc(later.Table.MetadataLog, func(entry metadata.MetadataLogEntry) bool { return entry.MetadataFile == earlier.Location })
}

// takeTable makes a table what it is on the source, after checking that its files are still there.
func (a *attempt) takeTable(ctx context.Context, it *item) error {
	err := a.prepare(ctx, it, "take", func(c *content) error {
		source, err := a.files.Of(ctx, it.Source)
		if err != nil {
			return err
		}
		c.location = source.Location
		if err := a.checkTable(ctx, c.workspace, it.Target, source.Table); err != nil {
			return err
		}
		if it.Target == nil || it.Target.Kind != catalog.Table || it.Target.MetadataLocation == source.Location {
			return tablemerge.CheckReadable(ctx, c.workspace, source.Table)
		}
		target, err := a.files.Of(ctx, it.Target)
		if catalog.KindOf(err) == catalog.NoSuchFile || errors.Is(err, metadata.ErrInvalid) {
			c.note = "its present metadata cannot be read, and is set aside whole"
			return tablemerge.CheckReadable(ctx, c.workspace, source.Table)
		} else if err != nil {
			return err
		}
		outcome, err := tablemerge.Take(ctx, c.workspace, a.input(source, target))
		if err != nil {
			return err
		}
		return a.settle(c, outcome, source, target)
	})
	if errors.Is(err, manifest.ErrUnreadable) || catalog.KindOf(err) == catalog.NoSuchFile {
		return errFilesGone(it.Source.Name, err)
	}
	return err
}

func (a *attempt) settle(c *content, outcome tablemerge.Outcome, source, target *metafile.File) (err error) {
	c.note = outcome.Note
	switch outcome.Table {
	case source.Table:
		c.location = source.Location
	case target.Table:
		c.location = target.Location
	default:
		outcome.Table.Succeed(target.Table, target.Location, time.Now())
		if err := outcome.Table.Validate(); err != nil {
			return catalog.Errorf(catalog.Internal, "the result for %s is not valid metadata: %w", target.Table.Location, err)
		}
		if c.unwritten, err = a.files.NextTable(outcome.Table, target.Location); err != nil {
			return err
		}
		c.location = c.unwritten.Location
	}
	return nil
}

// flush stores the files of an item's result. It runs only once nothing conflicts.
func (a *attempt) flush(ctx context.Context, it *item) error {
	c := it.content
	if c == nil || c.unwritten == nil || locationOf(it.result) != c.location {
		return nil
	}
	if err := c.workspace.Flush(ctx); err != nil {
		return err
	}
	file := c.unwritten
	c.unwritten = nil
	return a.files.Write(ctx, file)
}

func (a *attempt) sameTable(ctx context.Context, x, y *catalog.Entry) (bool, error) {
	var tables [2]*metadata.Table
	for i, entry := range []*catalog.Entry{x, y} {
		file, err := a.files.Of(ctx, entry)
		if catalog.KindOf(err) == catalog.NoSuchFile {
			return false, nil
		} else if err != nil {
			return false, err
		}
		tables[i] = file.Table
	}
	return tablemerge.Same(ctx, manifest.NewWorkspace(a.storageOf(ctx, x.Name, x, y)), tables[0], tables[1])
}
