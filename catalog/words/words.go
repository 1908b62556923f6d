// Package words spells values for people, alike on the command line and in the web UI.
package words

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// ShortID returns the prefix of a commit's id that is shown.
func ShortID(id string) string { return id[:min(len(id), 12)] }

// Timestamp can be pasted into REF@{TIME}.
func Timestamp(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }

// Subject returns a message's first line.
func Subject(message string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	return strings.TrimSpace(first)
}

// Count gives "1 row" or "12,000 rows".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// Size gives "12 B" or "1.5 MiB".
func Size(bytes int64) string {
	if bytes < 1024 {
		return fmt.Sprintf("%d B", bytes)
	}
	value, unit := float64(bytes)/1024, 0
	for ; value >= 1024; unit++ {
		value /= 1024
	}
	return fmt.Sprintf("%.1f %ciB", value, "KMGTPE"[unit])
}

var plainWord = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.,-]*$`)

// ForShell spells a word for a command that a person will paste into a shell.
func ForShell(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
