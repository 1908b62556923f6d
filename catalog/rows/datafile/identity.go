package datafile

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// Iceberg's Java reader takes a column that a table is partitioned by from the manifest, whatever the file holds.

// misreadIdentities says which such column has other values in the file, or returns "".
func (s *source) misreadIdentities(j job) (reason string, err error) {
	for _, id := range slices.Sorted(maps.Keys(s.identities)) {
		field, primitive := pathTo(j.Fields, id)
		if field == nil || slices.Contains(j.HivePartitions, id) {
			continue
		}
		reason, err = s.misreadIdentity(field, primitive, j.Rows)
		if reason != "" || err != nil {
			break
		}
	}
	return reason, err
}

func (s *source) misreadIdentity(field *metadata.Field, primitive string, rows int64) (reason string, err error) {
	fields := []*metadata.Field{field}
	wanted, err := s.project(fields)
	if err != nil {
		return "", err
	}
	plain := *s
	plain.identities = nil
	stored, err := plain.project(fields)
	if err != nil || stored[0].convert == nil {
		return "", err
	}
	isUniform := !isFloat(primitive) && s.isUniform(stored[0].leaf) // bounds leave out NaN
	compare := comparison(primitive)
	var want cell
	keep := func(c cell) { want = c }
	check := func(got cell) {
		if got.hasValue != want.hasValue || got.hasValue && compare(got.value, want.value) != 0 {
			reason = fmt.Sprintf("the column %s is stored with other values than its Iceberg partition has", stored[0].path)
		}
	}
	err = s.scan(slices.Concat(wanted, stored), rows, func(_ int64, cursors []*cursor) error {
		err := errors.Join(cursors[0].nextRow(keep), cursors[1].nextRow(check))
		if err == nil && (reason != "" || isUniform) {
			return errEnough
		}
		return err
	})
	if errors.Is(err, errEnough) {
		return reason, nil
	}
	return reason, err
}

// isUniform reports whether the footer shows that a column has one value in all rows.
func (s *source) isUniform(leaf int) bool {
	var first []byte
	for i := range s.reader.NumRowGroups() {
		chunk, err := s.reader.MetaData().RowGroup(i).ColumnChunk(leaf)
		if err != nil {
			return false
		}
		stats, err := chunk.Statistics()
		if err != nil || stats == nil || !stats.HasMinMax() || !stats.HasNullCount() || stats.NullCount() > 0 {
			return false
		}
		if i == 0 {
			first = stats.EncodeMin()
		}
		if !bytes.Equal(first, stats.EncodeMin()) || !bytes.Equal(first, stats.EncodeMax()) {
			return false
		}
	}
	return true
}
