package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/check/internal/policy"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/words"
)

// addedRows is what all conditions on a table find in the rows that the change brings, from one pass.
type addedRows struct {
	files []*manifest.Entry
	rules []rows.Rule
	// ruleOf leads to an index of rules, and faults to the reason why a check has none.
	ruleOf map[*policy.Check]int
	faults map[*policy.Check]error
	// read holds the files that statistics did not clear, and examined what is in each.
	read     []*manifest.Entry
	examined []rows.Examined
}

func (in *inspection) checkRows(ctx context.Context, s *subject, c *policy.Check) (finding, error) {
	after, err := in.after(ctx, s)
	if err == nil && s.added == nil {
		s.added, err = in.examineAdded(ctx, s, after)
	}
	if err != nil {
		return finding{}, err
	} else if err := s.added.faults[c]; err != nil {
		return finding{}, err
	}
	var found finding
	for _, examined := range s.added.examined {
		own := examined.Findings[s.added.ruleOf[c]]
		found.offenders += own.Offenders
		found.samples = append(found.samples, own.Samples[:min(len(own.Samples), rows.MaxSamples-len(found.samples))]...)
	}
	if found.offenders == 0 {
		return passed("%s read, of %d that the change brings", words.Count(int64(len(s.added.read)), "file"), len(s.added.files)), nil
	}
	cleared := slices.DeleteFunc(slices.Clone(s.added.files), setOf(s.added.read))
	found.rows, err = in.countLive(ctx, after, cleared)
	for _, examined := range s.added.examined {
		found.rows += examined.Rows
	}
	found.isBroken, found.message = true, fmt.Sprintf("in %d of %s, %s", found.offenders, words.Count(found.rows, "row"), offence(c))
	return found, err
}

func setOf(files []*manifest.Entry) func(*manifest.Entry) bool {
	set := make(map[manifest.FileID]bool, len(files))
	for _, file := range files {
		set[file.FileID] = true
	}
	return func(file *manifest.Entry) bool { return set[file.FileID] }
}

func offence(c *policy.Check) string {
	columns, condition := strings.Join(c.Columns, " or "), c.Condition
	switch {
	case c.Kind == policy.NotNull:
		return columns + " is NULL"
	case c.Kind == policy.Pattern:
		return columns + " does not match " + condition.Pattern
	case c.Kind == policy.AllowedValues:
		return columns + " is not an allowed value"
	case condition.Max == "":
		return columns + " is not at least " + condition.Min
	case condition.Min == "":
		return columns + " is not at most " + condition.Max
	}
	return fmt.Sprintf("%s is not between %s and %s", columns, condition.Min, condition.Max)
}

func (in *inspection) examineAdded(ctx context.Context, s *subject, after *version) (*addedRows, error) {
	a := &addedRows{ruleOf: map[*policy.Check]int{}, faults: map[*policy.Check]error{}}
	before, err := in.earlier(ctx, s)
	if err != nil {
		return nil, err
	}
	var tests []*rows.Test
	var ids []int
	for _, c := range s.checks {
		if !c.Kind.JudgesEachRow() || s.settled[c] {
			continue
		}
		own, err := compile(after, c)
		if a.faults[c] = err; err != nil {
			continue
		}
		for i, t := range own {
			ids = append(ids, t.FieldID)
			if before != nil && !hasColumn(before, c.Columns[i], t.FieldID) {
				before = nil // in the old rows too, the name now stands for other values
			}
		}
		a.ruleOf[c], a.rules, tests = len(a.rules), append(a.rules, own), append(tests, own...)
	}
	if a.files, err = broughtFiles(ctx, before, after); err != nil {
		return nil, err
	}
	a.files, err = in.withRemapped(ctx, before, after, a.files, ids)
	if err != nil {
		return nil, err
	}
	statistics, err := in.statistics(ctx, s, a.files, ids)
	if err != nil {
		return nil, err
	}
	for _, file := range a.files {
		if slices.ContainsFunc(tests, func(t *rows.Test) bool { return !t.IsProvedBy(statistics[file][t.FieldID], file.Rows) }) {
			a.read = append(a.read, file)
		}
	}
	a.examined, err = in.examine(ctx, after, a.read, a.rules)
	return a, err
}

func compile(v *version, c *policy.Check) (tests []*rows.Test, err error) {
	for _, column := range c.Columns {
		field, err := findColumn(v.CurrentSchema(), column)
		if err != nil {
			return nil, err
		}
		condition := c.Condition
		condition.FieldID = field.ID
		t, err := rows.Compile(v.CurrentSchema().Fields, condition)
		if err != nil {
			return nil, fmt.Errorf("the column %s: %w", column, err)
		}
		tests = append(tests, t)
	}
	return tests, nil
}

func hasColumn(v *version, path string, id int) bool {
	field, err := findColumn(v.CurrentSchema(), path)
	return err == nil && field.ID == id
}

// broughtFiles returns the data files that can have rows which before, if any, does not show: new ones, and
// those that lose deletes.
func broughtFiles(ctx context.Context, before, after *version) ([]*manifest.Entry, error) {
	if before == nil {
		return after.dataFiles(ctx)
	}
	delta, err := after.workspace.Diff(ctx, before.list, after.list)
	if err != nil {
		return nil, err
	}
	isDelete := func(file *manifest.Entry) bool { return file.Content != manifest.Data }
	added := slices.DeleteFunc(slices.Clone(delta.Added), isDelete)
	isRenumbered := slices.ContainsFunc(delta.Moved, func(m manifest.Move) bool { return m.From.Sequence != m.To.Sequence })
	if !isRenumbered && !slices.ContainsFunc(delta.Removed, isDelete) {
		return added, nil
	}
	all, err := after.dataFiles(ctx)
	isAdded, oldSequences := setOf(added), map[manifest.FileID]int64{}
	for _, move := range delta.Moved {
		oldSequences[move.From.FileID] = move.From.Sequence
	}
	return slices.DeleteFunc(all, func(file *manifest.Entry) bool {
		then := *file
		if sequence, isMoved := oldSequences[file.FileID]; isMoved {
			then.Sequence = sequence
		}
		stays := setOf(after.deletes.Applying(file))
		return !isAdded(file) && !slices.ContainsFunc(before.deletes.Applying(&then), func(d *manifest.Entry) bool { return !stays(d) })
	}), err
}
