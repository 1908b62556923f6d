package rows

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// Duplicates is what a change does to the uniqueness of a key.
type Duplicates struct {
	// Rows is how many rows the change brings: for each key, by how many its rows grow. Offenders are those of them
	// whose key has no null, and is on more than one row afterwards.
	Rows, Offenders int64
	// Samples has a row for each of the first such keys.
	Samples []catalog.Sample
	// Touched stands for the keys that gain rows, for Meets. It is nil if they are too many.
	Touched []byte
}

// FindDuplicates takes a Comparison that ReadsOnlyKey. The source's weights there are the change, and the target's
// count the rows of the result.
func (r *Reader) FindDuplicates(ctx context.Context, c *Comparison) (Duplicates, error) {
	return compare[Duplicates](ctx, r, job{Task: duplicatesTask, Comparison: c}, nil, nil)
}

// fieldsToRead returns those of a version's fields that go into records.
func (c *Comparison) fieldsToRead(fields []*datatype.Field) []*datatype.Field {
	if !c.ReadsOnlyKey {
		return fields
	}
	var key []*datatype.Field
	for _, id := range c.Key {
		field, _ := PathTo(fields, id)
		key = append(key, field)
	}
	return key
}

// keyCount is for all rows that have one key.
type keyCount struct {
	gained, live int64
	touch        uint64
	hasNull      bool
	// newRow is where the change has put one of them.
	newRow place
}

func (c *comparer) duplicates() (found Duplicates, err error) {
	byKey := c.newBuckets()
	err = c.scanChanged(func(lane int, row *storedRow, weights [2]int) error {
		f := c.fingerprintOf(row)
		f.weights = [2]int8{int8(weights[Source]), int8(weights[Target])}
		if c.hasNull(row.record) {
			f.flags |= hasNullKey
		}
		return byKey.put(lane, f.hash.Lo, &f)
	})
	if err != nil {
		return found, err
	}
	var brought, offenders atomic.Int64
	touched := touchedRows{lanes: make([][]byte, c.workers)}
	samples := make([][]place, c.workers)
	err = c.inParallel(byKey.count, func(lane, bucket int) error {
		counts, err := countKeys(byKey, bucket)
		for _, count := range counts {
			if count.gained <= 0 {
				continue
			}
			brought.Add(count.gained)
			if count.hasNull {
				continue
			}
			touched.add(lane, count.touch)
			if count.live > 1 {
				offenders.Add(count.gained)
				samples[lane] = firstPlaces(append(samples[lane], count.newRow))
			}
		}
		return err
	})
	if err != nil {
		return found, err
	}
	found = Duplicates{Rows: brought.Load(), Offenders: offenders.Load(), Touched: touched.all()}
	found.Samples, err = c.samplesAt(firstPlaces(slices.Concat(samples...)))
	return found, err
}

func (c *comparer) hasNull(r record) bool {
	for i, leaf := range c.layout.leaves {
		if first, _ := leaf.cutCell(r.leaf(i)); !first.hasValue {
			return true
		}
	}
	return false
}

func countKeys(from buckets, bucket int) (map[xxh3.Uint128]keyCount, error) {
	counts := map[xxh3.Uint128]keyCount{}
	return counts, from.eachIn(bucket, func(f fingerprint) error {
		count := counts[f.hash]
		count.gained += int64(f.weights[Source])
		count.live += int64(f.weights[Target])
		count.touch, count.hasNull = f.key, f.flags&hasNullKey != 0
		if f.weights[Source] > 0 {
			count.newRow = f.place
		}
		counts[f.hash] = count
		return nil
	})
}

func firstPlaces(places []place) []place {
	slices.SortFunc(places, func(a, b place) int {
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.position, b.position))
	})
	return places[:min(len(places), MaxSamples)]
}

// samplesAt reads some rows again, with their first columns and those of the key.
func (c *comparer) samplesAt(places []place) (samples []catalog.Sample, _ error) {
	byFile := map[uint32]map[int64]catalog.Sample{}
	for _, at := range places {
		if byFile[at.file] == nil {
			byFile[at.file] = map[int64]catalog.Sample{}
		}
		sample := catalog.Sample{}
		byFile[at.file][int64(at.position)], samples = sample, append(samples, sample)
	}
	for index, byPosition := range byFile {
		if err := c.fillSamples(&c.Files[index], byPosition); err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", c.Files[index].Path, err)
		}
	}
	return samples, nil
}

func (c *comparer) fillSamples(file *VersionedFile, byPosition map[int64]catalog.Sample) error {
	schema := c.Schemas[file.Schema]
	s, err := openSource(c.host, file.Path, schema.NameMapping)
	if err != nil {
		return err
	}
	defer s.close()
	s.constants = file.Constants
	s.identifyByPosition(schema.Fields)
	return s.fillSamples(File{Rows: file.Rows, Fields: schema.Fields}, c.Key, byPosition)
}
