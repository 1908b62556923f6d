package rows

import (
	"cmp"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// write carries out the verdicts.
func (m *merger) write(merged *Merged) error {
	w := &resultWriter{m, &filesWriter{comparer: m.comparer, output: m.Output}}
	var tasks []func() error
	for _, file := range slices.Sorted(maps.Keys(m.leaving.files)) {
		if m.leaving.countIn(file) == m.files[file].targetRows || m.Output.Deletes == CopyOnWrite {
			merged.Dropped = append(merged.Dropped, file)
		}
		switch {
		case m.leaving.countIn(file) == m.files[file].targetRows:
		case m.Output.Deletes == CopyOnWrite:
			tasks = append(tasks, w.task(WrittenFile{Partition: m.Files[file].Partition}, []rowSource{w.restOf(file)}))
		default:
			tasks = append(tasks, func() error { return w.out.writeDeletes(file, m.leaving.files[file]) })
		}
	}
	tasks = append(tasks, w.additions(merged)...)
	err := m.inParallel(len(tasks), func(_, task int) error { return tasks[task]() })
	merged.Written, merged.Partitions = w.out.all(), m.Partitions
	return err
}

type resultWriter struct {
	*merger
	out *filesWriter
}

// rowSource is some rows to write.
type rowSource struct {
	rows, readBytes int64
	each            func(use func([]byte, lineage) error) error
}

// restOf returns the rows that the target keeps of one of its files.
func (w *resultWriter) restOf(file int) rowSource {
	return rowSource{readBytes: w.Files[file].Bytes, each: func(use func([]byte, lineage) error) error {
		deletes, err := w.deletionsOf(file, InTarget)
		if err != nil {
			return err
		}
		staying := roaring.Flip(w.leaving.files[file], 0, uint64(w.Files[file].Rows))
		isLive := func(in Versions) bool { return in&InTarget != 0 }
		return w.scanFile(file, selection{staying, deletes, isLive}, func(row *storedRow) error {
			return use(row.bytes, row.lineage)
		})
	}}
}

// additions returns the tasks that write the new rows.
func (w *resultWriter) additions(merged *Merged) []func() error {
	inserts, others := map[int][]rowSource{}, map[int][]rowSource{}
	for _, index := range slices.Sorted(maps.Keys(w.coming.files)) {
		file, coming, inserted := w.Files[index], w.coming.files[index], roaring.New()
		if w.Inserts.AppliesTo(*merged) && w.inserted.countIn(index) > 0 {
			inserted = w.inserted.files[index]
		}
		rest := roaring.AndNot(coming, inserted)
		isWhole := w.coming.countIn(index) == file.Rows && (inserted.IsEmpty() || rest.IsEmpty())
		if isWhole && file.MayAdopt && !w.files[index].isForeign {
			merged.Adopted = append(merged.Adopted, index)
			if rest.IsEmpty() {
				merged.AdoptedInserts = append(merged.AdoptedInserts, index)
			}
			continue
		}
		if !inserted.IsEmpty() {
			inserts[file.Partition] = append(inserts[file.Partition], w.newRowsOf(index, inserted))
		}
		if !rest.IsEmpty() {
			others[file.Partition] = append(others[file.Partition], w.newRowsOf(index, rest))
		}
	}
	for _, s := range w.combined.stretches() {
		each := func(use func([]byte, lineage) error) error { return w.combined.each(s, use) }
		count := w.combined.streamRows[w.combined.streamOf[s]]
		others[s.partition] = append(others[s.partition], rowSource{rows: count, each: each})
	}
	return append(w.tasksFor(inserts, true), w.tasksFor(others, false)...)
}

// newRowsOf returns some rows of a file, which are to get new ids.
func (w *resultWriter) newRowsOf(file int, positions *roaring.Bitmap) rowSource {
	each := func(use func([]byte, lineage) error) error {
		chosen := selection{positions: positions}
		return w.scanFile(file, chosen, func(row *storedRow) error { return use(row.bytes, newLineage) })
	}
	return rowSource{int64(positions.GetCardinality()), w.Files[file].Bytes, each}
}

// tasksFor returns, for each partition, about one task for each file that it gets.
func (w *resultWriter) tasksFor(sources map[int][]rowSource, areInserts bool) (tasks []func() error) {
	rowsPerFile := w.rowsPerFile()
	for _, partition := range slices.Sorted(maps.Keys(sources)) {
		for rest := sources[partition]; len(rest) > 0; {
			end := 0
			for rows := int64(0); end < len(rest) && rows < rowsPerFile; end++ {
				rows += rest[end].rows
			}
			like := WrittenFile{Partition: partition, HoldsInserts: areInserts}
			tasks, rest = append(tasks, w.task(like, rest[:end])), rest[end:]
		}
	}
	return tasks
}

// rowsPerFile goes by how the files that were read are compressed.
func (w *resultWriter) rowsPerFile() int64 {
	var rows, size int64
	for _, file := range w.Files {
		rows, size = rows+file.Rows, size+file.Bytes
	}
	return w.Output.FileBytes/(size/(rows+1)+1) + 1
}

func (w *resultWriter) task(like WrittenFile, sources []rowSource) func() error {
	for _, source := range sources {
		w.total += source.readBytes
	}
	return func() error {
		out, err := w.out.newFileWriter(w.layout, w.HasRowIDs, like)
		for i := 0; i < len(sources) && err == nil; i++ {
			err = cmp.Or(sources[i].each(out.add), w.report(sources[i].readBytes, 0))
		}
		if err != nil {
			return err
		}
		return out.endFile()
	}
}
