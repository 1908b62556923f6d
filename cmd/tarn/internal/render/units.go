package render

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const shortIDLength = 12

func shortID(id string) span { return yellow.of(id[:min(len(id), shortIDLength)]) }

// timestamp can be pasted into REF@{TIME}.
func timestamp(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }

func subject(message string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	return strings.TrimSpace(first)
}

// count gives "1 row" or "12,000 rows".
func count[N int | int64](n N, noun string) string {
	digits := strconv.FormatInt(int64(n), 10)
	for at := len(digits) - 3; at > 0 && n > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	if n != 1 {
		noun += "s"
	}
	return digits + " " + noun
}

func size(bytes int64) string {
	if bytes < 1024 {
		return fmt.Sprintf("%d B", bytes)
	}
	value, unit := float64(bytes)/1024, 0
	for ; value >= 1024; unit++ {
		value /= 1024
	}
	return fmt.Sprintf("%.1f %ciB", value, "KMGTPE"[unit])
}
