package format

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// Exporter describes tables to engines that cannot reach Tarn. It reads what their metadata names from storage.
type Exporter interface {
	// LeftOutAs names the group of tables that one is in, if an export of that kind passes over it.
	LeftOutAs(entry *catalog.Entry, asIceberg bool) (string, error)
	// PlanLinks plans a symlink table with the table's current rows.
	PlanLinks(ctx context.Context, storage *files.Store, table Version, unpartitioned bool) (*LinkPlan, error)
	// CopyIcebergMetadata writes a copy for one destination, and returns the definition that points to it.
	CopyIcebergMetadata(ctx context.Context, storage *files.Store, table *catalog.Entry, destination string) (
		*metastore.Table, error)
}

const (
	// ExportParameter holds the destination of the exports that registered a table. A table that has another value,
	// or none, is somebody else's, and is never changed or dropped.
	ExportParameter = "tarn.export.destination"
	// LinkRules numbers the rules by which files are read and judged. An export reuses nothing from another number.
	LinkRules = 4
	// MaxPartitionValueBytes is within what a metastore's database holds.
	MaxPartitionValueBytes = 250
)

// ErrUnreadable marks a list of a table's files that is damaged.
var ErrUnreadable = errors.New("unreadable manifest")

// LinkPlan is a symlink table's definition and its files by partition, before anything is written.
type LinkPlan struct {
	// Definition has no location yet.
	Definition metastore.Table
	// Partitions has exactly one, without values, if the table has no partition keys.
	Partitions []*LinkPartition
	// Folders are where the table keeps files of its own.
	Folders []string
	// HasSharedFiles means that those can change while the table's entry does not.
	HasSharedFiles bool
	Notes          []string

	// The rest, and the Rows of each file, are set only if a link to a file can give wrong rows.
	// Reading is a digest of all that decides how a file is read, and Remedy says what to do about wrong rows.
	Reading, Remedy string
	Close           func()
}

// LinkPartition is the files of one partition.
type LinkPartition struct {
	Values []string
	Files  []DataFile
}

// DataFile is a file to link or to rewrite.
type DataFile struct {
	Location string
	Rows     FileRows
	// PartitionDigest stands for the location and the partition, if the file must itself hold a value of that.
	PartitionDigest string
}

// FileRows are the rows that a table has in one file.
type FileRows interface {
	// WriteIdentity writes what decides them, besides the file's location and the plan's Reading.
	WriteIdentity(to io.Writer)
	HasDeletes() bool
	// Misread says why a Hive reader would get other rows from the file, deletes aside, or returns "".
	Misread(ctx context.Context) (string, error)
	// Rewrite gives emit Parquet files with the rows, and reports whether those are all that the file has.
	Rewrite(ctx context.Context, emit func(parquet []byte) error) (isAll bool, err error)
}

// Define sets the plan's definition.
func (p *LinkPlan) Define(serde string, columns, keys []metastore.Column, comment string) {
	p.Definition = metastore.Table{
		Type: metastore.ExternalTable, PartitionKeys: keys, Parameters: map[string]string{"EXTERNAL": "TRUE"},
		Storage: metastore.Storage{
			Columns: columns, SerDe: metastore.SerDe{Library: serde}, InputFormat: metastore.SymlinkInputFormat,
			OutputFormat: "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat",
		},
	}
	if comment != "" {
		p.Definition.Parameters["comment"] = comment
	}
}

// Note adds something that the user should know.
func (p *LinkPlan) Note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// FilesByPartition sorts files into partitions, by the PartitionKey of their values.
type FilesByPartition map[string]*LinkPartition

// Add makes the partition too, if it is new.
func (f FilesByPartition) Add(values []string, files ...DataFile) {
	key := PartitionKey(values)
	if f[key] == nil {
		f[key] = &LinkPartition{Values: values}
	}
	f[key].Files = append(f[key].Files, files...)
}

// SetPartitions gives a plan that has been defined its partitions, in the order of their values.
func (p *LinkPlan) SetPartitions(f FilesByPartition) {
	if len(p.Definition.PartitionKeys) == 0 {
		f.Add(nil)
	}
	for _, key := range slices.Sorted(maps.Keys(f)) {
		p.Partitions = append(p.Partitions, f[key])
	}
}

// PartitionKey is equal for equal values.
func PartitionKey(values []string) string { return strings.Join(values, "\x00") }

// IsPartitionValue reports whether text comes back from a Hive partition as it is.
func IsPartitionValue(value string) bool {
	isOdd := func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar }
	// Readers take the first three for NULL, and a metastore's database may not tell "a" from "a ".
	return value != "" && value != metastore.NullPartition && value != `\N` && strings.TrimSpace(value) == value &&
		len(value) <= MaxPartitionValueBytes && !strings.ContainsFunc(value, isOdd)
}

// WhyUnlinkable says why a manifest cannot name a file, or returns "".
func WhyUnlinkable(location string) string {
	switch {
	case metastore.IsHidden(location[strings.LastIndexByte(location, '/')+1:]):
		return "its name starts with _ or a dot, which readers take for hidden"
	case strings.ContainsFunc(location, unicode.IsControl) || strings.TrimSpace(location) != location:
		return "its path has a control character or ends in a space, which a line of a manifest cannot hold"
	}
	return ""
}
