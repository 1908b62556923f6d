package format

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// Checker tells checks about tables.
type Checker interface {
	// Columns returns a table's at every depth, and those of its earlier schemas whose names are free now. With
	// acrossFormats they are as a metastore would have them, so that those of two formats can be compared.
	Columns(ctx context.Context, table *catalog.Entry, acrossFormats bool) (current, dropped []Column, err error)
	// OnlyAppended reports whether a table has had nothing but appends and compactions between two versions.
	OnlyAppended(ctx context.Context, earlier, later *catalog.Entry) (bool, error)
	// InTrino says how Trino reads a table.
	InTrino(table *catalog.Entry) (TrinoTable, error)
	// NewRowReader serves one table through all attempts to commit a change. It may return ErrRowsUnreadable.
	NewRowReader(guard *fileaccess.Guard, scanner *rows.Scanner) (RowReader, error)
}

// What a format says of a table that it cannot look into.
var (
	ErrHiddenColumns = errors.New("its columns are in its own log or properties, not in the metastore: " +
		"name this table under except")
	ErrRowsUnreadable = errors.New("Tarn reads only the rows of Iceberg tables: " + //nolint:staticcheck // a name
		"use a sql check, and name this table under except")
)

// Column is one of a table's, at any depth.
type Column struct {
	// ID is 0 where columns are known by name alone.
	ID               int
	Path, Name, Type string
	IsRequired       bool
}

var hiveFieldName = regexp.MustCompile("[<,]\\s*`?([^<>,:`]+)`?\\s*:")

// HiveColumns returns a column that has a type in Hive's spelling, and the fields inside it.
func HiveColumns(name, hiveType string) []Column {
	columns := []Column{{Path: name, Name: name, Type: strings.ToLower(strings.ReplaceAll(hiveType, " ", ""))}}
	for _, match := range hiveFieldName.FindAllStringSubmatch(hiveType, -1) {
		columns = append(columns, Column{Path: name + "." + match[1], Name: match[1]})
	}
	return columns
}

// TrinoTable says whether Trino would run a query that a table holds, and whether it takes its Hive catalog.
type TrinoTable struct{ IsView, NeedsHiveCatalog bool }

// RowReader opens versions of one table.
type RowReader interface {
	Open(ctx context.Context, table *catalog.Entry) (TableRows, error)
}

// TableRows is the rows of one version. Earlier is the same table before a change, in the same format, or nil.
type TableRows interface {
	Fields() []*datatype.Field
	// Count returns how many rows deletes leave.
	Count(ctx context.Context) (int64, error)
	// HasSameRows reports whether a change leaves the files alone, and how the columns with some ids are read.
	HasSameRows(earlier TableRows, ids []int) bool
	// CountChanges reads no data file, so its Rows are the FileRows.
	CountChanges(ctx context.Context, earlier TableRows) (added, removed *Totals, err error)
	// Greatest returns that value of a date or timestamp column, or one that isEnough, or nil for only nulls.
	Greatest(ctx context.Context, earlier TableRows, column *rows.Test, isEnough func(int64) bool) (*int64, error)
	// ExamineAdded holds the rows that a change brings to some rules. With isAllNew, that is every row. Key, unless
	// empty, overrules the table's own in telling updates from inserts.
	ExamineAdded(
		ctx context.Context, earlier TableRows, rules []rows.Rule, key []string, isAllNew bool,
	) (AddedRows, error)
	// FindDuplicates looks for rows that a change brings whose key another row has too. Without columns, that is the
	// table's own key.
	FindDuplicates(ctx context.Context, earlier TableRows, columns []string) (Duplicates, error)
	Close()
}

// Duplicates is the rows that share a key, with the paths of its columns and the number of files that were read.
type Duplicates struct {
	rows.Duplicates
	Key   []string
	Files int
}

// Totals counts one side of a change. Its JSON is part of what webhooks get.
type Totals struct {
	Rows        int64 `json:"rows"`
	FileRows    int64 `json:"file_rows"`
	DataFiles   int64 `json:"data_files"`
	DeleteFiles int64 `json:"delete_files"`
}

// AddedRows is the rows that a change brings. It lasts until its TableRows is closed.
type AddedRows interface {
	// Examined returns what is in each file that statistics did not clear, and how many files there are in all.
	Examined() (read []rows.Examined, files int)
	Count(ctx context.Context) (int64, error)
	// Quarantine writes the table without the offenders of some checks, and its quarantine table with them. A row that
	// breaks several goes under the first. It returns the entries for the caller to put.
	Quarantine(ctx context.Context, w *catalog.Writer, run string, checks []BrokenCheck) (
		table *catalog.Entry, quarantine catalog.Change, err error)
	// HideRemovedOffenders writes the table with the same rows and fewer snapshots, if a streaming reader would get
	// offenders of some checks that the change adds and removes again. Otherwise it returns nil.
	HideRemovedOffenders(ctx context.Context, earlier TableRows, key []string, checks []BrokenCheck) (
		*catalog.Entry, error)
}

// BrokenCheck is a check's name, and the index of its rule.
type BrokenCheck struct {
	Name string
	Rule int
}
