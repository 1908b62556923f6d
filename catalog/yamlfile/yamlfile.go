// Package yamlfile parses the YAML files that people write by hand. It imports nothing of Tarn.
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Parse returns the only document of a text, or nil if it has none. The text is UTF-8, or what a byte order
// mark announces. An error starts with its line.
func Parse(text string) (*yaml.Node, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return nil, err
	}
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) {
			return nil, fmt.Errorf("line %d: it is not UTF-8; save the file in that encoding", i+1)
		}
	}
	roots, err := documents(text)
	switch {
	case err != nil:
		return nil, explain(text, err)
	case len(roots) > 1:
		return nil, fmt.Errorf("line %d: a second document begins; keep everything in one", roots[1].Line)
	case len(roots) == 1:
		return roots[0].Content[0], nil
	}
	return nil, nil
}

// documents leaves out the empty ones.
func documents(text string) (all []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, err
		} else if document.Content[0].Tag != "!!null" {
			all = append(all, &document)
		}
	}
}

var libraryPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// causes are slips that the library's messages do not name. None quotes the line, which may hold a password.
var causes = []struct {
	line *regexp.Regexp
	text string
}{
	{regexp.MustCompile(`^ *\t\s*[^\s#]`), "indent with spaces, not tabs"},
	{regexp.MustCompile("^\\s*```"), "remove the ``` of Markdown"},
	{regexp.MustCompile(`^[^#]*(^|[\s:-])\x{A0}`), "it has a no-break space: type a plain one"},
	{regexp.MustCompile(`^[^#'"]*(: |- |[\[,])\s*\*`), "put a value that starts with * in quotes"},
}

// explain finds the line at which the text starts to fail in this way. The library names none for some
// errors, and for others the one before the block that has the mistake.
func explain(text string, err error) error {
	lines := strings.SplitAfter(text, "\n")
	at := sort.Search(len(lines)-1, func(i int) bool {
		_, earlier := documents(strings.Join(lines[:i+1], ""))
		return earlier != nil && earlier.Error() == err.Error()
	})
	message := libraryPrefix.ReplaceAllString(err.Error(), "")
	// A key that does not end in a colon and a space shows only on the next line.
	for i := at; i >= max(0, at-1); i-- {
		for _, cause := range causes {
			if cause.line.MatchString(lines[i]) {
				return fmt.Errorf("line %d: %s (%s)", i+1, cause.text, message)
			}
		}
	}
	return fmt.Errorf("line %d: %s", at+1, message)
}
