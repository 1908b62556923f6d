package deltamerge

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/delta/deltalog"
	"github.com/tarn-catalog/tarn/catalog/format/delta/deltarows"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
	"github.com/tarn-catalog/tarn/catalog/words"
)

const newFileBytes = 128 << 20

// mergeRows changes the result, unless it reports that the source's files can be taken as they are.
func (r *rowMerge) mergeRows(ctx context.Context) (isAsFiles bool, err error) {
	if err := r.readSettings(); err != nil {
		return false, err
	}
	names := r.filesToRead()
	if len(names) == 0 {
		return true, nil
	}
	reader := rows.NewReader(ctx, r.Storage)
	defer reader.Close()
	comparison, err := r.comparisonOf(ctx, reader, names)
	if err != nil {
		return false, err
	}
	var merged rows.Merged
	merged, r.work.staged, err = reader.Merge(ctx, comparison, r.options(), r.Progress)
	switch {
	case err != nil:
		return false, err
	case merged.Conflict != nil:
		return false, r.conflictOf(merged.Conflict)
	case merged.Combined > 0 && r.result.Metadata.RelatesColumns():
		return false, conflictf("%s and %s changed different cells of %s, which together may break a constraint or a "+
			"generated column", r.SourceName, r.TargetName, words.Count(merged.Combined, "row"))
	case merged.IsAsFiles:
		return true, nil
	}
	if len(names) == len(r.changedFiles()) {
		r.merged.MergedRows = &client.MergedRows{Added: merged.Added, Removed: merged.Removed}
	}
	if r.Mode != format.Undo {
		for _, name := range slices.Concat(r.source.touched, r.source.added) {
			r.result.StandFor(r.base.live[name], r.source.live[name])
		}
	}
	r.merged.Note = strings.Join(r.wording().Notes(merged), "; ")
	return false, cmp.Or(r.apply(merged, comparison, names), r.takeFiles(names...))
}

// options count the files that were read as whole. Any others are in partitions that one side has not added to.
func (r *rowMerge) options() rows.MergeOptions {
	options := rows.MergeOptions{
		Prefer: r.Prefer, KeepsEqualRows: r.keepsEqualRows, IsUndo: r.Mode == format.Undo, FilesAgree: r.filesAgree,
		IsWhole: true, ShownRows: r.ConflictRows, Sides: [2]rows.History{r.source.History, r.target.History},
		Output: &rows.Output{Deletes: rows.CopyOnWrite, Codec: "snappy", FileBytes: newFileBytes},
	}
	options.DoubtsKey = len(r.key) > 0 && r.Prefer == "" && !options.IsUndo && !r.filesAgree && r.target.hasWritten()
	return options
}

func (r *rowMerge) comparisonOf(ctx context.Context, reader *rows.Reader, names []string) (*rows.Comparison, error) {
	if r.schemaErr != nil {
		return nil, r.schemaErr
	}
	c := &rows.Comparison{
		Fields: r.schema.Stored, Schemas: []rows.Schema{{Fields: r.schema.Stored, IsByName: true}}, Key: r.key,
		Weights: [][2]int{{0, 1}, {1, 0}, {-1, -1}}, Seed: rand.Uint64(),
	}
	var size int64
	indexOf := map[string]int{}
	for _, name := range names {
		file, err := r.describe(ctx, reader, name)
		if err != nil {
			return nil, err
		}
		if size += file.Bytes; size > r.MaxRowBytes {
			return nil, catalog.Invalidf("they are in over %s of files, which is the server's --max-compare-size",
				words.Size(r.MaxRowBytes))
		}
		partition, _ := r.schema.PartitionOf(r.fileNamed(name)) // describe has read it
		if _, isKnown := indexOf[partition.Name]; !isKnown {
			indexOf[partition.Name] = len(c.Partitions)
			c.Partitions = append(c.Partitions, partition)
		}
		file.Partition = indexOf[partition.Name]
		c.Files = append(c.Files, file)
	}
	return c, r.markReplacements(c.Partitions, names)
}

func (r *rowMerge) describe(ctx context.Context, reader *rows.Reader, name string) (rows.VersionedFile, error) {
	versions := []*version{r.target.version, r.source.version, r.base}
	for _, v := range versions {
		// Its rows could be another table's, which the caller may not read.
		if file := v.live[name]; file != nil && file.Absolute() != "" {
			return rows.VersionedFile{}, catalog.Invalidf("%s lies outside the table's directory", file.Absolute())
		}
	}
	locate := func(name string) string {
		return cmp.Or(r.target.locate(name), r.source.locate(name), r.base.locate(name))
	}
	described, err := r.schema.Describe(ctx, reader, r.fileNamed(name), locate)
	for i := 0; i < len(versions) && err == nil; i++ {
		file, in := versions[i].live[name], rows.Versions(1<<i)
		if file == nil {
			continue
		}
		var deletes []rows.DeleteFile
		deletes, err = deltarows.DeletesOf(file, in, locate)
		described.In, described.Deletes = described.In|in, append(described.Deletes, deletes...)
	}
	own := r.source.live[name]
	described.MayAdopt = own != nil && own.Vector() == nil && r.target.live[name] == nil && !r.bringsRowIDs()
	return described, err
}

// markReplacements tells which partitions a side has replaced, or may have emptied.
func (r *rowMerge) markReplacements(partitions []rows.Partition, read []string) error {
	if len(r.key) > 0 || r.filesAgree || r.Mode == format.Undo {
		return nil
	}
	hasOthers := map[string]bool{}
	for name, file := range r.base.live {
		if _, isRead := slices.BinarySearch(read, name); isRead {
			continue
		}
		partition, err := r.schema.PartitionOf(file)
		if err != nil {
			return err
		}
		hasOthers[partition.Name] = true
	}
	bySource, byTarget := r.partitionsOf(r.source.overwritten), r.partitionsOf(r.target.overwritten)
	for i, partition := range partitions {
		partitions[i].IsWhole = !hasOthers[partition.Name]
		partitions[i].IsReplaced = [2]bool{bySource[partition.Name], byTarget[partition.Name]}
	}
	return nil
}

func (r *rowMerge) apply(merged rows.Merged, c *rows.Comparison, names []string) error {
	for _, index := range merged.Dropped {
		r.result.Remove(r.target.live[names[index]])
	}
	for _, index := range merged.Adopted {
		if err := r.bring(r.source.live[names[index]]); err != nil {
			return err
		}
	}
	for _, written := range merged.Written {
		values, err := r.partitionValuesOf(merged.Partitions[written.Partition], c, names)
		if err != nil {
			return err
		}
		file := deltalog.NewFile(r.work.addRows(written), values, written.Rows, written.Bytes, time.Now())
		r.result.Add(file, written.Rows)
	}
	return nil
}

// partitionValuesOf spells each value as a file that has it does. A row that has got cells of both sides can lie in a
// partition that neither has.
func (r *rowMerge) partitionValuesOf(
	partition rows.Partition, c *rows.Comparison, names []string,
) (map[string]*string, error) {
	values := map[string]*string{}
	for _, value := range partition.Values {
		hasIt := func(file rows.VersionedFile) bool { return file.Constants[value.SourceID] == value.Constant }
		holder := slices.IndexFunc(c.Files, hasIt)
		if holder < 0 {
			return nil, catalog.Errorf(catalog.Internal, "a merged row has the partition value %q of no file",
				value.Text)
		}
		isColumn := func(field *datatype.Field) bool { return field.ID == value.SourceID }
		column := r.schema.Stored[slices.IndexFunc(r.schema.Stored, isColumn)].Name
		values[column] = r.fileNamed(names[holder]).PartitionValues[column]
	}
	return values, nil
}

func (r *rowMerge) conflictOf(c *rows.Conflict) error {
	shown := c.RowConflicts
	shown.Key = append([]string{}, r.keyPaths...)
	for i, field := range r.schema.Fields {
		shown.Columns = append(shown.Columns, client.Column{Name: field.Name, Type: field.Type.String()})
		if at := slices.Index(c.SuggestedKey, r.schema.Stored[i].Name); at >= 0 {
			c.SuggestedKey[at] = field.Name
		}
	}
	reason, hint := r.wording().Explain(c)
	return conflict{format.Merged{Conflict: reason, Hint: hint, Rows: &shown}}
}
