// Package render prints the API's replies for people and as JSON.
package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

// maxColumnWidth keeps one long value from widening every row. The value itself is printed whole.
const maxColumnWidth = 60

// style is the parameter of an ANSI escape sequence.
type style string

const (
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// span is text with a look. Its alignment counts only in a grid.
type span struct {
	text       string
	style      style
	alignRight bool
}

func plain(text string) span        { return span{text: text} }
func (s style) of(text string) span { return span{text: text, style: s} }

// Printer writes to one stream, and nothing more after a write has failed.
type Printer struct {
	out    io.Writer
	colour bool
	err    error
}

// New returns a Printer that uses colour if out is a terminal that wants it.
func New(out io.Writer) *Printer {
	file, ok := out.(*os.File)
	colour := ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return &Printer{out: out, colour: colour}
}

// Err returns the first failure to write.
func (p *Printer) Err() error { return p.err }

// Line prints one line. The format is trusted and takes each argument as %s. The arguments are not
// trusted, and are made harmless.
func (p *Printer) Line(format string, args ...any) {
	shown := make([]any, len(args))
	for i, arg := range args {
		s, ok := arg.(span)
		if !ok {
			s = plain(fmt.Sprint(arg))
		}
		shown[i] = p.paint(s)
	}
	p.write(strings.TrimRight(fmt.Sprintf(format, shown...), " ") + "\n")
}

// Text prints texts of any number of lines, each after indent.
func (p *Printer) Text(indent string, texts ...string) {
	for _, text := range texts {
		for line := range strings.Lines(text) {
			p.Line("%s%s", indent, strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
		}
	}
}

func (p *Printer) notes(notes []string) { p.Text("", notes...) }

// JSON prints value, indented.
func (p *Printer) JSON(value any) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		p.err = err
		return
	}
	// The encoder leaves some controls raw. They can only be inside strings, where an escape means the same.
	p.write(escape(data.String(), func(r rune) string {
		if r == '\n' {
			return "\n"
		}
		return fmt.Sprintf(`\u%04x`, r)
	}))
}

// grid prints rows in columns that line up on a terminal.
func (p *Printer) grid(indent string, rows [][]span) {
	widthOf := func(cell span) int { return runewidth.StringWidth(harmless(cell.text)) }
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = min(max(widths[i], widthOf(cell)), maxColumnWidth)
		}
	}
	for _, row := range rows {
		var cells []string
		for i, cell := range row {
			padding := strings.Repeat(" ", max(widths[i]-widthOf(cell), 0))
			switch {
			case widths[i] == 0: // a column with nothing in it takes no room
			case cell.alignRight:
				cells = append(cells, padding+p.paint(cell))
			default:
				cells = append(cells, p.paint(cell)+padding)
			}
		}
		p.write(strings.TrimRight(indent+strings.Join(cells, "  "), " ") + "\n")
	}
}

func (p *Printer) paint(s span) string {
	if !p.colour || s.style == "" || s.text == "" {
		return harmless(s.text)
	}
	return "\x1b[" + string(s.style) + "m" + harmless(s.text) + "\x1b[0m"
}

func (p *Printer) write(text string) {
	if p.err == nil {
		_, p.err = io.WriteString(p.out, text)
	}
}

// harmless spells out, as Go would, the characters that move a terminal's cursor or reorder its text.
func harmless(text string) string {
	return escape(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

func escape(text string, spell func(rune) string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			safe.WriteString(spell(r))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}
