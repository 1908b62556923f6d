package hivemerge

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/rowconflict"
)

const partitionsShown = 5

// refusal is why a unit that both sides changed cannot be merged.
type refusal int

const (
	accepted refusal = iota
	bothChanged
	dropped
	renamed
	replaced
	replacedPick
	redefined
	notBucketed
	nameTaken
	loadedTwice
	filledTwice
)

// causes complete the sentence that both sides changed a unit.
var causes = map[refusal]string{
	dropped:      "one of them dropped the partition or never had it",
	renamed:      "the two have the same rows under different partition names",
	replaced:     "one of them overwrote or removed files",
	replacedPick: "one of them may have overwritten files that a cherry-pick or restore gave to both",
	redefined:    "they differ in the partition's columns, format, location or parameters",
	notBucketed:  "the names of the new files do not tell their buckets",
	nameTaken:    "two new files have one name, which engines need as it is",
	loadedTwice:  "the new files of both look the same, so one load may have run twice",
	filledTwice:  "both wrote its first rows, so nothing tells two appends from two overwrites",
}

// conflictOver takes the units by their names, and gives the cause for the first.
func (m *tableMerge) conflictOver(contested map[string]refusal) format.Merged {
	names := slices.Sorted(maps.Keys(contested))
	first := contested[names[0]]
	reason := fmt.Sprintf("both %s and %s changed %s", m.SourceName, m.TargetName, describeUnits(names))
	switch {
	case first == bothChanged:
	case len(names) > 1 && names[0] != "":
		reason += fmt.Sprintf("; in %s, %s", names[0], causes[first])
	default:
		reason += ", and " + causes[first]
	}
	merged := format.Merged{Conflict: reason}
	if first == loadedTwice || first == filledTwice {
		merged.Hint = fmt.Sprintf("Keep the rows of both with --prefer %s=both or, for a table that only takes "+
			"appends, with its property %s=keep.", m.Name, rowconflict.EqualRowsProperty)
	}
	return merged
}

// describeUnits takes names that are in order.
func describeUnits(names []string) string {
	switch shown := strings.Join(names[:min(len(names), partitionsShown)], ", "); {
	case names[0] == "":
		return "its files"
	case len(names) == 1:
		return "the partition " + shown
	case len(names) <= partitionsShown:
		return "the partitions " + shown
	default:
		return fmt.Sprintf("the partitions %s and %d more", shown, len(names)-partitionsShown)
	}
}
