package present

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivemerge"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
)

const partitionsShown = 100

// Change says how an entry differs.
func Change(change catalog.Change) client.Change {
	entry := change.Entry()
	described := client.Change{Entry: Entry(entry.Kind, entry.Name)}
	described.Change, described.OldName = change.Describe()
	if described.OldName != "" && sameButName(*change.From, *change.To) {
		described.Change = client.Renamed
	}
	return described
}

// sameButName passes over the time that Hive's clients stamp on a renamed table.
func sameButName(from, to catalog.Entry) bool {
	if from.Format == catalog.Hive && from.Kind != catalog.Function && from.Parts == to.Parts {
		x, _ := hivetable.Of(nil, &from) // the details report one that cannot be decoded
		y, _ := hivetable.Of(nil, &to)
		return hivemerge.SameDefinition(x.Definition, y.Definition)
	}
	from.Name = to.Name
	return from.Equal(&to)
}

// Difference is Change with its details. Files that are gone or damaged leave a Problem.
func Difference(ctx context.Context, caller catalog.Caller, store *metafile.Store, readers [2]*catalog.Reader, change catalog.Change) (client.Difference, error) {
	difference := client.Difference{Change: Change(change)}
	if change.Entry().Format == catalog.Hive {
		err := addHiveDetails(ctx, readers, change, &difference)
		return difference, err
	}
	err := addDetails(ctx, caller, store, readers[1], change, &difference)
	if err != nil && (errors.Is(err, manifest.ErrUnreadable) || errors.Is(err, metadata.ErrInvalid) || catalog.KindOf(err).IsRefusal()) {
		difference.Problem, err = err.Error(), nil
	}
	return difference, err
}

// side is one version of an entry. The zero side stands for its absence.
type side struct {
	properties, settings map[string]string
	columns              []metadata.Column
	file                 *metafile.File
	table                *metadata.Table
	snapshot             *metadata.Snapshot
}

func sideOf(ctx context.Context, store *metafile.Store, entry *catalog.Entry) (side, error) {
	if entry == nil {
		return side{}, nil
	}
	if entry.Kind == catalog.Namespace {
		return side{properties: entry.Properties}, nil
	}
	file, err := store.Of(ctx, entry)
	if err != nil {
		return side{}, err
	}
	s := side{properties: file.Properties(), settings: settingsOf(file), columns: file.Schema().Columns(), table: file.Table}
	if file.Table != nil {
		s.file, s.snapshot = file, file.Table.CurrentSnapshot()
	}
	return s, nil
}

func addDetails(
	ctx context.Context, caller catalog.Caller, store *metafile.Store, at *catalog.Reader, change catalog.Change, difference *client.Difference,
) error {
	from, err := sideOf(ctx, store, change.From)
	if err != nil {
		return err
	}
	to, err := sideOf(ctx, store, change.To)
	if err != nil {
		return err
	}
	difference.Columns = columnChanges(from.columns, to.columns)
	difference.Properties = valueChanges(from.properties, to.properties)
	difference.Settings = valueChanges(from.settings, to.settings)
	storage := fileaccess.New(store, caller, at, change.Entry().Name, from.file, to.file).ForReading()
	delta, err := manifest.NewWorkspace(storage).Compare(ctx, from.snapshot, to.snapshot)
	if err == nil && !delta.IsEmpty() {
		difference.Data = dataChange(delta, from.table, to.table)
	}
	return err
}

func settingsOf(file *metafile.File) map[string]string {
	settings := map[string]string{}
	if view := file.View; view != nil {
		for dialect, text := range sqlOf(view) {
			settings["sql ("+dialect+")"] = text
		}
		settings["location"] = view.Location
		settings["default namespace"] = catalog.Name(view.CurrentVersion().DefaultNamespace).String()
	} else {
		table := file.Table
		var keys []string
		for _, field := range table.SortOrder(table.DefaultSortOrderID).Fields {
			keys = append(keys, term(table, field.Transform, field.SourceID)+" "+field.Direction+" "+field.NullOrder)
		}
		settings["sort order"] = strings.Join(keys, ", ")
		settings["partitioning"] = strings.Join(partitioning(table), ", ")
		settings["location"] = table.Location
		settings["format version"] = strconv.Itoa(table.FormatVersion)
		for name, ref := range table.Refs {
			if name != metadata.MainBranch {
				settings[ref.Type+" "+name] = "snapshot " + strconv.FormatInt(ref.SnapshotID, 10)
			}
		}
	}
	maps.DeleteFunc(settings, func(_, value string) bool { return value == "" })
	return settings
}

func valueChanges(from, to map[string]string) (changes []client.ValueChange) {
	both := maps.Collect(maps.All(from))
	maps.Copy(both, to)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		change := client.ValueChange{Name: name}
		if value, ok := from[name]; ok {
			change.From = &value
		}
		if value, ok := to[name]; ok {
			change.To = &value
		}
		if change.From == nil || change.To == nil || *change.From != *change.To {
			changes = append(changes, change)
		}
	}
	return changes
}

// columnChanges matches columns by id. One that came or went stands for all that is nested in it.
func columnChanges(from, to []metadata.Column) (changes []client.ColumnChange) {
	index := func(columns []metadata.Column) map[int]metadata.Column {
		byID := map[int]metadata.Column{-1: {}}
		for _, c := range columns {
			byID[c.Field.ID] = c
		}
		return byID
	}
	before, after := index(from), index(to)
	for _, c := range to {
		old, existed := before[c.Field.ID]
		if _, parentExisted := before[c.ParentID]; !existed && parentExisted {
			changes = append(changes, client.ColumnChange{To: new(column(c.Path, c.Field))})
		} else if existed && !sameColumn(old.Field, c.Field) {
			changes = append(changes, client.ColumnChange{From: new(column(old.Path, old.Field)), To: new(column(c.Path, c.Field))})
		}
	}
	for _, c := range from {
		_, remains := after[c.Field.ID]
		if _, parentRemains := after[c.ParentID]; !remains && parentRemains {
			changes = append(changes, client.ColumnChange{From: new(column(c.Path, c.Field))})
		}
	}
	return changes
}

func sameColumn(a, b *metadata.Field) bool {
	return a.Name == b.Name && a.Required == b.Required && a.Doc == b.Doc && a.Type.Kind == b.Type.Kind && a.Type.Primitive == b.Type.Primitive
}

func dataChange(delta *manifest.Delta, from, to *metadata.Table) *client.DataChange {
	touched := map[manifest.Partition]*metadata.Table{}
	for _, entry := range delta.Removed {
		touched[entry.Partition] = from
	}
	for _, entry := range delta.Added {
		touched[entry.Partition] = to
	}
	names := []string{}
	for partition, table := range touched {
		if name := partition.Describe(table); name != "" {
			names = append(names, name)
		}
	}
	data := &client.DataChange{Added: fileCounts(manifest.Sum(delta.Added)), Removed: fileCounts(manifest.Sum(delta.Removed))}
	showPartitions(data, names)
	return data
}

func showPartitions(data *client.DataChange, names []string) {
	slices.Sort(names)
	data.Partitions, data.PartitionCount = names[:min(len(names), partitionsShown)], len(names)
}

func fileCounts(sum manifest.Totals) client.FileCounts {
	return client.FileCounts{
		DataFiles: sum.DataFiles, Rows: sum.Rows, DeleteFiles: sum.DeleteFiles, Deletes: sum.PositionDeletes + sum.EqualityDeletes, Bytes: sum.Bytes,
	}
}
