package rows

import (
	"bytes"
	"slices"
)

// askForRepeat chooses two rows in each role of a key that is not unique, which is enough to see it repeat.
func (m *merger) askForRepeat(lane int, g *group, f fingerprint) error {
	switch {
	case f.role >= doomed:
		return nil
	case !g.asked[f.role]:
		return m.again.ask(lane, g, f)
	case g.counts[f.role] == 1:
		return nil
	}
	g.counts[f.role] = 1 // the verdict is made, so this only stops further requests
	f.role += second
	return m.again.askFor(lane, g.verdict, f)
}

// showRepeat returns the rows of a key that is not unique. The base has those that either side removed.
func (m *merger) showRepeat(rows *members) shown {
	base := rows.recordsIn(removed)
	unmatched := slices.Clone(base)
	for _, row := range rows.recordsIn(removed + Target) {
		at := slices.IndexFunc(unmatched, func(other record) bool { return bytes.Equal(other.bytes, row.bytes) })
		if at < 0 {
			base = append(base, row)
		} else {
			unmatched = slices.Delete(unmatched, at, at+1)
		}
	}
	item := shown{label: string(KeyNotUnique), comesFirst: true}
	for version, records := range [][]record{base, rows.recordsIn(added), rows.recordsIn(added + Target)} {
		slices.SortFunc(records, func(a, b record) int { return m.layout.order(m.orderLeaves, a, b) })
		if len(records) > 0 {
			item.versions[version], item.more[version] = records[0], records[1:]
		}
	}
	return item
}

// recordsIn returns the rows that a group has in one of the first four roles.
func (rows *members) recordsIn(r role) []record {
	both := []record{rows[r].record, rows[r+second].record}
	return slices.DeleteFunc(both, func(row record) bool { return row.bytes == nil })
}
