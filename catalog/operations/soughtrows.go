package operations

import (
	"encoding/json"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

// soughtRows is a multiset of the rows whose commit Blame has yet to fill in. Its keys are from rowText.
type soughtRows map[string][]*client.BlamedRow

// rowCounts has a number of copies under each rowText.
type rowCounts map[string]int

// rowText is equal for equal rows, because JSON sorts a map's keys.
func rowText(row client.Row) string {
	text, _ := json.Marshal(row) // its values are JSON already
	return string(text)
}

func (s soughtRows) add(row *client.BlamedRow) {
	text := rowText(row.Row)
	s[text] = append(s[text], row)
}

// take removes up to so many copies of each row, and returns them.
func (s soughtRows) take(counts rowCounts) soughtRows {
	taken := soughtRows{}
	for text, count := range counts {
		copies := s[text]
		count = min(count, len(copies))
		if count > 0 {
			taken[text], s[text] = copies[:count], copies[count:]
		}
		if count == len(copies) {
			delete(s, text)
		}
	}
	return taken
}

// countWithout counts the copies that would be left without some.
func (s soughtRows) countWithout(some rowCounts) rowCounts {
	left := rowCounts{}
	for text, copies := range s {
		if count := len(copies) - some[text]; count > 0 {
			left[text] = count
		}
	}
	return left
}

// countAdded counts the sought rows that a diff adds. That is not sure if one of them could be among the added rows
// that the diff leaves out.
func (s soughtRows) countAdded(diff client.RowDiff) (added rowCounts, isSure bool) {
	added = rowCounts{}
	var shown int64
	for _, change := range diff.Rows {
		if change.Change != client.Added {
			continue
		}
		shown++
		if text := rowText(change.After); added[text] < len(s[text]) {
			added[text]++
		}
	}
	return added, shown == diff.Added || len(s.countWithout(added)) == 0
}
