package rowmerge_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// tally counts what the histories have met.
type tally struct {
	events map[string]int
	// tried, refused and needless are by the kind of attempt and of table. A needless refusal is one where the
	// model has no conflict.
	tried, refused, needless map[string]int
}

func newTally() *tally {
	return &tally{map[string]int{}, map[string]int{}, map[string]int{}, map[string]int{}}
}

func (t *tally) count(kind string, s shape, isRefused, isConflict bool) {
	key, layout := "keyed", "unpartitioned"
	if s.Key == noKey {
		key = "keyless"
	}
	if s.IsPartitioned {
		layout = "partitioned"
	}
	group := strings.Join([]string{kind, key, layout}, ", ")
	t.tried[group]++
	if isRefused {
		t.refused[group]++
	}
	if isRefused && !isConflict {
		t.needless[group]++
	}
}

func (t *tally) String() string {
	lines := []string{fmt.Sprint(t.events)}
	for _, group := range slices.Sorted(maps.Keys(t.tried)) {
		share := 100 * float64(t.refused[group]) / float64(t.tried[group])
		lines = append(lines, fmt.Sprintf("%-50s %4d of %4d refused (%2.0f%%), %d with no conflict in the model",
			group, t.refused[group], t.tried[group], share, t.needless[group]))
	}
	return strings.Join(lines, "\n")
}
