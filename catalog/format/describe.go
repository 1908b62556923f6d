package format

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/versioning"
)

// Describer shows tables and views to people. It speaks in the types of Tarn's API, which import nothing.
type Describer interface {
	// Describe leaves out the name, the id and the commit.
	Describe(ctx context.Context, version Version) (client.Table, error)
	// Outline returns the comment, and each column by its path with its own. A search asks it of every table.
	Outline(ctx context.Context, version Version) (comment string, columns []client.Column, err error)
	// Snapshots returns up to limit of the table's own versions, newest first.
	Snapshots(ctx context.Context, version Version, limit int) (client.SnapshotList, error)
	// Partitions returns up to limit of them from a key on, and the key of the next, if any.
	Partitions(ctx context.Context, version Version, guard *fileaccess.Guard, from []byte, limit int) (
		page []client.Partition, next []byte, err error)
	// Head returns a table's columns and first rows.
	Head(ctx context.Context, table Version, guard *fileaccess.Guard, limit int) (client.Rows, error)
	// IsSameButName reports whether two versions of an entry differ in nothing else.
	IsSameButName(from, to *catalog.Entry) bool
	// Compare says how two versions of an entry differ.
	Compare(ctx context.Context, from, to Version, guard *fileaccess.Guard) (Comparison, error)
	// CountRows counts the rows that differ between two versions of a table, of which either may be absent. Unlike
	// Compare, it does not take a writer's word that a change is a compaction. It refuses to read very much.
	CountRows(ctx context.Context, from, to Version, guard *fileaccess.Guard) (client.RowCounts, error)
	// CompareRows says which rows differ between two versions of a table, of which either may be absent.
	CompareRows(ctx context.Context, query RowQuery) (client.RowDiff, error)
}

// RowQuery asks for the rows that differ.
type RowQuery struct {
	From, To Version
	// Shown, unless nil, is the version of the table under whose columns rows are compared. Otherwise that is To, or
	// From if To is absent.
	Shown *catalog.Entry
	// Key overrules the table's own. With IgnoresKey, rows are only added and removed.
	Key        []string
	IgnoresKey bool
	// Where keeps the rows that match, before or after their change.
	Where string
	// Limit is how many rows to show. With zero they are only counted.
	Limit int
	// MaxBytes, unless zero, refuses as catalog.TooLarge to read more of data files.
	MaxBytes int64
	Guard    *fileaccess.Guard
}

// Comparison is how two versions of an entry differ.
type Comparison struct {
	Columns              []client.ColumnChange
	Properties, Settings []client.ValueChange
	// Data is nil if the files are the same.
	Data *client.DataChange
	// Problem says why the rest is incomplete, as when files are gone or damaged.
	Problem string
	// RowsUnknown and FilesUnknown mean that Data cannot count those, so that a zero says nothing.
	RowsUnknown, FilesUnknown bool
}

// Change is an entry that differs between two commits.
type Change struct {
	catalog.Change
	IsOnlyRenamed bool
	// MergedRows is that of Merged, for a change that a merge makes.
	MergedRows *client.MergedRows
}

// Difference is a Change with its details.
type Difference struct {
	Change
	Comparison
	// Base, unless nil, is the commit that the entry is compared from, in the place of the diff's own.
	Base *versioning.Commit
}

// ChangeOf finds out whether a change is only a rename.
func (l List) ChangeOf(change catalog.Change) Change {
	from, to := change.From, change.To
	switch _, oldName := change.Describe(); {
	case oldName == "":
		return Change{Change: change}
	case from.Kind == catalog.Namespace:
		return Change{Change: change, IsOnlyRenamed: maps.Equal(from.Properties, to.Properties)}
	}
	return Change{Change: change, IsOnlyRenamed: l.Of(from).IsSameButName(from, to)}
}

// Compare works out the details of a change between two commits.
func (l List) Compare(
	ctx context.Context, from, to *catalog.Reader, change catalog.Change, guard *fileaccess.Guard,
) (Difference, error) {
	entry := change.Entry()
	if entry.Kind == catalog.Namespace {
		before, after := cmp.Or(change.From, &catalog.Entry{}), cmp.Or(change.To, &catalog.Entry{})
		properties := CompareValues(before.Properties, after.Properties)
		return Difference{Change: l.ChangeOf(change), Comparison: Comparison{Properties: properties}}, nil
	}
	comparison, err := l.Of(entry).Compare(ctx, Version{from, change.From}, Version{to, change.To}, guard)
	return Difference{Change: l.ChangeOf(change), Comparison: comparison}, err
}

const partitionsShown = 100

// ShowPartitions gives a change the first of the names of the partitions that it touches.
func ShowPartitions(data *client.DataChange, names []string) {
	slices.Sort(names)
	data.Partitions, data.PartitionCount = names[:min(len(names), partitionsShown)], len(names)
}

// CompareValues lists the keys whose values differ, in order.
func CompareValues(from, to map[string]string) (changes []client.ValueChange) {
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
