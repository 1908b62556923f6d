package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/check/internal/policy"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

func (r *runner) checkContract(ctx context.Context, t *changedTable, c *policy.Check) (finding, error) {
	if t.after == nil {
		if c.IsCompatible {
			return broken("the table is dropped or renamed"), nil
		}
		return passed("the table is gone"), nil
	}
	after, _, err := r.config.Formats.Of(t.after).Columns(ctx, t.after, false)
	if errors.Is(err, format.ErrHiddenColumns) && r.publication.Source == nil {
		return passed("its columns change without a commit"), nil
	}
	if err != nil {
		return finding{}, err
	}
	if r.onlyRecordsFiles(ctx, t, after) {
		return passed("the change leaves its columns alone"), nil
	}
	var breaches []string
	for _, own := range after {
		for _, pattern := range c.Forbidden {
			if catalog.MatchPattern(pattern, own.Name) || catalog.MatchPattern(pattern, own.Path) {
				breaches = append(breaches, fmt.Sprintf("the column %s matches the forbidden %s", own.Path, pattern))
			}
		}
	}
	if c.IsCompatible && t.before != nil {
		more, err := r.incompatibilities(ctx, t)
		if err != nil {
			return finding{}, err
		}
		breaches = append(breaches, more...)
	}
	if shown := 10; len(breaches) > shown {
		breaches = append(breaches[:shown], fmt.Sprintf("and %d more", len(breaches)-shown))
	} else if len(breaches) == 0 {
		return passed("its columns keep the contract"), nil
	}
	return broken("%s", strings.Join(breaches, "; ")), nil
}

// onlyRecordsFiles reports whether a direct commit keeps the columns of a table whose files are written already.
// A refusal would keep nothing out, and would stop every merge, which records them first.
func (r *runner) onlyRecordsFiles(ctx context.Context, t *changedTable, after []format.Column) bool {
	if !r.isAlreadyWritten(t) || t.before == nil || t.before.ID != t.after.ID {
		return false
	}
	before, _, err := r.config.Formats.Of(t.before).Columns(ctx, t.before, false)
	return err == nil && slices.Equal(before, after)
}

func (r *runner) incompatibilities(ctx context.Context, t *changedTable) (breaches []string, err error) {
	acrossFormats := r.config.Formats.Of(t.before) != r.config.Formats.Of(t.after)
	before, dropped, err := r.config.Formats.Of(t.before).Columns(ctx, t.before, acrossFormats)
	if err != nil {
		return nil, err
	}
	after, _, err := r.config.Formats.Of(t.after).Columns(ctx, t.after, acrossFormats)
	if err != nil {
		return nil, err
	}
	byPath, byID := map[string]*format.Column{}, map[int]*format.Column{}
	for i, own := range after {
		byPath[strings.ToLower(own.Path)], byID[own.ID] = &after[i], &after[i]
	}
	for _, old := range before {
		named := byPath[strings.ToLower(old.Path)]
		now := named
		if old.ID != 0 && t.before.ID == t.after.ID {
			now = byID[old.ID]
		}
		if breach := compareColumns(old, now, named != nil); breach != "" {
			breaches = append(breaches, "the column "+old.Path+" "+breach)
		}
	}
	for _, old := range dropped {
		now := byPath[strings.ToLower(old.Path)]
		if now != nil && (now.ID != old.ID || t.before.ID != t.after.ID) {
			breaches = append(breaches, fmt.Sprintf("the column %s reuses the name of an earlier one", now.Path))
		}
	}
	return slices.Compact(breaches), nil
}

func compareColumns(old format.Column, now *format.Column, isNameTaken bool) string {
	switch {
	case now == nil && isNameTaken:
		return "is dropped, and its name reused"
	case now == nil:
		return "is dropped"
	case !strings.EqualFold(now.Name, old.Name):
		return "is renamed to " + now.Name
	case now.Type != old.Type && !widens(old.Type, now.Type):
		return fmt.Sprintf("changes from %s to %s", old.Type, now.Type)
	case now.IsRequired && !old.IsRequired:
		return "is narrowed to NOT NULL"
	}
	return ""
}

func widens(from, to string) bool {
	integers := []string{"tinyint", "smallint", "int", "bigint"}
	return datatype.CanPromote(from, to) || from == "unknown" ||
		slices.Contains(integers, from) && slices.Index(integers, from) < slices.Index(integers, to)
}
