package deltamerge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/delta/deltalog"
	"github.com/tarn-catalog/tarn/catalog/format/delta/deltarows"
	"github.com/tarn-catalog/tarn/catalog/format/rowconflict"
	"github.com/tarn-catalog/tarn/catalog/rows"
)

var errBadKey = errors.New("by its key")

// rowMerge is for a table whose rows both sides have changed.
type rowMerge struct {
	*tableMerge
	// schema is nil if Tarn cannot read the table's rows, and schemaErr then says why.
	schema    *deltarows.Schema
	schemaErr error
	key       []int
	keyPaths  []string
	// filesAgree means that the source's files can simply be added and removed, unless the sides wrote the same rows.
	filesAgree, keepsEqualRows bool
	// partitionOf has the name of the partition of each file that a side has changed.
	partitionOf map[string]string
}

// mergeFiles goes by the sides' add and remove actions if that is right, and otherwise by their rows.
func (t *tableMerge) mergeFiles(ctx context.Context) error {
	if !t.source.hasWritten() || !t.target.hasWritten() && !t.bringsRowIDs() && !t.mayNotCompact() {
		return t.takeFiles()
	}
	for _, name := range t.source.added {
		if t.target.live[name] != nil {
			return t.errSameName(name)
		}
	}
	r := &rowMerge{tableMerge: t}
	r.schema, r.schemaErr = deltarows.SchemaOf(t.result.Metadata)
	r.findPartitions()
	r.filesAgree = r.doFilesAgree()
	isAsFiles, err := r.mergeRows(ctx)
	_, isConflict := errors.AsType[conflict](err)
	kind := catalog.KindOf(err)
	mayPass := ctx.Err() != nil || kind == catalog.Unavailable || kind == catalog.Overloaded
	isUnreadable := err != nil && !isConflict && !mayPass && !errors.Is(err, errBadKey)
	switch {
	case isAsFiles, isUnreadable && r.filesAgree && r.Prefer == client.Both:
		return t.takeFiles()
	case isUnreadable && r.filesAgree:
		reason := fmt.Sprintf("%s and %s may have written the same rows, and those cannot be compared: %v",
			t.SourceName, t.TargetName, err)
		return conflict{format.Merged{Conflict: reason, Hint: r.wording().AskToKeepUnchecked(), IsUnreadable: true}}
	case isUnreadable:
		reason := fmt.Sprintf("%s and %s changed the same files or partitions, and their rows cannot be compared: %v",
			t.SourceName, t.TargetName, err)
		return conflict{format.Merged{Conflict: reason, IsUnreadable: true}}
	}
	return err
}

// fileNamed returns one of the versions of a file that a side has changed.
func (r *rowMerge) fileNamed(name string) *deltalog.File {
	return cmp.Or(r.target.live[name], r.source.live[name], r.base.live[name])
}

func (r *rowMerge) changedFiles() []string {
	all := slices.Concat(r.source.added, r.source.touched, r.target.added, r.target.touched)
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// findPartitions puts all files in one if it cannot tell them apart.
func (r *rowMerge) findPartitions() {
	r.partitionOf = map[string]string{}
	if r.schemaErr != nil {
		return
	}
	for _, name := range r.changedFiles() {
		partition, err := r.schema.PartitionOf(r.fileNamed(name))
		if err != nil {
			clear(r.partitionOf)
			return
		}
		r.partitionOf[name] = partition.Name
	}
}

func (r *rowMerge) partitionsOf(names ...[]string) map[string]bool {
	partitions := map[string]bool{}
	for _, name := range slices.Concat(names...) {
		partitions[r.partitionOf[name]] = true
	}
	return partitions
}

// liesIn reports whether any of some files does in one of some partitions.
func (r *rowMerge) liesIn(partitions map[string]bool, names ...[]string) bool {
	return slices.ContainsFunc(slices.Concat(names...), func(name string) bool {
		return partitions[r.partitionOf[name]]
	})
}

func (r *rowMerge) doFilesAgree() bool {
	source, target := r.source, r.target
	isTargets := func(name string) bool {
		_, isTouched := slices.BinarySearch(target.touched, name)
		return isTouched
	}
	switch {
	case slices.ContainsFunc(source.touched, isTargets):
		return false
	case r.Mode == format.Undo:
		return true
	// Its files could store ids that the target has given to other rows.
	case r.bringsRowIDs():
		return false
	// By rows, a stream that reads the target gets the new ones alone.
	case source.OnlyAppended && source.hasCompacted:
		return false
	case r.liesIn(r.partitionsOf(source.touched, source.upserted), target.added, target.touched):
		return false
	}
	return source.OnlyAppended || !r.liesIn(r.partitionsOf(target.touched, target.upserted), source.added)
}

func (t *tableMerge) bringsRowIDs() bool {
	return t.Mode != format.Undo && t.source.state.StoresRowIDs() && t.source.hasRewrittenFiles
}

// mayNotCompact reports whether the source's compaction would pass for a delete that the table forbids.
func (t *tableMerge) mayNotCompact() bool { return t.source.hasCompacted && t.result.IsAppendOnly() }

// filesToRead leaves out those that cannot hold a row or a key that the other side has written too.
func (r *rowMerge) filesToRead() []string {
	all := r.changedFiles()
	switch {
	case !r.filesAgree:
		return all
	case len(r.source.added) == 0 && len(r.key) == 0, r.Prefer == client.Both:
		return nil
	case len(r.key) > 0:
		return all
	case r.keepsEqualRows:
		return nil
	}
	inSource, inTarget := r.partitionsOf(r.source.added), r.partitionsOf(r.target.added)
	return slices.DeleteFunc(all, func(name string) bool {
		return !inSource[r.partitionOf[name]] || !inTarget[r.partitionOf[name]]
	})
}

// couldKeepEqualRows is false if equal rows may be ones that the target got by a cherry-pick, and has moved since.
func (r *rowMerge) couldKeepEqualRows() bool {
	return r.source.OnlyAppended && r.filesAgree && !r.base.mayShareRows(r.source, r.target)
}

func (r *rowMerge) readSettings() (err error) {
	properties := r.result.Metadata.Configuration
	r.keepsEqualRows, err = rowconflict.KeepsEqualRows(properties)
	if err != nil {
		return r.errSetting(err, rowconflict.EqualRowsProperty)
	}
	r.keepsEqualRows = r.keepsEqualRows && r.couldKeepEqualRows()
	names := r.Key
	if property := strings.TrimSpace(properties[rowconflict.KeyProperty]); len(names) == 0 && property != "" {
		names = strings.Split(property, ",")
	}
	if len(names) == 0 {
		return nil
	}
	if r.schemaErr != nil {
		return r.schemaErr
	}
	r.key, r.keyPaths, err = rows.FindKey(names, r.schema.Fields)
	switch {
	case err != nil && len(r.Key) > 0:
		return catalog.Invalidf("cannot merge %s %w: %w", r.Name, errBadKey, err)
	case err != nil:
		err = fmt.Errorf("its property %s is wrong: %w", rowconflict.KeyProperty, err)
		return r.errSetting(err, rowconflict.KeyProperty)
	}
	return nil
}

func (r *rowMerge) errSetting(err error, property string) error {
	return conflict{format.Merged{Conflict: err.Error(), Hint: r.wording().AskForSetting(property)}}
}

func (r *rowMerge) wording() rowconflict.Merge {
	return rowconflict.Merge{
		RowOptions: r.RowOptions, SourceName: r.SourceName, TargetName: r.TargetName, IsSourceBranch: r.IsSourceBranch,
		Base: r.base.state.Metadata.Configuration, Source: r.source.state.Metadata.Configuration,
		Target: r.target.state.Metadata.Configuration, KeyPaths: r.keyPaths, CouldKeepEqualRows: r.couldKeepEqualRows(),
	}
}
