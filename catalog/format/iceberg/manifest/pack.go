package manifest

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/internal/avrofile"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
)

// PackBytes is Iceberg's default target size of a manifest.
const PackBytes = 8 << 20

// selection is some entries of one manifest, by their positions.
type selection struct {
	*Manifest
	edits map[int]edit
	data  []byte
}

// AddPacked lists files that other manifests have as added ones, after change has edited a copy of each. Unlike
// Rewrite, it makes one manifest of many, if those have the same schemas and the same partition bounds.
func (b *Builder) AddPacked(ctx context.Context, files []*Entry, change func(original, copied *Entry)) error {
	sameBounds := func(alike []*selection) *[]iceberg.FieldSummary { return alike[0].Partitions }
	return b.packAll(ctx, groupBy(selectionsOf(files, Added, change), (*selection).listedAs), sameBounds)
}

// KeepPacked lists files that other manifests have as existing ones, in as few manifests as their schemas allow.
func (b *Builder) KeepPacked(ctx context.Context, table *metadata.Table, files []*Entry) error {
	selections := selectionsOf(files, Existing, func(_, _ *Entry) {})
	kindOf := func(s *selection) [2]int32 { return [2]int32{s.SpecID, s.Content} }
	newBounds := func(alike []*selection) *[]iceberg.FieldSummary { return boundsOf(table, alike) }
	return b.packAll(ctx, groupBy(selections, kindOf), newBounds)
}

// boundsOf returns nil, which rules out no partition, if any value is not one that Tarn could write.
func boundsOf(table *metadata.Table, selections []*selection) *[]iceberg.FieldSummary {
	spec := table.Spec(int(selections[0].SpecID))
	if spec == nil {
		return nil
	}
	fields, err := tupleTypeOf(table, spec)
	tuples := map[Partition]record{}
	for _, s := range selections {
		for _, e := range s.edits {
			if err == nil && tuples[e.Partition] == nil {
				tuples[e.Partition], err = fields.tuple(table, e.Partition)
			}
		}
	}
	if err != nil {
		return nil
	}
	return fields.summaries(slices.Collect(maps.Values(tuples)))
}

func selectionsOf(files []*Entry, status Status, change func(original, copied *Entry)) (selections []*selection) {
	for _, own := range groupBy(files, func(file *Entry) Key { return file.Manifest.Key() }) {
		s := &selection{Manifest: own[0].Manifest, edits: map[int]edit{}}
		for _, file := range own {
			copied := *file
			change(file, &copied)
			s.edits[file.position] = edit{&copied, status}
		}
		selections = append(selections, s)
	}
	return selections
}

// bounder returns the partition bounds of one manifest that holds some selections.
type bounder = func([]*selection) *[]iceberg.FieldSummary

func (b *Builder) packAll(ctx context.Context, groups [][]*selection, bounds bounder) error {
	for _, alike := range groups {
		start, size := 0, int64(0)
		for i, s := range alike {
			size += s.packedBytes()
			if size < PackBytes && i < len(alike)-1 {
				continue
			}
			if err := b.pack(ctx, alike[start:i+1], bounds); err != nil {
				return err
			}
			start, size = i+1, 0
		}
	}
	return nil
}

// packedBytes is about what the entries add to a pack. A small manifest is mostly its header.
func (s *selection) packedBytes() int64 {
	const mostEntryBytes = 2 << 10
	return min(s.Length, int64(len(s.edits))*mostEntryBytes)
}

// listedAs is equal for manifests that one row of a list can describe.
func (s *selection) listedAs() string {
	bounds, _ := json.Marshal(s.Partitions) // booleans and bytes cannot fail
	return fmt.Sprintf("%d %d %s", s.SpecID, s.Content, bounds)
}

// schemas is equal for manifests that one header can describe.
func (s *selection) schemas() [3]string {
	var header avrofile.Header
	_, _ = avrofile.HeaderSchema.Decode(s.data, &header) // opening the file reports that
	meta := header.Meta
	return [3]string{string(meta["avro.schema"]), string(meta["schema"]), string(meta["partition-spec"])}
}

func (b *Builder) pack(ctx context.Context, selections []*selection, bounds bounder) error {
	err := parallel.Each(ctx, parallelFiles, selections, func(ctx context.Context, s *selection) (err error) {
		s.data, err = b.workspace.read(ctx, s.Path)
		return err
	})
	if err != nil {
		return err
	}
	for _, alike := range groupBy(selections, (*selection).schemas) {
		if err := b.writePack(alike, bounds); err != nil {
			return err
		}
	}
	return nil
}

func (b *Builder) writePack(selections []*selection, bounds bounder) error {
	first := selections[0]
	out := b.newManifest(first.SpecID, first.Content)
	out.Partitions = bounds(selections)
	upgrade := func(l layout) { l.upgrade(b.version, out.HoldsDeletes()) }
	model, err := openFile(first.data, parseLayout, upgrade)
	if err != nil {
		return damaged(first.Path, err)
	}
	defer model.Close()
	var rowsWithoutID int64
	err = b.write(&out, model.layout, model.Metadata(), func(encode func(any) error) error {
		for _, s := range selections {
			err := s.each(upgrade, func(raw, file record, e edit) error {
				out.count(e.Entry, e.status)
				if e.FirstRowID == NoRowID {
					rowsWithoutID += e.Rows
				}
				b.stamp(raw, file, e)
				return encode(raw)
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		b.append(out, rowsWithoutID)
	}
	return err
}

// each visits the selected entries, and lets go of the manifest's bytes.
func (s *selection) each(upgrade func(layout), visit func(raw, file record, e edit) error) error {
	in, err := openFile(s.data, parseLayout, upgrade)
	if err != nil {
		return damaged(s.Path, err)
	}
	defer in.Close()
	s.data = nil
	missing := len(s.edits)
	err = in.each(func(position int, raw, file record) error {
		e, isSelected := s.edits[position]
		if !isSelected || file["file_path"] != e.Path {
			return nil
		}
		missing--
		return visit(raw, file, e)
	})
	if err == nil && missing > 0 {
		err = fmt.Errorf("it has lost %d entries since it was first read", missing)
	}
	return damaged(s.Path, err)
}

// groupBy keeps the order of the items, and of the groups' first ones.
func groupBy[T any, K comparable](items []T, keyOf func(T) K) (groups [][]T) {
	indexes := map[K]int{}
	for _, item := range items {
		key := keyOf(item)
		i, isKnown := indexes[key]
		if !isKnown {
			i, indexes[key] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}
