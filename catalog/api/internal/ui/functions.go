package ui

import (
	"bytes"
	"encoding/json"
	"html/template"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/words"
)

var functions = template.FuncMap{
	"address":   address,
	"short":     shortRevision,
	"subject":   words.Subject,
	"timestamp": words.Timestamp,
	"size":      words.Size,
	"count":     words.Count[int],
	"count64":   words.Count[int64],
	"number":    humanize.Comma,
	"ago":       ago,
	"id":        func(id int64) string { return strconv.FormatInt(id, 10) },
	"took":      func(from, to time.Time) string { return to.Sub(from).Round(time.Millisecond).String() },
	"title":     func(word string) string { return strings.ToUpper(word[:1]) + word[1:] },
	"join":      strings.Join,
	"cell":      cell,
	"cells":     words.Cells,
	"list":      func(items ...string) []string { return items },
	"body": func(message string) string {
		_, rest, _ := strings.Cut(strings.TrimSpace(message), "\n")
		return strings.TrimSpace(rest)
	},
	"nonzero": func(n *int64) bool { return n != nil && *n != 0 },
	"settle":  func(conflicts []client.Conflict, sides ...string) settlement { return settlement{conflicts, sides} },
}

// settlement offers a choice for each conflict, if it has the names of the source's side and the target's.
type settlement struct {
	Conflicts []client.Conflict
	Sides     []string
}

func ago(t time.Time) string {
	if time.Since(t).Abs() < 10*time.Second {
		return "just now"
	}
	return humanize.Time(t)
}

// shortRevision cuts a full commit id, and leaves any other revision as it is.
func shortRevision(rev string) string {
	const idLength = 40
	if len(rev) == idLength && strings.Trim(rev, "0123456789abcdef") == "" {
		return words.ShortID(rev)
	}
	return rev
}

// cell spells a row's value, and returns nil for NULL. Numbers keep their digits.
func cell(value json.RawMessage) *string {
	const longest = 500
	if bytes.Equal(value, []byte("null")) {
		return nil
	}
	var text string
	if json.Unmarshal(value, &text) != nil {
		text = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(string(value))
	}
	if runes := []rune(text); len(runes) > longest {
		text = string(runes[:longest]) + "…"
	}
	return &text
}
