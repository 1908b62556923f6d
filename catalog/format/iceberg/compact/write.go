package compact

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// part is a piece of a compaction that lands whole or not at all.
type part struct {
	// inputs are data files of one partition, and isFold means that the one input stays.
	inputs []*manifest.Entry
	isFold bool
	files  []manifest.NewFile
	// isValid means that the last attempt at a commit could use it.
	isValid bool
}

func partsOf(chosen *plan) (parts []*part) {
	for _, group := range chosen.groups {
		parts = append(parts, &part{inputs: group})
	}
	for _, file := range chosen.folded {
		parts = append(parts, &part{inputs: []*manifest.Entry{file}, isFold: true})
	}
	return parts
}

// job is some parts, as catalog/rows takes them.
type job struct {
	rows.Compaction
	files         []rows.VersionedFile
	groups, folds []*part
	bytes         int64
	deletePairs   int
}

func (j *job) isFull() bool {
	return j.bytes >= groupBytes || len(j.files) >= groupFiles || j.deletePairs >= maxDeletePairs
}

// write stores the new files of a plan. Even after an error, the parts have all that may have been stored.
func (r *run) write(ctx context.Context, chosen *plan) (parts []*part, err error) {
	if chosen.isForTrino {
		parts, chosen, err = r.writeOnTrino(ctx, chosen)
		if err != nil {
			return parts, err
		}
	}
	reader := rows.NewReader(ctx, r.Guard.ForCopying())
	defer reader.Close()
	deletes := manifest.IndexOf(r.table, (*manifest.Entry).IsDelete, r.entries)
	next := &job{}
	for rest := partsOf(chosen); len(rest) > 0; {
		p := rest[0]
		taken, err := r.addTo(next, p, deletes)
		if err != nil {
			return parts, err
		}
		if rest = rest[1:]; taken < len(p.inputs) {
			rest = slices.Insert(rest, 0, &part{inputs: p.inputs[taken:]})
			p.inputs = p.inputs[:taken]
		}
		parts = append(parts, p)
		if next.isFull() || len(rest) == 0 {
			if err := r.do(ctx, reader, next); err != nil {
				return parts, err
			}
			next = &job{}
		}
	}
	return parts, nil
}

// addTo returns how many of a part's inputs the job has room for, with their deletes.
func (r *run) addTo(j *job, p *part, deletes *manifest.Index) (int, error) {
	var indexes []int
	for _, input := range p.inputs {
		if len(indexes) > 0 && j.deletePairs >= maxDeletePairs {
			break
		}
		file, err := datafile.Describe(r.table, input, deletes.Applying(input))
		if err != nil {
			return 0, fmt.Errorf("cannot read %s: %w", input.Path, err)
		}
		for i := range file.Deletes {
			file.Deletes[i].In = rows.InTarget
		}
		indexes = append(indexes, len(j.files))
		j.files = append(j.files, rows.VersionedFile{
			Path: input.Path, Rows: input.Rows, Bytes: input.Bytes, Constants: file.Constants, In: rows.InTarget,
			Deletes: file.Deletes, FirstRowID: input.FirstRowID, Sequence: input.Sequence,
		})
		j.bytes, j.deletePairs = j.bytes+input.Bytes, j.deletePairs+len(file.Deletes)
	}
	if p.isFold {
		j.Folded, j.folds = append(j.Folded, indexes[0]), append(j.folds, p)
	} else {
		j.Groups, j.groups = append(j.Groups, indexes), append(j.groups, p)
	}
	return len(indexes), nil
}

func (r *run) do(ctx context.Context, reader *rows.Reader, j *job) error {
	fields := r.table.CurrentSchema().Fields
	comparison := &rows.Comparison{
		Fields: fields, Files: j.files, HasRowIDs: r.table.FormatVersion >= 3,
		Schemas: []rows.Schema{{Fields: fields, NameMapping: r.table.Properties[datatype.NameMappingProperty]}},
	}
	j.Output, j.Order = datafile.OutputOf(r.table), orderOf(r.table)
	j.Output.Deletes = datafile.DeleteFilesOf(r.table)
	compacted, staged, err := reader.Compact(ctx, comparison, j.Compaction)
	if err != nil {
		return err
	}
	defer staged.Close()
	var named []manifest.NewFile
	written := slices.Concat(compacted.Groups, compacted.Folded)
	for i, p := range slices.Concat(j.groups, j.folds) {
		for _, file := range written[i] {
			p.files = append(p.files, r.name(file, p))
		}
		if err := checkRowCount(p); err != nil {
			return err
		}
		named = append(named, p.files...)
	}
	return datafile.Store(ctx, r.Metadata.Storage(), staged, slices.Concat(written...), named)
}

func (r *run) name(written rows.WrittenFile, p *part) manifest.NewFile {
	first := p.inputs[0]
	if p.isFold {
		return datafile.NewFile(r.table, "folded", written, first.Partition, first.Path)
	}
	return r.asCompacted(datafile.NewFile(r.table, "compacted", written, first.Partition, ""))
}

func (r *run) asCompacted(file manifest.NewFile) manifest.NewFile {
	file.SortOrderID, file.Sequence = r.table.DefaultSortOrderID, &r.table.CurrentSnapshot().SequenceNumber
	return file
}

func checkRowCount(p *part) error {
	var count int64
	for _, file := range p.files {
		count += file.Rows
	}
	if most := manifest.Sum(p.inputs).Rows; count > most {
		return catalog.Errorf(catalog.Internal, "files with %d rows were compacted into %d", most, count)
	}
	return nil
}

func orderOf(table *metadata.Table) (order []rows.SortKey) {
	for _, field := range table.SortOrder(table.DefaultSortOrderID).Fields {
		order = append(order, rows.SortKey{
			SourceID: field.SourceID, Transform: field.Transform,
			IsDescending: field.Direction == "desc", IsNullsFirst: field.NullOrder == "nulls-first",
		})
	}
	return order
}
