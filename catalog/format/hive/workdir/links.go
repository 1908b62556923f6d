package workdir

import (
	"slices"

	"github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// LinkVersion is the version of a file that a linked directory counts as its own, and does not hold. It is a stored
// format.
const LinkVersion = "linked"

// IsLink reports whether a directory's file is only in the store.
func IsLink(row postgres.DirectoryFile) bool { return row.Version == LinkVersion && !row.Pending }

// AsLink returns the row of a file that stays in the store.
func AsLink(row postgres.DirectoryFile) postgres.DirectoryFile {
	row.Version, row.Pending = LinkVersion, false
	return row
}

// isLocal reports whether a file is one that a linked directory keeps to itself.
func (m *Manager) isLocal(dir *postgres.Directory, name string) bool {
	isLocal := func(log Log) bool { return log.IsLocalToLinked(name) }
	return dir.IsLinked && slices.ContainsFunc(m.Logs, isLocal)
}

// LinkSource returns the table that linked directories give as the source of their files, if this is its name.
func (m *Manager) LinkSource(database, name string) *metastore.Table {
	for _, log := range m.Logs {
		if table := log.LinkSource(m, database, name); table != nil {
			return table
		}
	}
	return nil
}
