package rowdelta

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// maxBoundedColumns is how many columns of a table without a key are looked at to tell files apart.
const maxBoundedColumns = 32

// bounds is what a file's manifest entry says of the keys of its rows or, in a table without a key, of whole rows.
type bounds struct {
	// partition has those values of its partition that follow from these.
	partition string
	ranges    []rows.Range
}

func entriesOf(files []*File) []*manifest.Entry {
	entries := make([]*manifest.Entry, len(files))
	for i, file := range files {
		entries[i] = file.Entry
	}
	return entries
}

// withStatistics returns those of some ids whose statistics mean the same in every version.
func (d *Delta) withStatistics(ids []int) []int {
	mapping := d.Versions[0].Table.Properties[datatype.NameMappingProperty]
	return slices.DeleteFunc(slices.Clone(ids), func(id int) bool {
		field, _ := rows.PathTo(d.Fields, id)
		return field == nil || slices.ContainsFunc(d.Versions, func(v Version) bool {
			return v.IDs.Inverse().Of(id) != id || v.Table.Properties[datatype.NameMappingProperty] != mapping
		})
	})
}

var unknownStatistics = manifest.Statistics{Nulls: -1, NaNs: -1}

// statisticsOf leaves out what a file's partition overrules.
func (d *Delta) statisticsOf(
	ctx context.Context, entries []*manifest.Entry, ids []int,
) (func(*manifest.Entry, int) manifest.Statistics, error) {
	all, err := d.workspace.Statistics(ctx, entries, ids)
	return func(entry *manifest.Entry, id int) manifest.Statistics {
		statistics, isKnown := all[entry][id]
		file := d.byListing[listing{entry.Path, entry.Partition}]
		if !isKnown || file != nil && datafile.Contradicts(d.Versions[file.version].Table, entry, id, statistics) {
			return unknownStatistics
		}
		return statistics
	}, err
}

func (d *Delta) rangesOf(
	ctx context.Context, entries []*manifest.Entry, ids []int,
) (map[*manifest.Entry][]rows.Range, error) {
	statisticsOf, err := d.statisticsOf(ctx, entries, ids)
	if err != nil {
		return nil, err
	}
	all := make(map[*manifest.Entry][]rows.Range, len(entries))
	for _, entry := range entries {
		all[entry] = make([]rows.Range, len(ids))
	}
	for i, id := range ids {
		top, primitive := rows.PathTo(d.Fields, id)
		for _, entry := range entries {
			all[entry][i] = rows.RangeOf(primitive, statisticsOf(entry, id), entry.Rows)
			if top.ID != id { // not every writer counts the rows in which a struct around it is null
				all[entry][i] = all[entry][i].OrNull()
			}
		}
	}
	return all, nil
}

// ReadBounds must come before Meeting. It reads those of the columns whose statistics hold in like, which is the
// delta itself or one whose files will meet its own.
func (d *Delta) ReadBounds(ctx context.Context, like *Delta) error {
	identifying := d.Key
	if len(d.Key) == 0 {
		for _, column := range datatype.Columns(d.Fields) {
			identifying = append(identifying, column.Field.ID)
		}
	}
	ids := like.withStatistics(identifying)
	ranges, err := d.rangesOf(ctx, entriesOf(d.Files), ids[:min(len(ids), maxBoundedColumns)])
	if err != nil {
		return err
	}
	for _, file := range d.Files {
		file.bounds = bounds{ranges: ranges[file.Entry]}
		for _, value := range d.valuesOf(file) {
			if slices.Contains(identifying, value.SourceID) {
				file.bounds.partition += fmt.Sprintf("%t %q ", value.IsNull, value.Text)
			}
		}
	}
	return nil
}

func mayShare(these, those []rows.Range) bool {
	for i := range min(len(these), len(those)) {
		if !these[i].MayShare(those[i]) {
			return false
		}
	}
	return true
}

// Meeting returns those of some files that may hold a row, or a key, that any of the others holds.
func Meeting(files, others []*File) (meeting []*File) {
	type cluster struct {
		ranges []rows.Range
		files  []*File
	}
	clusters := map[int32]map[string]*cluster{}
	for _, other := range others {
		spec := other.Partition.SpecID
		if clusters[spec] == nil {
			clusters[spec] = map[string]*cluster{}
		}
		c := clusters[spec][other.bounds.partition]
		if c == nil {
			c = &cluster{ranges: slices.Clone(other.bounds.ranges)}
			clusters[spec][other.bounds.partition] = c
		}
		for i, r := range other.bounds.ranges {
			c.ranges[i] = c.ranges[i].Union(r)
		}
		c.files = append(c.files, other)
	}
	meets := func(file *File, c *cluster) bool {
		isMet := func(other *File) bool { return mayShare(file.bounds.ranges, other.bounds.ranges) }
		return c != nil && mayShare(file.bounds.ranges, c.ranges) && slices.ContainsFunc(c.files, isMet)
	}
	for _, file := range files {
		isMet := false
		for spec, byPartition := range clusters {
			if spec == file.Partition.SpecID {
				isMet = isMet || meets(file, byPartition[file.bounds.partition])
				continue
			}
			for _, c := range byPartition {
				isMet = isMet || meets(file, c)
			}
		}
		if isMet {
			meeting = append(meeting, file)
		}
	}
	return meeting
}

// Matching returns the files that may have a row which passes a filter.
func (d *Delta) Matching(ctx context.Context, filter *rows.Filter) ([]*File, error) {
	statisticsOf, err := d.statisticsOf(ctx, entriesOf(d.Files), d.withStatistics(filter.FieldIDs()))
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(d.Files), func(file *File) bool {
		own := func(id int) manifest.Statistics { return statisticsOf(file.Entry, id) }
		return !filter.MayMatch(d.Fields, own, file.Rows)
	}), nil
}
