// Package present turns what the catalog holds into the types of Tarn's own API. It may import the
// API's client package, and catalog and what is below it.
package present

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/versioning"
)

// Entry names an entry.
func Entry(kind catalog.Kind, name catalog.Name) client.Entry {
	return client.Entry{Kind: string(kind), Name: name.String(), Path: name}
}

// Commit describes a commit.
func Commit(commit *versioning.Commit) client.Commit {
	parents := make([]string, len(commit.Parents))
	for i, parent := range commit.Parents {
		parents[i] = parent.String()
	}
	return client.Commit{
		ID: commit.ID.String(), Parents: parents, Author: commit.Author, Time: commit.Time, Message: commit.Message, Meta: orEmpty(commit.Meta),
	}
}

// Ref describes a ref whose head is the given commit.
func Ref(ref versioning.Ref, head *versioning.Commit) client.Ref {
	return client.Ref{
		Name: ref.Name, Kind: client.RefKind(ref.Kind), Head: Commit(head), Author: ref.Author, Message: ref.Message,
		Meta: orEmpty(ref.Meta), CreatedAt: ref.CreatedAt, ExpiresAt: ref.ExpiresAt,
	}
}

// orEmpty keeps null out of replies.
func orEmpty(values map[string]string) map[string]string {
	if values == nil {
		return map[string]string{}
	}
	return values
}

// Table describes a table or view.
func Table(at *versioning.Commit, entry *catalog.Entry, file *metafile.File) client.Table {
	described := client.Table{
		Entry: Entry(entry.Kind, entry.Name), ID: entry.ID, Commit: at.ID.String(), Format: entry.Format,
		MetadataLocation: file.Location, Columns: topColumns(file.Schema()), Partitioning: []string{},
		Properties: orEmpty(file.Properties()),
	}
	if view := file.View; view != nil {
		described.FormatVersion, described.Location, described.SQL = view.FormatVersion, view.Location, sqlOf(view)
		return described
	}
	table := file.Table
	described.FormatVersion, described.Location, described.Partitioning = table.FormatVersion, table.Location, partitioning(table)
	if snapshot := table.CurrentSnapshot(); snapshot != nil {
		described.Snapshot = new(snapshotOf(snapshot))
	}
	return described
}

func snapshotOf(snapshot *metadata.Snapshot) client.Snapshot {
	total := func(key string) *int64 {
		if count, err := strconv.ParseInt(snapshot.Summary[key], 10, 64); err == nil {
			return &count
		}
		return nil
	}
	return client.Snapshot{
		ID: snapshot.ID, Time: time.UnixMilli(snapshot.TimestampMS).UTC(), Operation: snapshot.Operation(), Rows: total("total-records"),
		DataFiles: total("total-data-files"), DeleteFiles: total("total-delete-files"), Bytes: total("total-files-size"),
	}
}

// Snapshots describes up to limit snapshots of a table's lineage.
func Snapshots(file *metafile.File, limit int) client.SnapshotList {
	list := client.SnapshotList{Snapshots: []client.Snapshot{}}
	if file.Table == nil {
		return list
	}
	unvisited := map[int64]*metadata.Snapshot{}
	for _, snapshot := range file.Table.Snapshots {
		unvisited[snapshot.ID] = snapshot
	}
	for snapshot := file.Table.CurrentSnapshot(); snapshot != nil; snapshot = unvisited[*snapshot.ParentID] {
		delete(unvisited, snapshot.ID)
		if list.Total++; list.Total <= limit {
			list.Snapshots = append(list.Snapshots, snapshotOf(snapshot))
		}
		if snapshot.ParentID == nil {
			break
		}
	}
	return list
}

// Rows describes rows of a table.
func Rows(at *versioning.Commit, file *metafile.File, rows [][]json.RawMessage) client.Rows {
	return client.Rows{Commit: at.ID.String(), Columns: topColumns(file.Schema()), Rows: append([][]json.RawMessage{}, rows...)}
}

func topColumns(schema *metadata.Schema) []client.Column {
	columns := make([]client.Column, len(schema.Fields))
	for i, field := range schema.Fields {
		columns[i] = column(field.Name, field)
	}
	return columns
}

func column(name string, field *metadata.Field) client.Column {
	return client.Column{Name: name, Type: field.Type.String(), Required: field.Required, Doc: field.Doc}
}

func sqlOf(view *metadata.View) map[string]string {
	texts := map[string]string{}
	for _, representation := range view.CurrentVersion().Representations {
		if representation.Type == "sql" {
			texts[representation.Dialect] = representation.SQL
		}
	}
	return texts
}

func partitioning(table *metadata.Table) []string {
	terms := []string{}
	for _, field := range table.DefaultSpec().Fields {
		if field.Transform != "void" {
			terms = append(terms, term(table, field.Transform, field.SourceID))
		}
	}
	return terms
}

// term spells a transform as SQL does, such as day(ts) or bucket(16, id).
func term(table *metadata.Table, transform string, sourceID int) string {
	name := ""
	for _, column := range table.CurrentSchema().Columns() {
		if column.Field.ID == sourceID {
			name = column.Path
		}
	}
	name = cmp.Or(name, fmt.Sprintf("column %d", sourceID))
	if transform == "identity" {
		return name
	}
	if function, width, ok := strings.Cut(strings.TrimSuffix(transform, "]"), "["); ok {
		return fmt.Sprintf("%s(%s, %s)", function, width, name)
	}
	return fmt.Sprintf("%s(%s)", transform, name)
}
