package deltalog

import (
	"fmt"
	"slices"
)

// tableFeatureVersion is the writer version from which a protocol lists its features.
const tableFeatureVersion = 7

// legacyFeatures are those that each earlier writer version adds.
var legacyFeatures = map[int][]string{
	2: {"appendOnly", "invariants"},
	3: {"checkConstraints"},
	4: {"changeDataFeed", "generatedColumns"},
	5: {"columnMapping"},
	6: {"identityColumns"},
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
