package hive

import (
	"maps"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// Spark writes a table's files without a word to the metastore, and takes the parameters of its SerDe for
// options. So a table that the caller may not write gets a value that it cannot parse, and shows, for two
// options that only a write reads. The first is read before an overwrite deletes anything. Spark replaces it
// in the partitioned tables of Hive's own formats, where the second stops the job before it starts.
var writeOptions = []string{"partitionOverwriteMode", "maxRecordsPerFile"}

const (
	notABranch = "a tag or commit is read-only: write to a branch"
	notAllowed = "this branch is protected, or read-only for you: write to another branch, and merge that"
	// ownOption starts the name under which a table's own value is kept meanwhile.
	ownOption = "tarn.own."
)

// whyReadOnly returns "" if the caller may write the table at an address.
func (t *resolved) whyReadOnly() (string, error) {
	if !isBranch(t.reader) {
		return notABranch, nil
	}
	permit, err := t.permit()
	if err == nil {
		err = permit.CheckWrite(catalog.Table, t.name)
	}
	if catalog.KindOf(err) == catalog.Forbidden {
		return notAllowed, nil
	}
	return "", err
}

// readOnly returns storage that Spark refuses to write.
func readOnly(storage metastore.Storage, reason string) metastore.Storage {
	parameters := map[string]string{}
	for name, value := range storage.SerDe.Parameters {
		if includes(writeOptions, name) {
			name = ownOption + name
		}
		parameters[name] = value
	}
	for _, option := range writeOptions {
		parameters[option] = reason
	}
	storage.SerDe.Parameters = parameters
	return storage
}

func isReadOnlyReason(value string) bool { return value == notABranch || value == notAllowed }

// wasServedReadOnly reports whether a client sends back a table that Tarn only passed off as external.
func wasServedReadOnly(table *metastore.Table) bool {
	return table.Type == metastore.ExternalTable && isReadOnlyReason(table.Storage.SerDe.Parameters[writeOptions[0]])
}

// writableAgain undoes readOnly in a definition that was copied from a tag, as by CREATE TABLE LIKE.
func writableAgain(storage metastore.Storage) metastore.Storage {
	parameters := maps.Clone(storage.SerDe.Parameters)
	maps.DeleteFunc(parameters, func(_, value string) bool { return isReadOnlyReason(value) })
	for name, value := range storage.SerDe.Parameters {
		if option, isOwn := strings.CutPrefix(name, ownOption); isOwn && includes(writeOptions, option) {
			delete(parameters, name)
			parameters[option] = value
		}
	}
	storage.SerDe.Parameters = parameters
	return storage
}
