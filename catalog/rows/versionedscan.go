package rows

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// The columns in which format 3 stores the lineage of rows that were rewritten.
var lineageFields = []*datatype.Field{
	{ID: 2147483540, Name: "_row_id", Type: &datatype.Type{Primitive: "long"}},
	{ID: 2147483539, Name: "_last_updated_sequence_number", Type: &datatype.Type{Primitive: "long"}},
}

// WithLineage returns fields, and those in which rewritten rows store their ids.
func WithLineage(fields []*datatype.Field) []*datatype.Field {
	return slices.Concat(fields, lineageFields)
}

// lineage is a row's id, and the sequence number of its last update. Each is NoRowID if a commit is to give it.
type lineage struct{ id, sequence int64 }

var newLineage = lineage{NoRowID, NoRowID}

// storedRow is a row of a file. Its record lasts until the next is read.
type storedRow struct {
	record
	place
	lineage
	// in are the versions in which it is live.
	in Versions
}

// versionedDeletions are the deletes that apply to a file in the same versions.
type versionedDeletions struct {
	*deletions
	in Versions
}

// deletionsOf loads those that apply in any of some versions.
func (c *comparer) deletionsOf(index int, wanted Versions) (all []versionedDeletions, _ error) {
	file := &c.Files[index]
	byVersions := map[Versions][]DeleteFile{}
	for _, d := range file.Deletes {
		if d.In&wanted != 0 {
			byVersions[d.In&wanted] = append(byVersions[d.In&wanted], d)
		}
	}
	for in, deletes := range byVersions {
		schema := c.Schemas[file.Schema]
		data := File{
			Path: file.Path, Rows: file.Rows, Fields: schema.Fields, NameMapping: schema.NameMapping,
			Constants: file.Constants, Deletes: deletes,
		}
		loaded, err := loadDeletions(c.host, data, c.deleteFiles)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", file.Path, err)
		}
		all = append(all, versionedDeletions{loaded, in})
	}
	return all, nil
}

// selection says which rows of a file to read.
type selection struct {
	// positions, unless nil, has the only rows that can be wanted.
	positions *roaring.Bitmap
	deletes   []versionedDeletions
	// wants, unless nil, chooses by the versions in which the deletes leave a row.
	wants func(Versions) bool
}

// scanFile gives visit the chosen rows of a file, in order.
func (c *comparer) scanFile(index int, chosen selection, visit func(*storedRow) error) error {
	file := &c.Files[index]
	if chosen.positions != nil && chosen.positions.IsEmpty() {
		return nil
	}
	s, err := openSource(c.host, file.Path, c.Schemas[file.Schema].NameMapping)
	if err != nil {
		return err
	}
	defer s.close()
	if err := c.scanSource(s, index, chosen, visit); err != nil {
		return fmt.Errorf("cannot read %s: %w", file.Path, err)
	}
	return nil
}

func (c *comparer) projectFile(s *source, index int, deletes []versionedDeletions) ([]column, error) {
	file := &c.Files[index]
	schema := c.Schemas[file.Schema]
	s.constants = file.Constants
	if schema.IsByName {
		s.identifyByName(schema.Fields)
	}
	s.identifyByPosition(schema.Fields)
	fields := storedFields(c.fieldsToRead(schema.Fields), true)
	if err := s.root.identifyVariants(fields, ""); err != nil {
		return nil, err
	}
	if len(schema.ForeignIDs) > 0 && (s.isMapped || s.root.holdsAny(schema.ForeignIDs)) {
		c.markForeign(index)
	}
	if c.HasRowIDs {
		fields = append(fields, lineageFields...)
	}
	for _, d := range deletes {
		fields = append(fields, d.keyFields...)
	}
	return s.project(fields)
}

func (c *comparer) markForeign(index int) {
	c.sending.Lock()
	defer c.sending.Unlock()
	c.files[index].isForeign = true
}

func (n *node) holdsAny(ids []int) bool {
	return slices.ContainsFunc(n.children, func(child *node) bool {
		return slices.Contains(ids, child.id) || child.holdsAny(ids)
	})
}

func (c *comparer) scanSource(s *source, index int, chosen selection, visit func(*storedRow) error) error {
	columns, err := c.projectFile(s, index, chosen.deletes)
	if err != nil {
		return err
	}
	file, leaves := &c.Files[index], c.layout.leaves
	own := len(leaves)
	if c.HasRowIDs {
		own += len(lineageFields)
	}
	var upcoming roaring.IntPeekable
	if chosen.positions != nil {
		upcoming = chosen.positions.Iterator()
		s.skipsGroup = func(from, to int64) bool {
			return !chosen.positions.IntersectsWithInterval(uint64(from), uint64(to))
		}
	}
	row := &storedRow{record: record{ends: make([]int, len(leaves))}, lineage: newLineage}
	storesLineage := false
	err = s.scan(columns, file.Rows, func(position int64, cursors []*cursor) (err error) {
		if upcoming != nil {
			if !upcoming.HasNext() {
				return errEnough
			}
			if int64(upcoming.PeekNext()) != position {
				return skipRow(cursors)
			}
			upcoming.Next()
		}
		row.place = place{uint32(index), uint32(position)}
		row.in, err = liveIn(file.In, chosen.deletes, position, cursors[own:])
		if err != nil || chosen.wants != nil && !chosen.wants(row.in) {
			return cmp.Or(err, skipRow(cursors[:own]))
		}
		row.bytes = row.bytes[:0]
		for i, leaf := range leaves {
			row.bytes, err = cursors[i].appendRow(row.bytes, leaf)
			if err != nil {
				return err
			}
			row.ends[i] = len(row.bytes)
		}
		if c.HasRowIDs {
			isStored, err := row.readLineage(file, cursors[len(leaves):own])
			if err != nil {
				return err
			}
			storesLineage = storesLineage || isStored
		}
		return visit(row)
	})
	if storesLineage {
		c.markForeign(index)
	}
	return err
}

// liveIn takes a row from the cursors of the deletes' key fields.
func liveIn(in Versions, deletes []versionedDeletions, position int64, cursors []*cursor) (Versions, error) {
	for _, d := range deletes {
		isDeleted, err := d.covers(position, cursors)
		if err != nil {
			return 0, err
		}
		if isDeleted {
			in &^= d.in
		}
		cursors = cursors[len(d.keyFields):]
	}
	return in, nil
}

func (r *storedRow) readLineage(file *VersionedFile, cursors []*cursor) (isStored bool, err error) {
	var stored [2]cell
	err = readRow(cursors, func(i int, c cell) { stored[i] = c })
	r.lineage = newLineage
	if file.FirstRowID != NoRowID {
		r.lineage = lineage{file.FirstRowID + int64(r.position), file.Sequence}
		if stored[0].hasValue {
			r.id = stored[0].number
		}
		if stored[1].hasValue {
			r.sequence = stored[1].number
		}
	}
	return stored[0].hasValue || stored[1].hasValue, err
}

// scanFiles reads some files in parallel, and reports that as progress.
func (c *comparer) scanFiles(files []int, scan func(lane, file int) error) error {
	for _, file := range files {
		if err := c.report(0, c.Files[file].Bytes); err != nil {
			return err
		}
	}
	return c.inParallel(len(files), func(lane, task int) error {
		return cmp.Or(scan(lane, files[task]), c.report(c.Files[files[task]].Bytes, 0))
	})
}

// scanChanged gives visit each row that counts towards a side's change, with its weights.
func (c *comparer) scanChanged(visit func(lane int, row *storedRow, weights [2]int) error) error {
	all := make([]int, len(c.Files))
	for i := range all {
		all[i] = i
	}
	return c.scanFiles(all, func(lane, index int) error {
		deletes, err := c.deletionsOf(index, math.MaxUint64)
		if err != nil {
			return err
		}
		file, w := &c.Files[index], &weigher{Comparison: c.Comparison}
		chosen := selection{deletes: deletes, positions: deletedPositions(file, deletes, w)}
		// All rows count as live until they are seen to be deleted.
		lost := map[Versions]int64{}
		chosen.wants = func(in Versions) bool {
			if in != file.In {
				lost[file.In&^in]++
			}
			return w.of(in) != [2]int{}
		}
		var rows, size int64
		err = c.scanFile(index, chosen, func(row *storedRow) error {
			rows, size = rows+1, size+int64(len(row.bytes))
			return visit(lane, row, w.of(row.in))
		})
		c.files[index].baseRows = liveRows(file, InBase, lost)
		c.files[index].targetRows = liveRows(file, InTarget, lost)
		c.scannedRows.Add(rows)
		c.scannedBytes.Add(size)
		return err
	})
}

// deletedPositions returns the only rows that can differ between versions that all have a file, or nil if any can.
func deletedPositions(file *VersionedFile, deletes []versionedDeletions, w *weigher) *roaring.Bitmap {
	hasKeys := func(d versionedDeletions) bool { return len(d.sets) > 0 }
	if w.of(file.In) != [2]int{} || slices.ContainsFunc(deletes, hasKeys) {
		return nil
	}
	positions := roaring.New()
	for _, d := range deletes {
		for position := range d.positions.Positions() {
			if position < uint64(file.Rows) {
				positions.Add(uint32(position))
			}
		}
	}
	return positions
}

func liveRows(file *VersionedFile, version Versions, lost map[Versions]int64) int64 {
	if file.In&version == 0 {
		return 0
	}
	rows := file.Rows
	for in, count := range lost {
		if in&version != 0 {
			rows -= count
		}
	}
	return rows
}

// recordBytes is about what a record takes.
func (c *comparer) recordBytes() int64 { return c.scannedBytes.Load()/(c.scannedRows.Load()+1) + 1 }
