package client

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strings"
)

// The limits of one import.
const (
	MaxImportBytes      = 256 << 20
	MaxImportEntries    = 250_000
	MaxImportPartitions = 1_000_000
)

// ImportRequest asks to adopt what another catalog holds. The server never calls that catalog.
type ImportRequest struct {
	Note
	Branch     string          `json:"branch"`
	Source     string          `json:"source" doc:"Names the other catalog in the commit. It must hold no secret."`
	Namespaces NamespaceFilter `json:"namespaces,omitempty" doc:"Says which part of the source the entries are: patterns with a dotted part per level, in which * is any text and ? any character. The default is all of it."`
	Entries    []ImportEntry   `json:"entries" maxItems:"250000" nullable:"true"`
	DryRun     bool            `json:"dry_run,omitempty" doc:"Report the outcome and change nothing."`
}

// ImportEntry is a namespace, table, view or function of the other catalog.
type ImportEntry struct {
	Kind             string            `json:"kind" enum:"namespace,table,view,function"`
	Path             []string          `json:"path"`
	Properties       map[string]string `json:"properties,omitempty" doc:"A namespace's."`
	Format           string            `json:"format,omitempty" doc:"iceberg, with a metadata location, or hive, with a definition. Any other is reported as skipped."`
	MetadataLocation string            `json:"metadata_location,omitempty"`
	Definition       json.RawMessage   `json:"definition,omitempty" schema:"object" doc:"A Table or Function, with the JSON fields of the Go package storage/metastore."`
	Partitions       []ImportPartition `json:"partitions,omitempty" doc:"All that a Hive table has."`
	Storages         []json.RawMessage `json:"storages,omitempty" schema:"object" doc:"Each Storage of that package that the partitions have, once and without a location."`
	Problem          string            `json:"problem,omitempty" doc:"Why the source could not describe it, or list all of a namespace."`
}

// ImportPartition is a partition of a Hive table. Its times are in seconds since 1970.
type ImportPartition struct {
	Values     []string          `json:"values" nullable:"true"`
	Storage    int               `json:"storage,omitempty" doc:"An index into the entry's storages. The default is 0."`
	Location   string            `json:"location,omitempty"`
	Created    int32             `json:"created,omitempty"`
	Accessed   int32             `json:"accessed,omitempty"`
	Parameters map[string]string `json:"parameters,omitempty"`
}

// NamespaceFilter selects the namespaces that match any of its patterns, with those nested in them.
// Without patterns it selects all. A pattern has a part for each level, with dots between, in which *
// is any text and ? any character. Case is ignored.
type NamespaceFilter []string

// Match reports whether a namespace is selected, and whether it or one nested in it can be.
func (f NamespaceFilter) Match(namespace []string) (selected, reachable bool) {
	for _, pattern := range f {
		parts, matches := strings.Split(pattern, "."), true
		for i := range min(len(parts), len(namespace)) {
			matches = matches && matchPart(parts[i], namespace[i])
		}
		selected = selected || matches && len(parts) <= len(namespace)
		reachable = reachable || matches
	}
	return selected || len(f) == 0, reachable || len(f) == 0
}

// These leave path.Match only * and ?, and keep it from stopping at a slash.
var (
	plainPattern = strings.NewReplacer(`\`, `\\`, "[", `\[`, "/", "\x00")
	plainName    = strings.NewReplacer("/", "\x00")
)

func matchPart(pattern, name string) bool {
	matches, _ := path.Match(plainPattern.Replace(strings.ToLower(pattern)), plainName.Replace(strings.ToLower(name)))
	return matches
}

// ImportResult is what an import did, or would do. Each list is in the order of names. It has no commit after
// a dry run, or if nothing changed.
type ImportResult struct {
	Branch    string     `json:"branch"`
	Commit    *Commit    `json:"commit,omitempty"`
	Added     []Imported `json:"added"`
	Updated   []Imported `json:"updated"`
	Unchanged []Imported `json:"unchanged"`
	Skipped   []Imported `json:"skipped"`
	Gone      []Imported `json:"gone" doc:"What an earlier import brought and the source no longer has. It stays in Tarn."`
	Warning   string     `json:"warning" doc:"What must stop in the other catalog."`
}

// Imported is one line of an import's report.
type Imported struct {
	Entry
	Reason     string              `json:"reason,omitempty" doc:"Always set for what was skipped."`
	Partitions *ImportedPartitions `json:"partitions,omitempty"`
}

// ImportedPartitions says how many partitions the source has, and what the import does to Tarn's. It is set
// for a partitioned Hive table that is added, updated or unchanged.
type ImportedPartitions struct {
	Total   int `json:"total"`
	Added   int `json:"added"`
	Changed int `json:"changed"`
	Dropped int `json:"dropped"`
}

// Import adopts the entries in one commit, and copies no file. It overwrites no change made in Tarn.
func (c *Client) Import(ctx context.Context, request ImportRequest) (ImportResult, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return ImportResult{}, err
	}
	if len(body) > MaxImportBytes { // the server would hang up before all of it is sent
		return ImportResult{}, fmt.Errorf("the import takes %d MiB, and the limit is %d: "+
			"import some namespaces at a time", len(body)>>20, MaxImportBytes>>20)
	}
	return post[ImportResult](ctx, c, "import", json.RawMessage(body))
}
