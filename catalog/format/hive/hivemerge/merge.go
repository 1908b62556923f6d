package hivemerge

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/internal/threeway"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// tableMerge is a table or view that both sides have. base is nil if both added it.
type tableMerge struct {
	format.MergeInput
	base, source, target *hivetable.Table
	storage              *files.Store
	// picks is nil until a unit has needed it.
	picks *pickedFiles
}

func newTableMerge(in format.MergeInput, storage *files.Store) (*tableMerge, error) {
	base, baseErr := open(in.Base)
	source, sourceErr := open(in.Source)
	target, targetErr := open(in.Target)
	m := &tableMerge{MergeInput: in, base: base, source: source, target: target, storage: storage}
	return m, cmp.Or(baseErr, sourceErr, targetErr)
}

// isStrict reports whether it is a conflict if both sides changed any partitions or files.
func (m *tableMerge) isStrict() bool {
	isAskedFor := m.Strict || format.AsksForStrict(m.source.Parameters) || format.AsksForStrict(m.target.Parameters)
	return isAskedFor && m.Mode != format.Undo
}

// run merges the source's changes into the target.
func (m *tableMerge) run(ctx context.Context) (format.Merged, error) {
	theirs, err := Changes(ctx, m.base, m.source)
	if err != nil {
		return format.Merged{}, err
	}
	ours, err := Changes(ctx, m.base, m.target)
	if err != nil {
		return format.Merged{}, err
	}
	definition, conflict := m.mergeDefinitions(anyMatters(theirs), anyMatters(ours))
	if conflict != "" {
		return format.Merged{Conflict: conflict}, nil
	}
	edits := hivetable.Edits{}
	contested := map[string]refusal{}
	for _, name := range append(crossedFolders(theirs, ours), crossedFolders(ours, theirs)...) {
		contested[name] = bothChanged
	}
	for _, name := range renamedApart(theirs, ours) {
		contested[name] = renamed
	}
	for id, their := range theirs {
		refused, err := m.mergeUnit(ctx, their, ours[id], edits)
		if err != nil {
			return format.Merged{}, err
		}
		if refused != accepted {
			contested[their.Name] = refused
		}
	}
	if len(contested) > 0 {
		return m.conflictOver(contested), nil
	}
	if anyMatters(theirs) && anyMatters(ours) && len(definition.PartitionKeys) > 0 {
		edits[hivetable.StatisticsSpace] = "" // neither side's describe the whole
	}
	result := *m.target.Entry
	result.Definition = definition.Encode()
	return format.Merged{Entry: &result, Edits: edits}, nil
}

// mergeUnit brings the source's change to one unit. our is the target's, or nil.
func (m *tableMerge) mergeUnit(ctx context.Context, their, our *Unit, edits hivetable.Edits) (refusal, error) {
	switch {
	case our == nil || their.Matters() && !our.Matters():
		return accepted, m.take(ctx, their, edits)
	case their.Matters() && !their.endsLike(our):
		return m.mergeFiles(ctx, their, our, edits)
	case !our.Matters() && their.countsOtherwise(our):
		return bothChanged, nil
	}
	return accepted, nil
}

// take makes a unit what it is on the source, where the target changed nothing in it that matters.
func (m *tableMerge) take(ctx context.Context, unit *Unit, edits hivetable.Edits) (err error) {
	for _, file := range unit.Files {
		edits[file.Key] = file.To
	}
	if unit.key == "" && unit.Name != "" {
		return nil
	}
	keys := []string{hivetable.StatisticsSpace + unit.key}
	if unit.key != "" {
		keys = append(keys, hivetable.PartitionSpace+unit.key)
		partition, err := m.source.Partition(ctx, unit.key)
		if err != nil {
			return err
		}
		if partition != nil {
			keys = append(keys, hivetable.StorageSpace+partition.Storage)
		}
	}
	for _, key := range keys {
		edits[key], err = m.source.Reader.Part(ctx, m.source.Entry.ID, key)
		if err != nil {
			return err
		}
	}
	return nil
}

// endsLike reports whether two changes to one unit lead to the same, as after a cherry-pick.
func (u *Unit) endsLike(other *Unit) bool {
	sameFiles := slices.Equal(u.Files, other.Files)
	base := cmp.Or(u.From, other.From)
	end := func(side *Unit) *hivetable.Partition {
		if side.From == nil && side.To == nil {
			return base
		}
		return side.To
	}
	return sameFiles && samePartition(end(u), end(other)) && !u.countsOtherwise(other)
}

// countsOtherwise reports whether both sides gave a statistic new values that differ. Where files are
// not versioned, nothing else shows that both wrote the partition.
func (u *Unit) countsOtherwise(other *Unit) bool {
	if u.To == nil || other.To == nil {
		return false
	}
	var base map[string]string
	if u.From != nil {
		base = u.From.Parameters
	}
	_, keys := threeway.Map(base, u.To.Parameters, other.To.Parameters)
	return slices.ContainsFunc(keys, func(key string) bool {
		return hivetable.IsStatistic(key) && u.To.Parameters[key] != "" && other.To.Parameters[key] != ""
	})
}

// mergeDefinitions is told whether each side changed partitions or files.
func (m *tableMerge) mergeDefinitions(sourceWrote, targetWrote bool) (merged hivetable.Definition, conflict string) {
	var base hivetable.Definition
	if m.base != nil {
		base = m.base.Definition
	}
	source, target := m.source.Definition, m.target.Definition
	const dataAndLayout = "%s changed its data, and %s its columns, format or location"
	switch {
	case m.isStrict() && sourceWrote && targetWrote:
		return merged, fmt.Sprintf("both %s and %s changed it, and the merge is strict", m.SourceName, m.TargetName)
	case m.base != nil && sourceWrote && readsOtherwise(base, target) && readsOtherwise(source, target):
		return merged, fmt.Sprintf(dataAndLayout, m.SourceName, m.TargetName)
	case m.base != nil && targetWrote && readsOtherwise(base, source) && readsOtherwise(target, source):
		return merged, fmt.Sprintf(dataAndLayout, m.TargetName, m.SourceName)
	}

	merged = target
	var contested []string
	merged.Storage = pick(&contested, "columns", base.Storage, source.Storage, target.Storage)
	merged.PartitionKeys = pick(&contested, "partition keys",
		base.PartitionKeys, source.PartitionKeys, target.PartitionKeys)
	merged.Owner = pick(&contested, "owner", base.Owner, source.Owner, target.Owner)
	merged.OwnerType = pick(&contested, "kind of owner", base.OwnerType, source.OwnerType, target.OwnerType)
	merged.Retention = pick(&contested, "retention", base.Retention, source.Retention, target.Retention)
	merged.Type = pick(&contested, "type", base.Type, source.Type, target.Type)
	merged.OriginalText = pick(&contested, "text", base.OriginalText, source.OriginalText, target.OriginalText)
	merged.ExpandedText = pick(&contested, "expanded text", base.ExpandedText, source.ExpandedText, target.ExpandedText)
	merged.Store = pick(&contested, "mode", base.Store, source.Store, target.Store)
	var keys []string
	merged.Parameters, keys = threeway.Map(base.Parameters, source.Parameters, target.Parameters)
	for _, key := range slices.DeleteFunc(keys, hivetable.IsIncidental) {
		contested = append(contested, "property "+key)
	}
	if contested != nil {
		slices.Sort(contested)
		return merged, fmt.Sprintf("%s and %s change its %s in different ways",
			m.SourceName, m.TargetName, strings.Join(contested, ", "))
	}
	// Statistics hold only for the data that they were taken from.
	merged.Parameters = hivetable.Without(merged.Parameters, hivetable.IsStatistic)
	targetCounted := !maps.Equal(statisticsAmong(base.Parameters), statisticsAmong(target.Parameters))
	switch {
	case sourceWrote && targetWrote:
	case sourceWrote || !targetWrote && !targetCounted:
		maps.Copy(merged.Parameters, statisticsAmong(source.Parameters))
	default:
		maps.Copy(merged.Parameters, statisticsAmong(target.Parameters))
	}
	return merged, ""
}

// pick merges one field of a definition, and lists it as contested if the sides change it in different ways.
func pick[T any](contested *[]string, what string, base, source, target T) T {
	picked, ok := threeway.PickFunc(base, source, target, func(a, b T) bool { return reflect.DeepEqual(a, b) })
	if !ok {
		*contested = append(*contested, what)
	}
	return picked
}

func statisticsAmong(parameters map[string]string) map[string]string {
	return hivetable.Without(parameters, func(name string) bool { return !hivetable.IsStatistic(name) })
}

// readsOtherwise reports whether files written for one definition could give other rows under another.
// Columns added at the end and comments make no difference.
func readsOtherwise(written, read hivetable.Definition) bool {
	sameColumn := func(a, b metastore.Column) bool { return a.Name == b.Name && a.Type == b.Type }
	if lostColumn(written, read) != "" {
		return true
	}
	written.Storage.Columns, read.Storage.Columns = nil, nil
	return !reflect.DeepEqual(written.Storage, read.Storage) ||
		!slices.EqualFunc(written.PartitionKeys, read.PartitionKeys, sameColumn)
}
