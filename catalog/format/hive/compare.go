package hive

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivemerge"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// IsSameButName passes over the time that Hive's clients stamp on a renamed table.
func (*Format) IsSameButName(from, to *catalog.Entry) bool {
	if from.Kind == catalog.Function || from.Parts != to.Parts {
		renamed := *from
		renamed.Name = to.Name
		return renamed.Equal(to)
	}
	x, _ := hivetable.Of(nil, from) // Compare reports one that cannot be decoded
	y, _ := hivetable.Of(nil, to)
	return hivemerge.SameDefinition(x.Definition, y.Definition)
}

// Compare counts partitions and recorded files.
func (f *Format) Compare(
	ctx context.Context, before, after format.Version, _ *fileaccess.Guard,
) (comparison format.Comparison, err error) {
	from, err := f.sideOf(ctx, before.Reader, before.Entry)
	if err != nil {
		return comparison, err
	}
	to, err := f.sideOf(ctx, after.Reader, after.Entry)
	if err != nil {
		return comparison, err
	}
	comparison.Columns = columnChanges(from.columns, to.columns)
	comparison.Properties = format.CompareValues(from.properties, to.properties)
	comparison.Settings = format.CompareValues(from.settings, to.settings)
	comparison.RowsUnknown = from.isTable() || to.isTable()
	comparison.FilesUnknown = from.isShared() || to.isShared()
	if from.table == nil && to.table == nil {
		return comparison, nil
	}
	units, err := hivemerge.Changes(ctx, from.table, to.table)
	if err != nil {
		return comparison, err
	}
	comparison.Data, err = f.dataChange(units)
	return comparison, err
}

func (s side) isTable() bool  { return s.table != nil && s.table.Entry.Kind == catalog.Table }
func (s side) isShared() bool { return s.isTable() && !s.table.IsIsolated() }

// side is one version of a Hive entry. The zero one stands for its absence.
type side struct {
	properties, settings map[string]string
	columns              []client.Column
	table                *hivetable.Table
}

func (f *Format) sideOf(ctx context.Context, reader *catalog.Reader, entry *catalog.Entry) (s side, err error) {
	if entry == nil {
		return s, nil
	}
	if entry.Kind == catalog.Function {
		var function metastore.Function
		err = json.Unmarshal(entry.Definition, &function)
		s.settings = map[string]string{"class": function.Class}
		for i, resource := range function.Resources {
			s.settings["resource "+strconv.Itoa(i+1)] = resource.URI
		}
		return s, err
	}
	s.table, err = hivetable.Of(reader, entry)
	if err != nil {
		return s, err
	}
	described, storage := f.describe(s.table, ""), s.table.Storage
	s.columns = described.Columns
	// Spark repeats the columns among the parameters.
	s.properties = hivetable.Without(s.table.Parameters, func(name string) bool {
		return hivetable.IsIncidental(name) || strings.HasPrefix(name, "spark.sql.sources.schema")
	})
	s.settings = map[string]string{
		"files": described.Files, "location": described.Location, "owner": s.table.Owner,
		"partitioning": strings.Join(described.Partitioning, ", "), "input format": storage.InputFormat,
		"serde": storage.SerDe.Library, "bucketing": strings.Join(storage.BucketColumns, ", "),
	}
	for name, value := range storage.SerDe.Parameters {
		if name != "path" {
			s.settings["serde property "+name] = value
		}
	}
	for dialect, text := range described.SQL {
		s.settings["sql ("+dialect+")"] = text
	}
	if log := f.logs.Of(&s.table.Definition); log != nil && s.table.IsIsolated() {
		version, err := log.Version(ctx, s.table)
		if err != nil {
			return s, err
		}
		s.settings[strings.ToLower(log.Name())+" version"] = version
	}
	maps.DeleteFunc(s.settings, func(_, value string) bool { return value == "" })
	return s, nil
}

// columnChanges is for columns that have no ids, so a renamed one is dropped and added.
func columnChanges(from, to []client.Column) (changes []client.ColumnChange) {
	find := func(columns []client.Column, name string) *client.Column {
		if i := slices.IndexFunc(columns, func(c client.Column) bool { return c.Name == name }); i >= 0 {
			return &columns[i]
		}
		return nil
	}
	for _, c := range to {
		if old := find(from, c.Name); old == nil || *old != c {
			changes = append(changes, client.ColumnChange{From: old, To: &c})
		}
	}
	for _, c := range from {
		if find(to, c.Name) == nil {
			changes = append(changes, client.ColumnChange{From: &c})
		}
	}
	return changes
}

// dataChange returns nil if only statistics differ.
func (f *Format) dataChange(units map[string]*hivemerge.Unit) (*client.DataChange, error) {
	data, names, differs := &client.DataChange{}, []string{}, false
	for _, unit := range units {
		if !unit.Matters() {
			continue
		}
		differs = true
		if unit.Name != "" {
			names = append(names, unit.Name)
		}
		if unit.From == nil && unit.To != nil {
			data.Added.Partitions++
		} else if unit.From != nil && unit.To == nil {
			data.Removed.Partitions++
		}
		for _, change := range unit.Files {
			err := cmp.Or(f.count(&data.Removed, change.Key, change.From), f.count(&data.Added, change.Key, change.To))
			if err != nil {
				return nil, err
			}
		}
	}
	if !differs {
		return nil, nil
	}
	format.ShowPartitions(data, names)
	return data, nil
}

// count adds a recorded file, unless it is absent or part of a log.
func (f *Format) count(counts *client.FileCounts, key, value string) error {
	file, err := hivetable.DecodeFile(key, value)
	if file.Stored != "" && f.logs.Classify(file.Name) == workdir.NotInLog {
		counts.DataFiles, counts.Bytes = counts.DataFiles+1, counts.Bytes+file.Size
	}
	return err
}
