package rowmerge_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

// row has the cells that are not null, by column. A nil row is one that does not exist.
type row map[string]string

func (r row) String() string { return strings.TrimPrefix(fmt.Sprint(map[string]string(r)), "map") }

func (r row) with(column, value string) row {
	changed := maps.Clone(r)
	changed[column] = value
	return changed
}

func texts(rows []row) []string {
	all := []string{}
	for _, r := range rows {
		all = append(all, r.String())
	}
	slices.Sort(all)
	return all
}

// minus subtracts one multiset from another.
func minus(rows, others []row) []row {
	rest := slices.Clone(rows)
	for _, other := range others {
		if i := slices.IndexFunc(rest, func(r row) bool { return maps.Equal(r, other) }); i >= 0 {
			rest = slices.Delete(rest, i, i+1)
		}
	}
	return rest
}

func union(rows, others []row) []row { return slices.Concat(rows, minus(others, rows)) }
func same(rows, others []row) bool   { return slices.Equal(texts(rows), texts(others)) }

func where(rows []row, column, value string) []row {
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r[column] != value })
}

func idsOf(rows []row) []string {
	ids := map[string]bool{}
	for _, r := range rows {
		ids[r["id"]] = true
	}
	return slices.Sorted(maps.Keys(ids))
}

func project(rows []row, columns []string) (projected []row) {
	for _, r := range rows {
		kept := maps.Clone(r)
		maps.DeleteFunc(kept, func(column, _ string) bool { return !slices.Contains(columns, column) })
		projected = append(projected, kept)
	}
	return projected
}

// content is all that the model knows of a table at one commit. It has no files, partitions or snapshots.
type content struct {
	columns []string
	rows    []row
}

// expectation is what a three-way merge should come to.
type expectation struct {
	content
	// conflicts are the ids of the rows that conflict.
	conflicts []string
	// losesValues means that one side removed a column in which the other has new values.
	losesValues bool
}

func (e expectation) isConflict() bool { return len(e.conflicts) > 0 || e.losesValues }

// rule merges the rows that have one id.
type rule func(base, source, target []row) (merged []row, ok bool)

// threeWay brings the change from base to source into target. Rows that conflict are the preferred side's.
func threeWay(base, source, target content, merge rule, prefer client.Side) (e expectation) {
	for _, column := range slices.Concat(target.columns, source.columns) {
		isRemoved := slices.Contains(base.columns, column) && slices.Contains(source.columns, column) != slices.Contains(target.columns, column)
		if isRemoved {
			written := project(slices.Concat(minus(source.rows, base.rows), minus(target.rows, base.rows)), []string{"id", column})
			written = minus(written, project(base.rows, []string{"id", column}))
			e.losesValues = e.losesValues || len(where(written, column, "")) < len(written)
		} else if !slices.Contains(e.columns, column) {
			e.columns = append(e.columns, column)
		}
	}
	old, theirs, ours := project(base.rows, e.columns), project(source.rows, e.columns), project(target.rows, e.columns)
	for _, id := range idsOf(slices.Concat(old, theirs, ours)) {
		merged, ok := merge(where(old, "id", id), where(theirs, "id", id), where(ours, "id", id))
		if !ok {
			e.conflicts = append(e.conflicts, id)
			merged = where(ours, "id", id)
			if prefer == client.Source {
				merged = where(theirs, "id", id)
			}
		}
		e.rows = append(e.rows, merged...)
	}
	return e
}

// asBase merges two merge bases. A row that conflicts gets a version that no side can have, so that it conflicts
// again unless the sides agree on it.
func asBase(shared, one, other content, merge rule) expectation {
	e := threeWay(shared, one, other, merge, "")
	for _, id := range e.conflicts {
		e.rows = slices.Concat(e.rows, where(one.rows, "id", id), []row{{"id": id}})
	}
	return e
}

// byKey is the rule for a table whose key is its id.
func byKey(base, source, target []row) ([]row, bool) {
	switch {
	case same(source, base), same(source, target):
		return target, true
	case same(target, base):
		return source, true
	case len(base) != 1 || len(source) != 1 || len(target) != 1:
		return nil, false
	}
	merged := row{}
	for _, version := range slices.Concat(base, source, target) {
		for column := range version {
			old, theirs, ours := base[0][column], source[0][column], target[0][column]
			switch {
			case theirs == old, theirs == ours:
				merged[column] = ours
			case ours == old:
				merged[column] = theirs
			default:
				return nil, false
			}
		}
	}
	maps.DeleteFunc(merged, func(_, value string) bool { return value == "" })
	return []row{merged}, true
}

// byWholeRows is the rule for a table without a key. What both sides did alike happens once. Where both removed a
// row and one put another in its place, only a merge by the row's identity is right.
func byWholeRows(base, source, target []row) ([]row, bool) {
	removedBySource, removedByTarget := minus(base, source), minus(base, target)
	removed, added := union(removedBySource, removedByTarget), union(minus(source, base), minus(target, base))
	if len(removed) < len(removedBySource)+len(removedByTarget) && len(added) > 0 {
		return byKey(base, source, target)
	}
	return slices.Concat(minus(base, removed), added), true
}
