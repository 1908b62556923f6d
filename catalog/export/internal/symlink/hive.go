package symlink

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/partition"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

const sharedNote = "It has shared files, which are not versioned. They are linked as they are now, and overwriting them breaks the export."

var errNeedsKeys = invalid("it cannot be exported unpartitioned, because its files lack its partition columns")

// PlanHive plans a Hive table: an isolated one from its recorded files, a shared one from its folders as they are now.
func PlanHive(ctx context.Context, storage *files.Store, table *hivetable.Table, unpartitioned bool) (*Plan, error) {
	if table.IsDelta() {
		return planDelta(ctx, storage, table, unpartitioned)
	} else if err := checkHive(table, unpartitioned); err != nil {
		return nil, err
	}
	p := &Plan{IsVersioned: true}
	p.Definition = newDefinition(table.Storage.SerDe.Library, table.Storage.Columns, table.PartitionKeys, table.Parameters["comment"])
	isOtherOption := func(name string) bool {
		return !strings.HasPrefix(name, "parquet.") && !strings.HasPrefix(name, "orc.")
	}
	maps.Copy(p.Definition.Parameters, hivetable.Without(table.Parameters, isOtherOption))
	p.Definition.Storage.SerDe.Parameters = hivetable.Without(table.Storage.SerDe.Parameters, isOtherOption)

	work, ctx := parallel.New(ctx, parallelFiles)
	add := func(values []string, recordedIn, location string) {
		g, found := &group{values: values}, recorded(ctx, table, recordedIn)
		if p.groups = append(p.groups, g); location != "" || !table.IsIsolated() {
			p.Folders, p.IsVersioned, found = append(p.Folders, location), false, listed(ctx, storage, location)
		}
		work.Go(func() error { return g.collect(found) })
	}
	var err error
	if len(table.PartitionKeys) == 0 {
		add(nil, "", hivetable.DataLocation(&table.Table))
	} else {
		err = eachPartition(ctx, table, add)
	}
	if failure := work.Wait(); failure != nil {
		return nil, failure
	}
	if !p.IsVersioned {
		p.note(sharedNote)
	}
	return p, err
}

func checkHive(table *hivetable.Table, unpartitioned bool) error {
	isPartitioned := len(table.PartitionKeys) > 0
	switch serde := table.Storage.SerDe.Library; {
	case hivetable.HasOwnLog(&table.Table):
		return invalid("it is a Hudi table, whose directory also holds files that are no longer its own")
	case table.Storage.InputFormat == inputFormat:
		return invalid("it is a symlink table itself")
	case serde != parquetSerDe && serde != orcSerDe:
		return invalid("its files are neither Parquet nor ORC: its SerDe is %q", serde)
	case isPartitioned && !hivetable.AsksForPartitions(&table.Table):
		return invalid("Spark has not told the metastore of its partitions: run MSCK REPAIR TABLE")
	case isPartitioned && unpartitioned:
		return errNeedsKeys
	}
	return nil
}

func eachPartition(ctx context.Context, table *hivetable.Table, visit func(values []string, recordedIn, location string)) error {
	for part, err := range table.Select(ctx, partition.Selection{}) {
		if err != nil {
			return err
		}
		stored, err := hivetable.DecodePartition(part.Value)
		if err != nil {
			return err
		}
		restored, err := table.Restore(ctx, part.Key, stored, "")
		if err != nil {
			return err
		}
		switch name := table.Scheme().Name(restored.Values); {
		case !readsAlike(restored.Storage, table.Storage):
			return invalid("the partition %s has another format, or other columns, than the table", name)
		case strings.ContainsFunc(strings.Join(restored.Values, ""), unicode.IsControl):
			return invalid("the partition %s has a control character in a value", name)
		}
		visit(restored.Values, table.FolderOf(part.Key, stored), stored.Location)
	}
	return nil
}

// readsAlike lets a partition lack the columns that were added at the end since.
func readsAlike(own, table metastore.Storage) bool {
	return own.SerDe.Library == table.SerDe.Library && len(own.Columns) <= len(table.Columns) &&
		slices.EqualFunc(own.Columns, table.Columns[:len(own.Columns)], func(a, b metastore.Column) bool { return a.Name == b.Name && a.Type == b.Type })
}

// found is a file in a table's or partition's folder.
type found struct {
	// name is its path below the folder.
	name, location string
	size           int64
}

func recorded(ctx context.Context, table *hivetable.Table, folder string) iter.Seq2[found, error] {
	return func(yield func(found, error) bool) {
		for f, err := range table.Files(ctx, folder) {
			if !yield(found{strings.TrimPrefix(f.Name, folder), table.Store + "/" + f.Stored, f.Size}, err) {
				return
			}
		}
	}
}

func listed(ctx context.Context, storage *files.Store, folder string) iter.Seq2[found, error] {
	return func(yield func(found, error) bool) {
		for f, err := range storage.List(ctx, folder) {
			if !yield(found{f.Name, strings.TrimRight(folder, "/") + "/" + f.Name, f.Size}, err) {
				return
			}
		}
	}
}

// collect takes the files that an engine would read.
func (g *group) collect(all iter.Seq2[found, error]) error {
	for f, err := range all {
		switch segments := strings.Split(f.name, "/"); {
		case err != nil:
			return err
		case f.size == 0 || slices.ContainsFunc(segments, isHidden) || strings.HasSuffix(f.name, "._COPYING_"):
		case len(segments) > 1:
			return invalid("the file %s is in a subfolder, which some engines read and others do not", f.name)
		case unlistable(f.location) != "":
			return invalid("the file %q cannot be linked: %s", f.name, unlistable(f.location))
		default:
			g.files = append(g.files, file{location: files.Standard(f.location)})
		}
	}
	return nil
}
