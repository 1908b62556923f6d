package api

import (
	"cmp"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/operations"
	"github.com/tarn-catalog/tarn/versioning"
)

func (d *door) diffRows(r *request, q client.RowDiffQuery) (client.ComparedRows, error) {
	from, fromErr := versioning.ParseRevision(q.From)
	to, toErr := versioning.ParseRevision(q.To)
	table, tableErr := tableName(q.Table)
	key, keyErr := optionalKey(table, q.Key)
	if err := cmp.Or(fromErr, toErr, tableErr, keyErr); err != nil {
		return client.ComparedRows{}, err
	}
	sides := operations.DiffQuery{From: from, To: to, SinceBase: q.MergeBase, Table: table, Limit: q.Limit}
	query := operations.RowDiffQuery{DiffQuery: sides, Key: key, Where: q.Where}
	diff, err := d.History.DiffRows(r.ctx, r.caller, query)
	diff.Key, diff.Columns, diff.Rows = orNone(diff.Key), orNone(diff.Columns), orNone(diff.Rows)
	return diff, err
}

// optionalKey reads columns with commas between them.
func optionalKey(table catalog.Name, text string) ([]string, error) {
	if text == "" {
		return nil, nil
	}
	columns := each(strings.Split(text, ","), strings.TrimSpace)
	return columns, validateKey(table, columns)
}

func (d *door) blame(r *request, q client.BlameQuery) (client.Blame, error) {
	name, rev, err := nameAt(q.Table, q.Revision, "")
	if err != nil {
		return client.Blame{}, err
	}
	blame, err := d.History.Blame(r.ctx, r.caller, catalog.Address{Name: name, Revision: rev}, q.Where, q.Limit)
	blame.Columns, blame.Rows = orNone(blame.Columns), orNone(blame.Rows)
	return blame, err
}

// orNone is orEmpty for a list.
func orNone[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
