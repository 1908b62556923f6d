package rows

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// Compaction says what to do with the files of a Comparison that has one version, InTarget. It changes no row.
type Compaction struct {
	// Groups are the files that are written again, each group's together and without their deleted rows. They are
	// indexes, and a group lies in one partition.
	Groups [][]int
	// Folded are files that stay. All deletes of each become one file of the kind that Output names.
	Folded []int
	// Order is empty if rows keep the order of their files.
	Order  []SortKey
	Output *Output
}

// Compacted has the new files of each of a Compaction's Groups, and then those of each of its Folded files. A group
// without live rows has none, and so has a folded file without deleted ones.
type Compacted struct {
	Groups, Folded [][]WrittenFile
}

// Compact writes the files of a compaction. The caller closes Staged.
func (r *Reader) Compact(ctx context.Context, c *Comparison, plan Compaction) (Compacted, *Staged, error) {
	staged := &Staged{newSpool(1)}
	compacted, err := compare[Compacted](ctx, r, job{Task: compactTask, Comparison: c, Compaction: plan}, staged, nil)
	if err != nil {
		staged.Close()
		return Compacted{}, nil, err
	}
	return compacted, staged, nil
}

// compactor is one compaction, in the child process.
type compactor struct {
	*filesWriter
	Compaction
}

func (c *comparer) compact(plan Compaction) (Compacted, error) {
	w := compactor{&filesWriter{comparer: c, output: plan.Output}, plan}
	var result Compacted
	ahead := c.readAhead(slices.Concat(plan.Groups...))
	defer ahead.stop()
	for _, group := range plan.Groups {
		if err := w.rewrite(group, ahead); err != nil {
			return result, err
		}
		result.Groups, w.written = append(result.Groups, w.written), nil
	}
	keysOnly := *c.Comparison
	keysOnly.ReadsOnlyKey, keysOnly.HasRowIDs = true, false
	reader, err := newComparer(c.host, &keysOnly)
	if err != nil {
		return result, err
	}
	defer reader.close()
	reader.deleteFiles = c.deleteFiles
	for _, index := range plan.Folded {
		if err := w.fold(reader, index); err != nil {
			return result, err
		}
		result.Folded, w.written = append(result.Folded, w.written), nil
	}
	return result, nil
}

func (w compactor) rewrite(group []int, ahead *filesAhead) error {
	out, err := w.newFileWriter(w.layout, w.HasRowIDs, WrittenFile{})
	if err != nil {
		return err
	}
	var read, written int64
	each := func(use useRow) error {
		for range group {
			err := ahead.next(func(row []byte, l lineage) error {
				read++
				return use(row, l)
			})
			if err != nil {
				return err
			}
		}
		return nil
	}
	if len(w.Order) > 0 {
		err = w.sorted(w.Order, each, out.add)
	} else {
		err = each(out.add)
	}
	if err := cmp.Or(err, out.endFile()); err != nil {
		return err
	}
	for _, file := range w.written {
		written += file.Rows
	}
	if written != read {
		return fmt.Errorf("it has read %d rows, and written %d", read, written)
	}
	return nil
}

// fold reads only the columns that a file's equality deletes compare.
func (w compactor) fold(reader *comparer, index int) error {
	deletes, err := reader.deletionsOf(index, InTarget)
	if err != nil {
		return err
	}
	deleted := deletedPositions(&w.Files[index], deletes, &weigher{Comparison: w.Comparison})
	if deleted == nil {
		deleted = roaring.New()
		isDeleted := func(in Versions) bool { return in == 0 }
		err = reader.scanFile(index, selection{deletes: deletes, wants: isDeleted}, func(row *storedRow) error {
			deleted.Add(row.position)
			return nil
		})
	}
	if err := cmp.Or(err, w.report(0, 0)); err != nil || deleted.IsEmpty() {
		return err
	}
	return w.writeDeletes(index, deleted)
}
