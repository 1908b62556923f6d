package client

import (
	"bytes"
	"slices"
)

// ColumnNames returns the names in their order.
func ColumnNames(columns []Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}

// DifferingColumns names those in which some versions of a row differ. It passes over versions that are nil.
func DifferingColumns(columns []Column, versions ...Row) (names []string) {
	present := slices.DeleteFunc(slices.Clone(versions), func(row Row) bool { return row == nil })
	for _, name := range ColumnNames(columns) {
		differs := func(row Row) bool { return !bytes.Equal(row[name], present[0][name]) }
		if slices.ContainsFunc(present, differs) {
			names = append(names, name)
		}
	}
	return names
}

// TellingColumns names the columns to show of a conflict besides its key: those that differ. If none does, or only
// its values say which row it is, that is all of them.
func (c RowConflicts) TellingColumns(row RowConflict) []string {
	var versions []Row
	for _, version := range row.Versions() {
		versions = append(versions, version.Row)
	}
	differing := DifferingColumns(c.Columns, versions...)
	if len(c.Key) > 0 && len(differing) > 0 {
		return differing
	}
	return slices.DeleteFunc(ColumnNames(c.Columns), func(name string) bool { return slices.Contains(c.Key, name) })
}

// Unshown counts the conflicting rows that are not among Rows.
func (c RowConflicts) Unshown() int64 { return c.Count - int64(len(c.Rows)) }

// RowVersion is a conflicting row as the base, the source or the target has it. Row is nil if that lacks it.
type RowVersion struct {
	Name string `json:"version" enum:"base,source,target"`
	Row  Row    `json:"row" schema:"any"`
}

// Versions returns the base's, the source's and the target's, each followed by what More has of it.
func (r RowConflict) Versions() (all []RowVersion) {
	for _, first := range []RowVersion{{"base", r.Base}, {string(Source), r.Source}, {string(Target), r.Target}} {
		all = append(all, first)
		for _, further := range r.More {
			if further.Name == first.Name {
				all = append(all, further)
			}
		}
	}
	return all
}

// AnyVersion returns one that has the row, from which to read its key.
func (r RowConflict) AnyVersion() Row {
	for _, version := range r.Versions() {
		if version.Row != nil {
			return version.Row
		}
	}
	return nil
}
