package compact

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/sqlmerge"
	"github.com/tarn-catalog/tarn/catalog/words"
)

// writeOnTrino writes what Trino can of a large plan's groups, and returns the rest of the plan for the server. Even
// after an error, the parts have all that has been stored.
func (r *run) writeOnTrino(ctx context.Context, chosen *plan) (parts []*part, rest *plan, _ error) {
	rest = &plan{folded: chosen.folded}
	var inputs []*manifest.Entry
	for _, group := range chosen.groups {
		if int(group[0].Partition.SpecID) == r.table.DefaultSpecID { // Trino writes no other
			inputs = append(inputs, group...)
		} else {
			rest.groups = append(rest.groups, group)
		}
	}
	deletes := filter(r.entries, (*manifest.Entry).IsDelete)
	for partitions := range slices.Chunk(manifest.ByPartition(inputs), sqlmerge.MaxPartitions) {
		data := slices.Concat(partitions...)
		isIdle := manifest.SetOf(applyingToNone(r.table, deletes, data))
		applying := filter(deletes, func(e *manifest.Entry) bool { return !isIdle[e] })
		files, err := r.Trino.Compact(ctx, r.table, data, applying, r.Guard)
		if err != nil && catalog.KindOf(err).IsRefusal() {
			r.result.Notes = append(r.result.Notes, fmt.Sprintf("The server did the work, and not Trino: %v.", err))
			return parts, r.restFor(chosen, parts), nil
		}
		if err != nil {
			return parts, nil, fmt.Errorf("it is over the --max-compare-size of %s, and so for Trino: %w",
				words.Size(r.MaxServerBytes), err)
		}
		written, err := r.partsFor(partitions, files)
		if parts = append(parts, written...); err != nil {
			return parts, nil, err
		}
	}
	return parts, rest, nil
}

// restFor returns a plan without the partitions that are done, and no larger than the server's own would be.
func (r *run) restFor(chosen *plan, done []*part) *plan {
	rest, size := &plan{}, int64(0)
	for _, group := range chosen.groups {
		if slices.ContainsFunc(done, func(p *part) bool { return p.inputs[0].Partition == group[0].Partition }) {
			continue
		}
		if size > commitBytes {
			r.result.HasMore = true
			return rest
		}
		rest.groups, size = append(rest.groups, group), size+manifest.Sum(group).Bytes
	}
	rest.folded = chosen.folded
	return rest
}

// partsFor gives each partition the files that Trino has written to it.
func (r *run) partsFor(partitions [][]*manifest.Entry, files []manifest.NewFile) (parts []*part, _ error) {
	partOf := map[manifest.Partition]*part{}
	for _, inputs := range partitions {
		parts = append(parts, &part{inputs: inputs})
		partOf[inputs[0].Partition] = parts[len(parts)-1]
	}
	for _, file := range files {
		p := partOf[file.Partition]
		if p == nil {
			return parts, catalog.Invalidf("Trino has put rows into the partition %s, where the table has none of them",
				file.Partition.Describe(r.table))
		}
		p.files = append(p.files, r.asCompacted(file))
	}
	for _, p := range parts {
		if err := checkRowCount(p); err != nil {
			return parts, err
		}
	}
	return parts, nil
}
