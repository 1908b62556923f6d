package workdir

import (
	"context"
	"errors"

	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Log is the format of tables whose own log says which of their files count. A plain table has none: every file in
// its directory counts. Such a directory can hold more than the table's version lists, changes as a whole, and gets
// a path that was never used before, because clients cache a log by its path.
type Log interface {
	// Name is what messages call the format.
	Name() string
	// Holds reports whether a table is of this format.
	Holds(table *hivetable.Definition) bool
	// Classify says what a file is to the log, by its name in a table's directory.
	Classify(name string) LogFile
	// IsLocalToLinked reports whether a linked directory can have its own file of this name, and not record it.
	IsLocalToLinked(name string) bool
	// LinkSource returns nil for any name but that of a table which linked directories give as their source.
	LinkSource(m *Manager, database, name string) *metastore.Table
	// Version returns the log's own name for an isolated table's recorded version.
	Version(ctx context.Context, table *hivetable.Table) (string, error)

	// Unrecorded returns the changes that a status shows.
	Unrecorded(ctx context.Context, m *Manager, dir *postgres.Directory, table *hivetable.Table) (*Scan, error)
	// Committed returns the changes to record. Once their files are stored, Edits and Message make the commit.
	Committed(ctx context.Context, c *Checkout, table *hivetable.Table) (*Scan, error)
	Edits(ctx context.Context, c *Checkout, table *hivetable.Table, found *Scan) (hivetable.Edits, error)
	Message(table *hivetable.Table, found *Scan) string
	// EarlierSteps returns the commits that come before that one.
	EarlierSteps(ctx context.Context, c *Checkout, table *hivetable.Table, found *Scan) ([]Step, error)

	// Update brings a directory to the head, or returns ErrStartOver. With discard it undoes unrecorded changes.
	Update(ctx context.Context, c *Checkout, discard bool) error
	// Put places the pending ones among some files, in an order in which readers always see a whole version.
	Put(ctx context.Context, c *Checkout, table *hivetable.Table, rows []postgres.DirectoryFile) error
}

// LogFile is what a file is to a log.
type LogFile int

// An optional file is never recorded. One that engines rewrite in place is copied, and never linked.
const (
	NotInLog LogFile = iota
	FixedInLog
	RewrittenInLog
	OptionalInLog
)

// ErrStartOver means that nothing can bring a directory to the head, so that the table needs a new one.
var ErrStartOver = errors.New("the directory cannot follow")

// Logs are the formats with a log whose tables can be isolated.
type Logs []Log

// Of returns a table's, or nil.
func (logs Logs) Of(table *hivetable.Definition) Log {
	for _, log := range logs {
		if log.Holds(table) {
			return log
		}
	}
	return nil
}

// Classify asks each log.
func (logs Logs) Classify(name string) LogFile {
	for _, log := range logs {
		if kind := log.Classify(name); kind != NotInLog {
			return kind
		}
	}
	return NotInLog
}

// logOf returns nil for a plain table, and for none.
func (m *Manager) logOf(table *hivetable.Table) Log {
	if table == nil {
		return nil
	}
	return m.Logs.Of(&table.Definition)
}

func (m *Manager) hasLog(table *hivetable.Table) bool { return m.logOf(table) != nil }

// duplicate is Link, but for a file that engines rewrite in place.
func (m *Manager) duplicate(ctx context.Context, name, from, to string, size int64) (files.Info, error) {
	if m.Logs.Classify(name) == RewrittenInLog {
		return m.Files.Copy(ctx, from, to, size)
	}
	return m.Files.Link(ctx, from, to, size)
}
