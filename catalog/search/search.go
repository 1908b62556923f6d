// Package search finds tables and views by name, column and comment. It may import catalog and what is below.
package search

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/lru"
)

const (
	// patience bounds one call, however few tables match.
	patience      = time.Second
	batchSize     = 256
	parallelReads = 16
	cacheBytes    = 32 << 20
	// lineEnd parts the lines of an outline.
	lineEnd = "\x00"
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

// Searcher is safe for concurrent use.
type Searcher struct {
	files *metafile.Store
	// outlines is by metadata location. It is apart from the files' cache, which a search would flush.
	outlines *lru.Cache[string, string]
}

// New returns a searcher of the tables whose metadata is in files.
func New(files *metafile.Store) *Searcher {
	const overhead = 300 // the key and the bookkeeping
	return &Searcher{files, lru.New[string](cacheBytes, func(outline string) int { return len(outline) + overhead })}
}

// Search returns matches in the order of their names.
func (s *Searcher) Search(ctx context.Context, reader *catalog.Reader, query Query) (result Result, err error) {
	query.Text = strings.ToLower(query.Text)
	deadline := time.Now().Add(patience)
	var batch []*catalog.Listed
	for listed, err := range reader.List(ctx, query.Scope) {
		if err != nil {
			return result, err
		}
		if len(batch) == batchSize {
			if err := s.examine(ctx, reader, query, batch, &result); err != nil || result.Last != nil {
				return result, err
			} else if time.Now().After(deadline) {
				result.Last = batch[batchSize-1].Name
				return result, nil
			}
			batch = batch[:0]
		}
		batch = append(batch, listed)
	}
	err = s.examine(ctx, reader, query, batch, &result)
	return result, err
}

// examine adds a batch's matches to result, and sets Last if one has no room.
func (s *Searcher) examine(ctx context.Context, reader *catalog.Reader, query Query, batch []*catalog.Listed, result *Result) error {
	matches := func(text string) bool { return strings.Contains(strings.ToLower(text), query.Text) }
	outlines, failures := make([]string, len(batch)), make([]error, len(batch))
	if query.InColumns {
		group, ctx := parallel.New(ctx, parallelReads)
		for i, listed := range batch {
			group.Go(func() error { outlines[i], failures[i] = s.outline(ctx, reader, listed.ID); return nil })
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	for i, listed := range batch {
		match := Match{Listed: listed}
		switch err := failures[i]; {
		case err != nil && !errors.Is(err, metadata.ErrInvalid) && !catalog.KindOf(err).IsRefusal():
			return err
		case err != nil:
			result.Unreadable++
			continue
		case query.InColumns && matches(outlines[i]):
			match.Lines = slices.DeleteFunc(strings.Split(outlines[i], lineEnd), func(line string) bool { return !matches(line) })
		case query.InColumns || !matches(strings.Join(listed.Name, ".")):
			continue
		}
		if len(result.Matches) == query.Limit {
			result.Last, result.Unreadable = result.Matches[query.Limit-1].Name, result.unreadableAtMatch
			return nil
		}
		result.Matches, result.unreadableAtMatch = append(result.Matches, match), result.Unreadable
	}
	return nil
}

// outline has a line for a table's comment, and one for each column with its own.
func (s *Searcher) outline(ctx context.Context, reader *catalog.Reader, id string) (string, error) {
	entry, err := reader.ByID(ctx, id)
	if err != nil {
		return "", err
	} else if entry.Format == catalog.Hive {
		return hiveOutline(reader, entry)
	} else if outline, ok := s.outlines.Get(entry.MetadataLocation); ok {
		return outline, nil
	}
	file, err := s.files.Parse(ctx, entry.MetadataLocation, entry.Kind == catalog.View)
	if err != nil {
		return "", err
	}
	lines := []string{file.Properties()["comment"]}
	for _, column := range file.Schema().Columns() {
		lines = append(lines, line(column.Path, column.Field.Doc))
	}
	outline := strings.Join(lines, lineEnd)
	s.outlines.Set(entry.MetadataLocation, outline)
	return outline, nil
}

func hiveOutline(reader *catalog.Reader, entry *catalog.Entry) (string, error) {
	table, err := hivetable.Of(reader, entry)
	if err != nil {
		return "", err
	}
	lines := []string{table.Parameters["comment"]}
	for _, column := range table.KnownColumns() {
		if column.Comment == nil {
			lines = append(lines, column.Name)
		} else {
			lines = append(lines, line(column.Name, *column.Comment))
		}
	}
	return strings.Join(lines, lineEnd), nil
}

func line(column, comment string) string {
	if comment == "" {
		return column
	}
	return column + ": " + comment
}
