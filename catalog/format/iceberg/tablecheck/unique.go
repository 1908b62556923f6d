package tablecheck

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/rowdelta"
	"github.com/tarn-catalog/tarn/catalog/format/rowconflict"
	"github.com/tarn-catalog/tarn/catalog/rows"
)

// keySearch is one search for the duplicates of a key. It serves later attempts, unless the branch has got or lost
// rows with the keys that the change brings.
type keySearch struct {
	format.Duplicates
	// before is the table that it holds for, or nil if all rows were judged, and change is a digest of the change.
	before *metadata.Table
	change [sha256.Size]byte
	seed   uint64
}

func (v *version) FindDuplicates(
	ctx context.Context, earlier format.TableRows, columns []string,
) (format.Duplicates, error) {
	key, paths, err := v.uniqueKey(columns)
	if err != nil {
		return format.Duplicates{}, err
	}
	search := &keySearch{Duplicates: format.Duplicates{Key: paths}}
	search.before, err = v.withSameKey(ctx, earlier, columns, key)
	if err != nil {
		return format.Duplicates{}, err
	}
	change, err := v.keyDelta(ctx, key, keyVersions(search.before, v.table))
	if err != nil {
		return format.Duplicates{}, err
	}
	gaining, others := splitGaining(change.Files)
	if len(gaining) == 0 {
		return search.Duplicates, nil
	}
	comparison, err := change.Comparison(inOrder(slices.Concat(gaining, rowdelta.Meeting(others, gaining))))
	if err != nil {
		return format.Duplicates{}, err
	}
	search.change = digestOf(comparison)
	name := fmt.Sprint(key)
	holds, err := v.stillHolds(ctx, v.searches[name], search, key, gaining)
	switch {
	case err != nil:
		return format.Duplicates{}, err
	case holds:
		v.searches[name].before = search.before
		return v.searches[name].Duplicates, nil
	}
	if err := v.scanner.Run(ctx, func() error { return v.searchKeys(ctx, search, key) }); err != nil {
		return format.Duplicates{}, err
	}
	v.searches[name] = search
	return search.Duplicates, nil
}

func (v *version) uniqueKey(columns []string) (ids []int, paths []string, err error) {
	ids, paths, err = rowdelta.KeyOf(v.table, columns)
	if err != nil {
		return nil, nil, err
	}
	if len(ids) == 0 || len(ids) != len(paths) {
		return nil, nil, errors.New("the table has no key: name the columns in the check, " +
			"or give the table identifier fields or the property " + rowconflict.KeyProperty)
	}
	for i, id := range ids {
		if field, primitive := rows.PathTo(v.Fields(), id); field == nil || primitive == "variant" {
			return nil, nil, fmt.Errorf("the column %s is not a primitive outside lists and maps", paths[i])
		}
	}
	return ids, paths, nil
}

// withSameKey returns the table before the change, or nil if its rows may have had other values in the key.
func (v *version) withSameKey(
	ctx context.Context, earlier format.TableRows, columns []string, key []int,
) (*metadata.Table, error) {
	before, _ := earlier.(*version)
	if before == nil {
		return nil, nil
	}
	old, _, _ := rowdelta.KeyOf(before.table, columns)
	if !slices.Equal(slices.Sorted(slices.Values(old)), slices.Sorted(slices.Values(key))) {
		return nil, nil
	}
	if isRemapped, err := v.remapsFiles(ctx, before, key); isRemapped || err != nil {
		return nil, err
	}
	return before.table, nil
}

// keyVersions translates no field ids, as both tables have the same for the key.
func keyVersions(from, to *metadata.Table) []rowdelta.Version {
	versions := rowdelta.Change(from, to)
	versions[0].IDs = nil
	return versions
}

func (v *version) keyDelta(ctx context.Context, key []int, versions []rowdelta.Version) (*rowdelta.Delta, error) {
	delta, err := rowdelta.Between(ctx, v.workspace, versions, v.Fields(), key)
	if err != nil {
		return nil, err
	}
	return delta, delta.ReadBounds(ctx, delta)
}

func splitGaining(files []*rowdelta.File) (gaining, others []*rowdelta.File) {
	for _, file := range files {
		if file.MayGainRows(rows.Source) {
			gaining = append(gaining, file)
		} else {
			others = append(others, file)
		}
	}
	return gaining, others
}

// searchKeys reads the key in the files that may gain rows, and in all whose bounds meet theirs.
func (v *version) searchKeys(ctx context.Context, search *keySearch, key []int) error {
	// The target's change leads from an empty table to the result, and so has every row of it.
	versions := keyVersions(search.before, v.table)
	versions[1].Weights[rows.Target] = 1
	versions = append(versions, rowdelta.Version{Table: v.table, Weights: [2]int{rows.Target: -1}})
	all, err := v.keyDelta(ctx, key, versions)
	if err != nil {
		return err
	}
	gaining, others := splitGaining(all.Files)
	files := inOrder(slices.Concat(gaining, rowdelta.Meeting(others, gaining)))
	comparison, err := all.Comparison(files)
	if err != nil {
		return err
	}
	comparison.ReadsOnlyKey = true
	reader := rows.NewReader(ctx, v.guard.ForReading())
	defer reader.Close()
	search.seed, search.Files = comparison.Seed, len(files)
	search.Duplicates.Duplicates, err = reader.FindDuplicates(ctx, comparison)
	return err
}

// stillHolds reads only what the branch has changed since the last search, as far as its bounds meet the new rows'.
func (v *version) stillHolds(
	ctx context.Context, last, next *keySearch, key []int, gaining []*rowdelta.File,
) (bool, error) {
	switch {
	case last == nil || last.change != next.change:
		return false, nil
	case last.before == nil || next.before == nil:
		return last.before == next.before, nil
	case mappingOf(last.before) != v.mapping() || mappingOf(next.before) != v.mapping():
		return last.before == next.before, nil // their bounds cannot be compared with the new rows'
	}
	move, err := v.keyDelta(ctx, key, keyVersions(last.before, next.before))
	if err != nil {
		return false, err
	}
	suspects := rowdelta.Meeting(move.Files, gaining)
	if len(suspects) == 0 || last.Touched == nil {
		return len(suspects) == 0, nil
	}
	comparison, err := move.Comparison(suspects)
	if err != nil {
		return false, err
	}
	comparison.Seed, comparison.ReadsOnlyKey = last.seed, true
	isMet := false
	err = v.scanner.Run(ctx, func() (err error) {
		reader := rows.NewReader(ctx, v.guard.ForReading())
		defer reader.Close()
		isMet, err = reader.Meets(ctx, comparison, last.Touched)
		return err
	})
	return !isMet, err
}
