package manifest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// Statistics is what a writer says of one column of a data file.
type Statistics = datatype.Statistics

var statisticsFields = []string{
	"partition", "column_sizes", "value_counts", "null_value_counts", "nan_value_counts", "lower_bounds",
	"upper_bounds",
}

// Statistics returns what the manifests of some data files say of the columns with some ids. It reads those again,
// unless it remembers the answer. The maps are the caller's own, but the bounds in them are shared.
func (w *Workspace) Statistics(ctx context.Context, data []*Entry, ids []int) (map[*Entry]map[int]Statistics, error) {
	groups := groupBy(data, func(entry *Entry) Key { return entry.Manifest.Key() })
	read := make([][]map[int]Statistics, len(groups))
	err := parallel.For(ctx, parallelFiles, len(groups), func(ctx context.Context, i int) (err error) {
		read[i], err = w.statisticsIn(ctx, groups[i], ids)
		return err
	})
	if err != nil {
		return nil, err
	}
	all := make(map[*Entry]map[int]Statistics, len(data))
	for i, entries := range groups {
		for j, entry := range entries {
			all[entry] = make(map[int]Statistics, len(ids))
			for _, id := range ids {
				all[entry][id] = read[i][j][id]
			}
		}
	}
	return all, nil
}

// statisticsIn returns at least some columns for each of some entries of one manifest.
func (w *Workspace) statisticsIn(ctx context.Context, entries []*Entry, ids []int) ([]map[int]Statistics, error) {
	columns, lacking := make([]map[int]Statistics, len(entries)), map[int][]int{}
	for i, entry := range entries {
		columns[i], _ = w.statistics.Get(placeOf(entry))
		isUnknown := func(id int) bool {
			_, isKnown := columns[i][id]
			return !isKnown
		}
		if slices.ContainsFunc(ids, isUnknown) {
			lacking[entry.position] = append(lacking[entry.position], i)
		}
	}
	path := entries[0].Manifest.Path
	if len(lacking) == 0 {
		return columns, w.checkAllowed(ctx, path)
	}
	return columns, w.open(ctx, path, only(statisticsFields...), func(in source) error {
		err := in.each(func(position int, _, file record) error {
			for _, i := range lacking[position] {
				found := statisticsOf(file, ids)
				maps.Copy(found, columns[i])
				columns[i] = found
				w.statistics.Set(placeOf(entries[i]), found)
			}
			delete(lacking, position)
			return nil
		})
		if err == nil && len(lacking) > 0 {
			err = errors.New("it has lost entries since it was first read")
		}
		return err
	})
}

func statisticsOf(file record, ids []int) map[int]Statistics {
	byID := make(map[int]Statistics, len(ids))
	for _, id := range ids {
		lower, _ := valueFor(file["lower_bounds"], id).([]byte)
		upper, _ := valueFor(file["upper_bounds"], id).([]byte)
		count := func(name string) int64 { return integer(valueFor(file[name], id), -1) }
		byID[id] = Statistics{
			Values: count("value_counts"), Nulls: count("null_value_counts"), NaNs: count("nan_value_counts"),
			Bytes: count("column_sizes"), Lower: slices.Clone(lower), Upper: slices.Clone(upper),
		}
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

// narrowBounds returns the bounds of just these partition tuples, for fields that hold text or integers, as dates
// and times do. Engines order other types in ways of their own, so those keep the wider bounds.
func narrowBounds(wide *[]iceberg.FieldSummary, fields []partitionField, tuples []record) *[]iceberg.FieldSummary {
	if wide == nil || len(*wide) != len(fields) {
		return wide
	}
	narrow := slices.Clone(*wide)
	for i, field := range fields {
		var values []any
		for _, tuple := range tuples {
			if value := tuple[field.name]; value != nil {
				values = append(values, value)
			}
		}
		summary := &narrow[i]
		if len(values) == 0 {
			summary.ContainsNull, summary.LowerBound, summary.UpperBound = true, nil, nil
		} else if field.logicalType != "uuid" && !field.isInMillis() {
			setBounds(summary, values, func(v string) []byte { return append([]byte{}, v...) })
			setBounds(summary, values, func(v int32) []byte { return binary.LittleEndian.AppendUint32(nil, uint32(v)) })
			setBounds(summary, values, func(v int64) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(v)) })
		}
	}
	return &narrow
}

// fieldsInSpecOrder returns the fields of the partition tuple in the order of a list's bounds, or nil if the
// manifest does not tell it.
func (s source) fieldsInSpecOrder() (ordered []partitionField) {
	fields := s.layout.partitionFields()
	if len(fields) == 1 {
		return fields
	}
	var spec []record
	decoder := json.NewDecoder(bytes.NewReader(s.Metadata()["partition-spec"]))
	decoder.UseNumber()
	if decoder.Decode(&spec) != nil {
		return nil
	}
	for i, field := range spec {
		id := fieldID(field, firstPartitionFieldID+i)
		at := slices.IndexFunc(fields, func(f partitionField) bool { return f.id == id })
		if at < 0 {
			return nil
		}
		ordered = append(ordered, fields[at])
	}
	return ordered
}

// setBounds does nothing unless all values are of type T.
func setBounds[T cmp.Ordered](summary *iceberg.FieldSummary, values []any, encode func(T) []byte) {
	typed := make([]T, len(values))
	for i, value := range values {
		v, ok := value.(T)
		if !ok {
			return
		}
		typed[i] = v
	}
	summary.LowerBound, summary.UpperBound = new(encode(slices.Min(typed))), new(encode(slices.Max(typed)))
}
