package hive

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// SharedFilesNote goes with the export of a table that has such files.
const SharedFilesNote = "It has shared files, which are not versioned. " +
	"They are linked as they are now, and overwriting them breaks the export."

// ErrNeedsKeys refuses to export a table without its partition keys.
var ErrNeedsKeys = catalog.Invalidf("it cannot be exported unpartitioned, because its files lack its partition columns")

// LeftOutAs also keeps an export that was registered with Tarn from being exported again.
func (*Format) LeftOutAs(entry *catalog.Entry, asIceberg bool) (string, error) {
	table, err := hivetable.Of(nil, entry)
	switch {
	case err != nil:
		return "", err
	case table.Parameters[format.ExportParameter] != "":
		return "tables that an export has made", nil
	case asIceberg:
		return "Hive tables, which have no Iceberg metadata", nil
	}
	return "", nil
}

// CopyIcebergMetadata refuses.
func (*Format) CopyIcebergMetadata(context.Context, *files.Store, *catalog.Entry, string) (*metastore.Table, error) {
	return nil, catalog.Invalidf("it has no Iceberg metadata")
}

// PlanLinks plans an isolated table from its recorded files, and a shared one from its folders as they are now.
func (f *Format) PlanLinks(
	ctx context.Context, _ *files.Store, version format.Version, unpartitioned bool,
) (*format.LinkPlan, error) {
	table, err := hivetable.Of(version.Reader, version.Entry)
	if err != nil {
		return nil, err
	}
	if err := checkLinkable(table, unpartitioned); err != nil {
		return nil, err
	}
	p := &format.LinkPlan{}
	p.Define(table.Storage.SerDe.Library, table.Storage.Columns, table.PartitionKeys, table.Parameters["comment"])
	isOtherOption := func(name string) bool {
		return !strings.HasPrefix(name, "parquet.") && !strings.HasPrefix(name, "orc.")
	}
	maps.Copy(p.Definition.Parameters, hivetable.Without(table.Parameters, isOtherOption))
	p.Definition.Storage.SerDe.Parameters = hivetable.Without(table.Storage.SerDe.Parameters, isOtherOption)

	work, ctx := parallel.New(ctx, parallelListings)
	add := func(values []string, recordedIn, location string) {
		linked, found := &format.LinkPartition{Values: values}, RecordedFiles(ctx, table, recordedIn)
		p.Partitions = append(p.Partitions, linked)
		if location != "" || !table.IsIsolated() {
			p.Folders, p.HasSharedFiles = append(p.Folders, location), true
			found = ListedFiles(ctx, f.service.files, location)
		}
		work.Go(func() error { return linkFiles(linked, found) })
	}
	if len(table.PartitionKeys) == 0 {
		add(nil, "", table.Location())
	} else {
		err = eachPartition(ctx, table, PartitionQuery{}, "", func(p *foundPartition) error {
			switch name := table.Scheme().Name(p.Values); {
			case !readsAlike(p.Storage, table.Storage):
				return catalog.Invalidf("the partition %s has another format, or other columns, than the table", name)
			case strings.ContainsFunc(strings.Join(p.Values, ""), unicode.IsControl):
				return catalog.Invalidf("the partition %s has a control character in a value", name)
			}
			add(p.Values, table.FolderOf(p.key, p.stored), p.stored.Location)
			return nil
		})
	}
	err = cmp.Or(work.Wait(), err)
	if p.HasSharedFiles {
		p.Note(SharedFilesNote)
	}
	return p, err
}

func checkLinkable(table *hivetable.Table, unpartitioned bool) error {
	isPartitioned := len(table.PartitionKeys) > 0
	switch serde := table.Storage.SerDe.Library; {
	case hivetable.HasOwnLog(&table.Table):
		return catalog.Invalidf("it is a Hudi table, whose directory also holds files that are no longer its own")
	case table.Storage.InputFormat == metastore.SymlinkInputFormat:
		return catalog.Invalidf("it is a symlink table itself")
	case serde != metastore.ParquetSerDe && serde != metastore.ORCSerDe:
		return catalog.Invalidf("its files are neither Parquet nor ORC: its SerDe is %q", serde)
	case isPartitioned && !hivetable.AsksForPartitions(&table.Table):
		return catalog.Invalidf("Spark has not told the metastore of its partitions: run MSCK REPAIR TABLE")
	case isPartitioned && unpartitioned:
		return ErrNeedsKeys
	}
	return nil
}

// readsAlike lets a partition lack the columns that were added at the end since.
func readsAlike(own, table metastore.Storage) bool {
	isSame := func(a, b metastore.Column) bool { return a.Name == b.Name && a.Type == b.Type }
	return own.SerDe.Library == table.SerDe.Library && len(own.Columns) <= len(table.Columns) &&
		slices.EqualFunc(own.Columns, table.Columns[:len(own.Columns)], isSame)
}

// FoundFile is a file in a table's or partition's folder.
type FoundFile struct {
	// Name is its path below the folder.
	Name, Location string
	Size           int64
}

// RecordedFiles yields the stored copies of the files in a folder of an isolated table.
func RecordedFiles(ctx context.Context, table *hivetable.Table, folder string) iter.Seq2[FoundFile, error] {
	return func(yield func(FoundFile, error) bool) {
		for f, err := range table.Files(ctx, folder) {
			if !yield(FoundFile{strings.TrimPrefix(f.Name, folder), table.Store + "/" + f.Stored, f.Size}, err) {
				return
			}
		}
	}
}

// ListedFiles yields the files that a shared folder has now.
func ListedFiles(ctx context.Context, storage *files.Store, folder string) iter.Seq2[FoundFile, error] {
	return func(yield func(FoundFile, error) bool) {
		for f, err := range storage.List(ctx, folder) {
			if !yield(FoundFile{f.Name, strings.TrimRight(folder, "/") + "/" + f.Name, f.Size}, err) {
				return
			}
		}
	}
}

// linkFiles takes the files that an engine would read.
func linkFiles(into *format.LinkPartition, all iter.Seq2[FoundFile, error]) error {
	for f, err := range all {
		switch segments := strings.Split(f.Name, "/"); {
		case err != nil:
			return err
		case f.Size == 0 || slices.ContainsFunc(segments, metastore.IsHidden), strings.HasSuffix(f.Name, "._COPYING_"):
		case len(segments) > 1:
			return catalog.Invalidf("the file %s is in a subfolder, which some engines read and others do not", f.Name)
		case format.WhyUnlinkable(f.Location) != "":
			return catalog.Invalidf("the file %q cannot be linked: %s", f.Name, format.WhyUnlinkable(f.Location))
		default:
			into.Files = append(into.Files, format.DataFile{Location: files.Standard(f.Location)})
		}
	}
	return nil
}
