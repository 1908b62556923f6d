package merge

import (
	"cmp"
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
)

const defaultConflictRows = 10

// RowChoice is the key of a table, or the side that settles its conflicting rows, or both.
type RowChoice struct {
	Name   catalog.Name
	Key    []string
	Prefer client.Side
}

func keysOf(choices []RowChoice) map[string][]string {
	keys := map[string][]string{}
	for _, choice := range choices {
		if len(choice.Key) > 0 {
			keys[choice.Name.Key()] = choice.Key
		}
	}
	return keys
}

// assignRowChoices refuses a misspelt name, which would otherwise pass for a table without a key.
func (a *attempt) assignRowChoices(ctx context.Context) error {
	for _, choice := range a.options.Rows {
		isUsed := false
		for _, it := range a.items {
			if it.entry().Kind != catalog.Table || !it.hasName(choice.Name) {
				continue
			}
			isUsed = true
			it.rows.Prefer = cmp.Or(choice.Prefer, it.rows.Prefer)
			if len(choice.Key) > 0 {
				it.rows.Key = choice.Key
			}
		}
		if isUsed {
			continue
		}
		if err := a.requireTable(ctx, choice.Name); err != nil {
			return err
		}
	}
	return nil
}

func (a *attempt) requireTable(ctx context.Context, name catalog.Name) error {
	for _, side := range []*catalog.Reader{a.seen[0], a.start} {
		entry, err := side.Find(ctx, name)
		if err != nil || entry != nil && entry.Kind == catalog.Table {
			return err
		}
	}
	return catalog.Invalidf("a key or a preference names %s, and neither side has a table of that name", name)
}

func (a *attempt) rowOptions(it *item) format.RowOptions {
	options := it.rows
	options.Name = shellWord(it.Source.Name)
	options.ConflictRows = cmp.Or(a.options.ConflictRows, defaultConflictRows)
	return options
}

func (a *attempt) progressOf(it *item) func(done, total int64) {
	if a.options.Progress == nil {
		return nil
	}
	return func(done, total int64) { a.options.Progress(it.Source.Name, done, total) }
}
