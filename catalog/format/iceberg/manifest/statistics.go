package manifest

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// Statistics is what a writer says of one column of a data file.
type Statistics = datatype.Statistics

var statisticsFields = []string{"partition", "null_value_counts", "nan_value_counts", "lower_bounds", "upper_bounds"}

// Statistics reads the manifests of some data files again, for the columns with some ids.
func (w *Workspace) Statistics(
	ctx context.Context, entries []*Entry, ids []int,
) (map[*Entry]map[int]Statistics, error) {
	wanted := map[string]map[int]*Entry{}
	for _, entry := range entries {
		if wanted[entry.Manifest.Path] == nil {
			wanted[entry.Manifest.Path] = map[int]*Entry{}
		}
		wanted[entry.Manifest.Path][entry.position] = entry
	}
	all := make(map[*Entry]map[int]Statistics, len(entries))
	for path, byPosition := range wanted {
		err := w.open(ctx, path, only(statisticsFields...), func(in source) error {
			return in.each(func(position int, _, file record) error {
				if entry := byPosition[position]; entry != nil {
					all[entry] = statisticsOf(file, ids)
				}
				return nil
			})
		})
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

func statisticsOf(file record, ids []int) map[int]Statistics {
	byID := make(map[int]Statistics, len(ids))
	for _, id := range ids {
		lower, _ := valueFor(file["lower_bounds"], id).([]byte)
		upper, _ := valueFor(file["upper_bounds"], id).([]byte)
		nulls, nans := valueFor(file["null_value_counts"], id), valueFor(file["nan_value_counts"], id)
		byID[id] = Statistics{integer(nulls, -1), integer(nans, -1), slices.Clone(lower), slices.Clone(upper)}
	}
	return byID
}

// valueFor looks a field id up in one of a manifest's maps, which Avro stores as a list of pairs.
func valueFor(list any, id int) any {
	pairs, _ := list.([]any)
	for _, pair := range pairs {
		if pair, _ := pair.(record); integer(pair["key"], -1) == int64(id) {
			return pair["value"]
		}
	}
	return nil
}
