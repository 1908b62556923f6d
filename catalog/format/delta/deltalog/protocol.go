package deltalog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// tableFeatureVersion is the writer version from which a protocol lists its features.
const tableFeatureVersion = 7

// legacyFeatures lists, by writer version, the features that came with it before they had names.
var legacyFeatures = [][]string{
	2: {"appendOnly", "invariants"}, 3: {"checkConstraints"}, 4: {"changeDataFeed", "generatedColumns"},
	5: {"columnMapping"}, 6: {"identityColumns"},
}

// writerFeatures are those, besides readerFeatures, whose rules Restore follows.
var writerFeatures = []string{
	"appendOnly", "invariants", "checkConstraints", "changeDataFeed", "generatedColumns", "identityColumns",
	"allowColumnDefaults", "domainMetadata", "rowTracking", "clustering", "inCommitTimestamp",
}

// allFeatures returns those that a writer must know, whether they are listed or go with the version.
func (p *Protocol) allFeatures() []string {
	features := slices.Clone(p.Features())
	if p.WriterFeatures != nil {
		features = append(features, *p.WriterFeatures...)
	}
	for version, implied := range legacyFeatures {
		if version <= p.MinWriter && p.MinWriter < tableFeatureVersion {
			features = append(features, implied...)
		}
	}
	return features
}

func (p *Protocol) supports(feature string) bool { return slices.Contains(p.allFeatures(), feature) }

// covers reports whether p has all that other has.
func (p *Protocol) covers(other *Protocol) bool {
	lacks := func(feature string) bool { return !p.supports(feature) }
	return p.MinReader >= other.MinReader && p.MinWriter >= other.MinWriter &&
		!slices.ContainsFunc(other.allFeatures(), lacks)
}

// checkWritable refuses a table whose writers must follow rules that Tarn does not know.
func (p *Protocol) checkWritable() error {
	if p.MinWriter > tableFeatureVersion {
		return noCommit("it needs a writer of version %d", p.MinWriter)
	}
	for _, feature := range p.allFeatures() {
		if !slices.Contains(writerFeatures, feature) && !slices.Contains(readerFeatures, feature) {
			return noCommit("it has the feature %.100q, which Tarn cannot write", feature)
		}
	}
	return nil
}

// higherProtocol returns the one that covers both. A log's protocol never goes down: earlier versions need it.
func higherProtocol(current, goal *Protocol) (*Protocol, error) {
	switch {
	case current.supports("clustering") && !goal.supports("clustering"):
		return nil, noCommit("a clustered table cannot stop being one")
	case current.covers(goal):
		return current, nil
	case goal.covers(current):
		return goal, nil
	}
	return nil, noCommit("each version has a feature that the other lacks")
}

func noCommit(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrNoCommit, fmt.Sprintf(format, args...))
}

// readOnlyFeature is a writer feature that no engine knows. The protocol has readers ignore such a one,
// and writers refuse the table. Their message shows its name.
const readOnlyFeature = "readOnlyTagOrCommit-writeToABranch"

// ReadOnly returns the commit after which engines read a table as before, and refuse to write it.
func ReadOnly(s *State, now time.Time) []byte {
	info := s.nextCommitInfo("UPGRADE PROTOCOL", "A tag or commit is read-only", true, now)
	if s.Metadata.isSet(commitTimes) {
		info["inCommitTimestamp"] = max(now.UnixMilli(), s.commitTime+1)
	}
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	_ = encoder.Encode(map[string]any{"commitInfo": info}) // strings and numbers cannot fail
	_ = encoder.Encode(map[string]any{"protocol": readOnlyProtocol(*s.Protocol)})
	return lines.Bytes()
}

func readOnlyProtocol(p Protocol) Protocol {
	var features []string
	if p.WriterFeatures != nil {
		features = slices.Clone(*p.WriterFeatures)
	} else {
		features = slices.Concat(legacyFeatures[:min(max(p.MinWriter+1, 0), len(legacyFeatures))]...)
		features = slices.DeleteFunc(features, func(name string) bool { return name == "columnMapping" })
		// Trino wants column mapping in both lists or in neither.
		if p.MinReader == 2 {
			features = append(features, "columnMapping")
			p.MinReader, p.ReaderFeatures = 3, &[]string{"columnMapping"}
		}
	}
	features = append(features, readOnlyFeature)
	p.MinWriter, p.WriterFeatures = tableFeatureVersion, &features
	return p
}
