package merge

import (
	"fmt"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/words"
)

// An engine shows an error's text whole, so a wide row must not drown the hint that follows it.
const longestCells = 120

// describeFirstRow returns a sentence that ends in a space, or nothing if no rows conflict.
func describeFirstRow(conflicts *client.RowConflicts) string {
	if conflicts == nil || len(conflicts.Rows) == 0 {
		return ""
	}
	row := conflicts.Rows[0]
	columns := conflicts.TellingColumns(row)
	var versions []string
	for _, version := range row.Versions() {
		switch {
		case version.Row == nil:
			versions = append(versions, version.Name+": no row")
		case len(columns) == 0:
			versions = append(versions, version.Name+": the row")
		default:
			versions = append(versions, version.Name+": "+briefCells(version.Row, columns))
		}
	}
	subject := "First row"
	if len(conflicts.Key) > 0 {
		subject += ", " + briefCells(row.AnyVersion(), conflicts.Key)
	}
	return fmt.Sprintf("%s: %s (%s). ", subject, row.Reason, strings.Join(versions, "; "))
}

func briefCells(row client.Row, columns []string) string {
	text := []rune(words.Cells(row, columns))
	if len(text) > longestCells {
		return string(text[:longestCells]) + "…"
	}
	return string(text)
}
