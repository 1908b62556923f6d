// Package random runs random histories against a real server, and has rapid shrink one that fails. It imports
// nothing of Tarn.
package random

import (
	"cmp"
	"flag"
	"fmt"
	"iter"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// defaultSeed gives the three histories of tests/merge a format version each.
const defaultSeed = "54"

var length = flag.Int("steps", 0, "about how many steps a random history has, if not the test's own number")

// The command line is read later, and overrides these.
func init() {
	setFlag("rapid.seed", defaultSeed)
	setFlag("rapid.nofailfile", "true")
	setFlag("rapid.shrinktime", "2m")
	SetHistories(1)
}

func setFlag(name, value string) {
	if err := flag.Set(name, value); err != nil {
		panic(err)
	}
}

// SetHistories sets the default of -rapid.checks. Call it from init.
func SetHistories(n int) { setFlag("rapid.checks", fmt.Sprint(n)) }

// IsDefault reports whether the histories are CI's, which a test may require to meet every kind of outcome.
func IsDefault() bool { return flag.Lookup("rapid.seed").Value.String() == defaultSeed && *length == 0 }

// Machine is a state machine whose choices are all drawn before it runs. Unlike with rapid's Repeat, the server is
// then asked only about histories that are new, which few of those that rapid tries are. And a race that fails once
// is reported with that failure.
type Machine[Start, Step comparable] struct {
	Start *rapid.Generator[Start]
	// Step gives steps that mean something in any state, so that they still do once others are removed.
	Step *rapid.Generator[Step]
	// Steps is the average length of a history.
	Steps int
	// Run plays a history from a fresh state.
	Run func(testing.TB, Start, iter.Seq[Step])
}

type failure[Start, Step comparable] struct {
	start Start
	// steps ends with the one that failed.
	steps []Step
	log   string
}

// Check runs random histories, and fails with the smallest one that it can find to fail.
func (m Machine[Start, Step]) Check(t *testing.T) {
	t.Helper()
	passed := map[string]bool{}
	var failures []failure[Start, Step]
	rapid.Check(t, func(r *rapid.T) {
		start, steps := m.Start.Draw(r, "start"), m.drawSteps(r)
		key := fmt.Sprintf("%#v %#v", start, steps)
		if passed[key] {
			return
		}
		i := slices.IndexFunc(failures, func(f failure[Start, Step]) bool {
			return f.start == start && len(f.steps) <= len(steps) && slices.Equal(f.steps, steps[:len(f.steps)])
		})
		if i < 0 {
			f, failed := m.play(t, start, steps)
			if !failed {
				passed[key] = true
				return
			}
			i, failures = len(failures), append(failures, f)
		}
		r.Log("\n" + failures[i].log)
		r.Fatalf("a history of %d steps fails; the first one found had %d", len(failures[i].steps), len(failures[0].steps))
	})
}

// drawSteps joins several slices, because one with a minimum length could not shrink below it.
func (m Machine[Start, Step]) drawSteps(r *rapid.T) []Step {
	const averageSlice = 5
	return rapid.Custom(func(r *rapid.T) (steps []Step) {
		for range max(1, cmp.Or(*length, m.Steps)/averageSlice) {
			steps = append(steps, rapid.SliceOf(m.Step).Draw(r, "some")...)
		}
		return steps
	}).Draw(r, "steps")
}

func (m Machine[Start, Step]) play(t *testing.T, start Start, steps []Step) (f failure[Start, Step], failed bool) {
	f.start = start
	played := func(yield func(Step) bool) {
		for _, step := range steps {
			f.steps = append(f.steps, step)
			if !yield(step) {
				return
			}
		}
	}
	f.log, failed = try(t, func(tb testing.TB) { m.Run(tb, start, played) })
	return f, failed
}
