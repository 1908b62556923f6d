package present

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/hive/metastore"
	"github.com/tarn-catalog/tarn/catalog/internal/delta"
	"github.com/tarn-catalog/tarn/catalog/internal/hivemerge"
	"github.com/tarn-catalog/tarn/catalog/internal/hivetable"
	"github.com/tarn-catalog/tarn/catalog/internal/workdir"
)

// HiveTable describes a Hive table or view. directory is where an isolated one's files are put.
func HiveTable(table *hivetable.Table, directory string) client.Table {
	described := client.Table{
		Entry: Entry(table.Entry.Kind, table.Entry.Name), ID: table.Entry.ID, Commit: table.Reader.Commit.ID.String(), Format: catalog.Hive,
		Location: hivetable.DataLocation(&table.Table), Columns: hiveColumns(table), Partitioning: hivePartitioning(table), Properties: orEmpty(table.Parameters),
	}
	switch dialect, text := hivetable.SQL(&table.Table); {
	case table.IsView():
		described.SQL = map[string]string{dialect: text}
	case table.IsIsolated():
		described.Files, described.Location = client.Isolated, directory
	default:
		described.Files = client.Shared
	}
	return described
}

func hiveColumns(table *hivetable.Table) []client.Column {
	columns := []client.Column{}
	for _, c := range table.KnownColumns() {
		described := client.Column{Name: c.Name, Type: c.Type}
		if c.Comment != nil {
			described.Doc = *c.Comment
		}
		columns = append(columns, described)
	}
	return columns
}

func hivePartitioning(table *hivetable.Table) []string {
	names := []string{}
	for _, key := range table.PartitionKeys {
		names = append(names, key.Name)
	}
	return names
}

// hiveSide is one version of a Hive entry. The zero one stands for its absence.
type hiveSide struct {
	properties, settings map[string]string
	columns              []client.Column
	table                *hivetable.Table
}

func hiveSideOf(ctx context.Context, reader *catalog.Reader, entry *catalog.Entry) (s hiveSide, err error) {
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
	if s.table, err = hivetable.Of(reader, entry); err != nil {
		return s, err
	}
	described, storage := HiveTable(s.table, ""), s.table.Storage
	s.columns = described.Columns
	// Spark repeats the columns among the parameters.
	s.properties = hivetable.Without(s.table.Parameters, func(name string) bool {
		return hivetable.IsIncidental(name) || strings.HasPrefix(name, "spark.sql.sources.schema")
	})
	s.settings = map[string]string{
		"files": described.Files, "location": described.Location, "partitioning": strings.Join(described.Partitioning, ", "), "owner": s.table.Owner,
		"input format": storage.InputFormat, "serde": storage.SerDe.Library, "bucketing": strings.Join(storage.BucketColumns, ", "),
	}
	for name, value := range storage.SerDe.Parameters {
		if name != "path" {
			s.settings["serde property "+name] = value
		}
	}
	for dialect, text := range described.SQL {
		s.settings["sql ("+dialect+")"] = text
	}
	if s.table.IsDelta() && s.table.IsIsolated() {
		log, err := s.table.DeltaLog(ctx)
		if err != nil {
			return s, err
		}
		s.settings["delta version"] = strconv.FormatInt(log.Newest(delta.Commit), 10)
	}
	maps.DeleteFunc(s.settings, func(_, value string) bool { return value == "" })
	return s, nil
}

func addHiveDetails(ctx context.Context, readers [2]*catalog.Reader, change catalog.Change, difference *client.Difference) error {
	from, err := hiveSideOf(ctx, readers[0], change.From)
	if err != nil {
		return err
	}
	to, err := hiveSideOf(ctx, readers[1], change.To)
	if err != nil {
		return err
	}
	difference.Columns = columnChangesByName(from.columns, to.columns)
	difference.Properties, difference.Settings = valueChanges(from.properties, to.properties), valueChanges(from.settings, to.settings)
	if from.table == nil && to.table == nil {
		return nil
	}
	units, err := hivemerge.Changes(ctx, from.table, to.table)
	if err != nil {
		return err
	}
	difference.Data, err = hiveDataChange(units)
	return err
}

// columnChangesByName is for columns that have no ids, so a renamed one is dropped and added.
func columnChangesByName(from, to []client.Column) (changes []client.ColumnChange) {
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

// hiveDataChange returns nil if only statistics differ.
func hiveDataChange(units map[string]*hivemerge.Unit) (*client.DataChange, error) {
	data, names, differs := &client.DataChange{}, []string{}, false
	for _, unit := range units {
		if !unit.Matters() {
			continue
		}
		if differs = true; unit.Name != "" {
			names = append(names, unit.Name)
		}
		if unit.From == nil && unit.To != nil {
			data.Added.Partitions++
		} else if unit.From != nil && unit.To == nil {
			data.Removed.Partitions++
		}
		for _, change := range unit.Files {
			for counts, value := range map[*client.FileCounts]string{&data.Removed: change.From, &data.Added: change.To} {
				file, err := hivetable.DecodeFile(change.Key, value)
				if err != nil {
					return nil, err
				} else if file.Stored != "" && !delta.InLog(file.Name) {
					counts.DataFiles, counts.Bytes = counts.DataFiles+1, counts.Bytes+file.Size
				}
			}
		}
	}
	if !differs {
		return nil, nil
	}
	showPartitions(data, names)
	return data, nil
}

// Status describes working directories.
func Status(branch string, statuses []workdir.Status) client.Status {
	described := client.Status{Branch: branch, Directories: []client.Directory{}}
	for _, status := range statuses {
		directory := client.Directory{
			Entry: Entry(catalog.Table, status.Table), Location: status.Path,
			Added: status.Added, Removed: status.Removed, Rewritten: status.Rewritten, Busy: append([]string{}, status.Busy...),
			Warnings: status.Warnings,
		}
		if status.Commit != nil {
			directory.Commit = new(Commit(status.Commit))
		}
		if status.Problem != nil {
			directory.Problem = status.Problem.Error()
		}
		described.Directories = append(described.Directories, directory)
	}
	return described
}
