package symlink

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

const (
	inputFormat  = "org.apache.hadoop.hive.ql.io.SymlinkTextInputFormat"
	outputFormat = "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat"
	parquetSerDe = "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe"
	orcSerDe     = "org.apache.hadoop.hive.ql.io.orc.OrcSerde"
)

// Plan is a table's definition and its files by partition, before anything is written.
type Plan struct {
	// Definition has no location yet.
	Definition metastore.Table
	// Folders are where the table keeps files of its own.
	Folders []string
	// IsVersioned is false if the table's files can change while its entry does not.
	IsVersioned bool

	groups  []*group
	notes   []string
	reading string
	// data, which only an Iceberg table has, reads its files. keyIDs are its columns that became partition keys.
	data   *datafile.Table
	keyIDs []int
}

// group is the files of one partition.
type group struct {
	values []string
	files  []file
}

type file struct {
	location string
	// entry and deletes are an Iceberg table's.
	entry   *manifest.Entry
	deletes []*manifest.Entry
	// partitionClaim is a digest of the location and the partition, if the file must itself hold a value of that.
	partitionClaim string
}

// Close releases what the plan has opened.
func (p *Plan) Close() {
	if p.data != nil {
		p.data.Close()
	}
}

func (p *Plan) note(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

func newDefinition(serde string, columns, keys []metastore.Column, comment string) metastore.Table {
	definition := metastore.Table{
		Type: metastore.ExternalTable, PartitionKeys: keys, Parameters: map[string]string{"EXTERNAL": "TRUE"},
		Storage: metastore.Storage{Columns: columns, InputFormat: inputFormat, OutputFormat: outputFormat, SerDe: metastore.SerDe{Library: serde}},
	}
	if comment != "" {
		definition.Parameters["comment"] = comment
	}
	return definition
}

// isHidden reports whether Hive's readers pass over a file or folder with a name.
func isHidden(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }

// unlistable says why a manifest cannot name a file, or returns "".
func unlistable(location string) string {
	switch {
	case isHidden(location[strings.LastIndexByte(location, '/')+1:]):
		return "its name starts with _ or a dot, which readers take for hidden"
	case strings.ContainsFunc(location, unicode.IsControl) || strings.TrimSpace(location) != location:
		return "its path has a control character or ends in a space, which a line of a manifest cannot hold"
	}
	return ""
}

func (f file) writeIdentity(to io.Writer) {
	_, _ = io.WriteString(to, f.location+"\x00")
	if f.entry != nil {
		_, _ = fmt.Fprintf(to, "%v\x00", f.entry.Partition)
	}
	for _, deletes := range f.deletes {
		_, _ = fmt.Fprintf(to, "%s\x00%d\x00", deletes.Path, deletes.Offset)
	}
	_, _ = io.WriteString(to, "\x00")
}

// inputOf is equal for files that give the same rows.
func (p *Plan) inputOf(files ...file) string {
	hash := sha256.New()
	_, _ = io.WriteString(hash, p.reading)
	for _, f := range files {
		f.writeIdentity(hash)
	}
	return hex.EncodeToString(hash.Sum(nil)[:digestBytes])
}

const digestBytes = 16

// Digest returns a short text that is equal for equal data.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:digestBytes])
}
