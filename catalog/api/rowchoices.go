package api

import (
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/merge"
)

const (
	maxConflictRows = 10_000
	maxKeyColumns   = 1000
)

// rowOptions returns options that have only what a request says of rows.
func rowOptions(body client.RowChoices) (options merge.Options, err error) {
	if body.ConflictRows < 0 || body.ConflictRows > maxConflictRows {
		return options, catalog.Invalidf(
			"invalid conflict_rows %d: it must be from 1 to %d", body.ConflictRows, maxConflictRows)
	}
	keys, err := rowChoices("key", body.Key, keyChoice)
	if err != nil {
		return options, err
	}
	preferences, err := rowChoices("prefer", body.Prefer, preferenceChoice)
	return merge.Options{Rows: append(keys, preferences...), ConflictRows: body.ConflictRows}, err
}

// rowChoices refuses two spellings of one name, of which only one could count.
func rowChoices[T any](
	field string, byTable map[string]T, read func(catalog.Name, T) (merge.RowChoice, error),
) (choices []merge.RowChoice, err error) {
	seen := map[string]bool{}
	for _, text := range slices.Sorted(maps.Keys(byTable)) {
		name, err := tableName(text)
		if err != nil {
			return nil, err
		}
		if seen[name.Key()] {
			return nil, catalog.Invalidf("invalid request: %q names %s twice", field, name)
		}
		seen[name.Key()] = true
		choice, err := read(name, byTable[text])
		if err != nil {
			return nil, err
		}
		choices = append(choices, choice)
	}
	return choices, nil
}

func keyChoice(name catalog.Name, columns []string) (merge.RowChoice, error) {
	return merge.RowChoice{Name: name, Key: columns}, validateKey(name, columns)
}

func preferenceChoice(name catalog.Name, side client.Side) (merge.RowChoice, error) {
	if side != client.Source && side != client.Target && side != client.Both {
		return merge.RowChoice{}, catalog.Invalidf(
			"invalid preference %.100q for %s: it must be source, target or both", side, name)
	}
	return merge.RowChoice{Name: name, Prefer: side}, nil
}

// tableName is plainName for what cannot be a namespace at the top.
func tableName(text string) (catalog.Name, error) {
	name, err := plainName(text)
	if err != nil {
		return nil, err
	}
	return name, name.ValidateTable()
}

// validateKey leaves it to the table's format to say whether the columns exist.
func validateKey(table catalog.Name, columns []string) error {
	if len(columns) == 0 || len(columns) > maxKeyColumns {
		return catalog.Invalidf("invalid key for %s: it must have from 1 to %d columns", table, maxKeyColumns)
	}
	for i, column := range columns {
		if strings.TrimSpace(column) == "" {
			return catalog.Invalidf("invalid key for %s: a column's name is empty", table)
		}
		if slices.Contains(columns[:i], column) {
			return catalog.Invalidf("invalid key for %s: it has the column %.100q twice", table, column)
		}
	}
	return nil
}
