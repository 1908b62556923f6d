// Package search finds tables and views by name, column and comment. It may import catalog/format and what is below.
package search

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
)

const (
	// patience bounds one call, however few tables match.
	patience      = time.Second
	batchSize     = 256
	parallelReads = 16
)

// Query says what to look for. Text matches anywhere, without regard to case.
type Query struct {
	Text string
	// InColumns looks at columns and comments in place of names.
	InColumns bool
	Scope     catalog.Scope
	Limit     int
}

// Match is a table or view, with the columns and comments that matched.
type Match struct {
	*catalog.Listed
	Lines []string
}

// Result is the outcome of one call.
type Result struct {
	Matches []Match
	// Unreadable counts the tables whose metadata is gone or damaged.
	Unreadable int
	// Last is the name to go on after, or nil at the end.
	Last catalog.Name

	// unreadableAtMatch leaves out the tables after the last match, which the next page meets again.
	unreadableAtMatch int
}

// Search returns matches in the order of their names.
func Search(ctx context.Context, formats format.List, reader *catalog.Reader, query Query) (result Result, err error) {
	query.Text = strings.ToLower(query.Text)
	deadline := time.Now().Add(patience)
	var batch []*catalog.Listed
	for listed, err := range reader.List(ctx, query.Scope) {
		if err != nil {
			return result, err
		}
		if len(batch) == batchSize {
			if err := examine(ctx, formats, reader, query, batch, &result); err != nil || result.Last != nil {
				return result, err
			}
			if time.Now().After(deadline) {
				result.Last = batch[batchSize-1].Name
				return result, nil
			}
			batch = batch[:0]
		}
		batch = append(batch, listed)
	}
	err = examine(ctx, formats, reader, query, batch, &result)
	return result, err
}

// examine adds a batch's matches to result, and sets Last if one has no room.
func examine(
	ctx context.Context, formats format.List, reader *catalog.Reader, query Query, batch []*catalog.Listed,
	result *Result,
) error {
	matches := func(text string) bool { return strings.Contains(strings.ToLower(text), query.Text) }
	found, failures := make([][]string, len(batch)), make([]error, len(batch))
	if query.InColumns {
		err := parallel.For(ctx, parallelReads, len(batch), func(ctx context.Context, i int) error {
			lines, err := outline(ctx, formats, reader, batch[i].ID)
			found[i] = slices.DeleteFunc(lines, func(line string) bool { return !matches(line) })
			failures[i] = err
			return nil
		})
		if err != nil {
			return err
		}
	}
	for i, listed := range batch {
		switch err := failures[i]; {
		case err != nil && !catalog.KindOf(err).IsRefusal():
			return err
		case err != nil:
			result.Unreadable++
			continue
		case query.InColumns && len(found[i]) == 0, !query.InColumns && !matches(strings.Join(listed.Name, ".")):
			continue
		}
		if len(result.Matches) == query.Limit {
			result.Last, result.Unreadable = result.Matches[query.Limit-1].Name, result.unreadableAtMatch
			return nil
		}
		result.Matches = append(result.Matches, Match{Listed: listed, Lines: found[i]})
		result.unreadableAtMatch = result.Unreadable
	}
	return nil
}

// outline has a line for a table's comment, and one for each column with its own.
func outline(ctx context.Context, formats format.List, reader *catalog.Reader, id string) ([]string, error) {
	entry, err := reader.ByID(ctx, id)
	if err != nil {
		return nil, err
	}
	comment, columns, err := formats.Of(entry).Outline(ctx, format.Version{Reader: reader, Entry: entry})
	lines := []string{comment}
	for _, column := range columns {
		if column.Doc == "" {
			lines = append(lines, column.Name)
		} else {
			lines = append(lines, column.Name+": "+column.Doc)
		}
	}
	return lines, err
}
