package rows

import (
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// DroppedColumns are those that only the first version of a diff has. They are shown, and take no part in comparing.
type DroppedColumns struct {
	// Fields are all of that version's own, since files without field ids are matched with the whole schema.
	Fields []*datatype.Field
	// ShownAs has the name in a row for each of them that was dropped.
	ShownAs map[string]string
}

// addDropped gives rows of the first version their values in the dropped columns. It reads only those rows again.
func (c *comparer) addDropped(dropped DroppedColumns, rows map[place]Values) error {
	if len(dropped.ShownAs) == 0 {
		return nil
	}
	earlier := *c.Comparison
	earlier.Fields, earlier.Key, earlier.HasRowIDs = dropped.Fields, nil, false
	earlier.Schemas = []Schema{{Fields: dropped.Fields, NameMapping: c.Schemas[0].NameMapping}}
	reader, err := newComparer(c.host, &earlier)
	if err != nil {
		return err
	}
	defer reader.close()
	var wanted rowSet
	for at := range rows {
		wanted.add(at)
	}
	size := 0
	complete := func(row *storedRow) error {
		values, err := reader.layout.valuesOf(row.record)
		if err != nil {
			return err
		}
		for name, shownAs := range dropped.ShownAs {
			if value, isStored := values[name]; isStored { // a column of unknown type is not
				rows[row.place][shownAs] = value
				size += len(value)
			}
		}
		return checkShownBytes(size)
	}
	for _, file := range slices.Sorted(maps.Keys(wanted.files)) {
		if err := reader.scanFile(file, selection{positions: wanted.files[file]}, complete); err != nil {
			return err
		}
	}
	return nil
}
