// Package deltalog reads the log of a Delta Lake table, and writes the one commit that takes a table from
// one state to another.
package deltalog

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
)

// Names are paths in a table's directory.
const (
	LogFolder = "_delta_log/"
	// LastCheckpoint is a hint that engines rewrite in place.
	LastCheckpoint = LogFolder + "_last_checkpoint"
	sidecarFolder  = LogFolder + "_sidecars/"
	// NoVersion is that of a table without a log.
	NoVersion = -1
)

// Kind says what a file in the log's folder is.
type Kind int

// The kinds of file. No reader needs an Optional one: checksums, compactions, locks and Trino's statistics.
const (
	Optional Kind = iota
	Commit
	Checkpoint
	Sidecar
	Hint
)

var logName = regexp.MustCompile(`^_delta_log/(\d{20})\.(?:json|(checkpoint)` +
	`(?:\.parquet|\.\d{10}\.(\d{10})\.parquet|\.[0-9a-f-]{36}\.(?:json|parquet)))$`)

// InLog reports whether a file is in the log's folder.
func InLog(name string) bool { return strings.HasPrefix(name, LogFolder) }

// Classify returns the kind of a file in the log's folder, and the version of a commit or checkpoint.
func Classify(name string) (kind Kind, version int64) {
	switch match := logName.FindStringSubmatch(name); {
	case name == LastCheckpoint:
		return Hint, NoVersion
	case strings.HasPrefix(name, sidecarFolder) && strings.HasSuffix(name, ".parquet") &&
		name[len(sidecarFolder)] != '.':
		return Sidecar, NoVersion
	case match != nil:
		version, err := strconv.ParseInt(match[1], 10, 64)
		if err == nil && match[2] == "" {
			return Commit, version
		}
		if err == nil {
			return Checkpoint, version
		}
	}
	return Optional, NoVersion
}

// IsCommit reports whether a file is a commit.
func IsCommit(name string) bool {
	if !InLog(name) {
		return false
	}
	kind, _ := Classify(name)
	return kind == Commit
}

// CommitName returns the name of a version's commit.
func CommitName(version int64) string { return fmt.Sprintf("%s%020d.json", LogFolder, version) }

// Log holds the location of each file in a log's folder, by its name.
type Log map[string]string

// Newest returns the highest version among the files of a kind.
func (l Log) Newest(kind Kind) int64 {
	newest := int64(NoVersion)
	for name := range l {
		if own, version := Classify(name); own == kind {
			newest = max(newest, version)
		}
	}
	return newest
}

// Segment returns the files that make the newest version: a checkpoint's, if there is one, and then the
// later commits in order. It refuses a log that has a gap there.
func (l Log) Segment() (names []string, err error) {
	tip := l.Newest(Commit)
	if tip == NoVersion {
		return nil, unreadable("it has no commit")
	}
	names, start := l.newestCheckpoint(tip)
	for version := start + 1; version <= tip; version++ {
		if l[CommitName(version)] == "" {
			return nil, unreadable("it lacks version %d", version)
		}
		names = append(names, CommitName(version))
	}
	return names, nil
}

// UpTo returns the log as it was at a version.
func (l Log) UpTo(version int64) Log {
	earlier := maps.Clone(l)
	maps.DeleteFunc(earlier, func(name, _ string) bool {
		_, own := Classify(name)
		return own > version
	})
	return earlier
}

// ReadableFrom returns the first version, from a wanted one on, that can be read along with all later ones.
func (l Log) ReadableFrom(wanted int64) int64 {
	tip := l.Newest(Commit)
	first := tip
	for first > max(wanted, 0) && l[CommitName(first-1)] != "" {
		first--
	}
	if _, err := l.UpTo(first).Segment(); err == nil {
		return first
	}
	oldest := tip
	for version := tip; version > first; version = oldest - 1 {
		_, found := l.newestCheckpoint(version)
		if found <= first {
			break
		}
		oldest = found
	}
	return oldest
}

// NewestWholeCheckpoint returns its version, or NoVersion.
func (l Log) NewestWholeCheckpoint() int64 {
	_, version := l.newestCheckpoint(l.Newest(Commit))
	return version
}

// newestCheckpoint passes over one that still lacks some of its parts.
func (l Log) newestCheckpoint(tip int64) (names []string, version int64) {
	version = NoVersion
	sets := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(l)) {
		kind, own := Classify(name)
		if kind != Checkpoint || own > tip {
			continue
		}
		set, parts := name, 1
		if match := logName.FindStringSubmatch(name); match[3] != "" {
			set = match[1] + match[3]
			parts, _ = strconv.Atoi(match[3]) // it is ten digits
		}
		sets[set] = append(sets[set], name)
		if len(sets[set]) == parts {
			names, version = sets[set], own
		}
	}
	return names, version
}

func unreadable(format string, args ...any) error {
	return catalog.Invalidf("the Delta log cannot be read: "+format, args...)
}
