// Package yamlfile parses the YAML files that people write by hand. It imports nothing of Tarn.
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Parse returns the only document of a text, or nil if it has none. An error starts with its line.
func Parse(text string) (*yaml.Node, error) {
	roots, err := documents(text)
	switch {
	case err != nil:
		return nil, withLine(text, err)
	case len(roots) > 1:
		return nil, fmt.Errorf("line %d: a second document begins; keep everything in one", roots[1].Line)
	case len(roots) == 1:
		return roots[0].Content[0], nil
	}
	return nil, nil
}

// documents leaves out the empty ones.
func documents(text string) (all []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		if err != nil {
			return nil, err
		}
		if document.Content[0].Tag != "!!null" {
			all = append(all, &document)
		}
	}
}

var libraryPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// withLine finds the line at which the text starts to fail in this way. The library names none for some
// errors, and for others the one before the block that has the mistake.
func withLine(text string, err error) error {
	lines := strings.SplitAfter(text, "\n")
	at := sort.Search(len(lines)-1, func(i int) bool {
		_, earlier := documents(strings.Join(lines[:i+1], ""))
		// A bad byte near the end is worded differently.
		return earlier != nil && (earlier.Error() == err.Error() || strings.Contains(earlier.Error(), "UTF-8"))
	})
	return fmt.Errorf("line %d: %s. YAML takes UTF-8, plain spaces, no Markdown fence, and quotes around a value "+
		"that starts with *", at+1, libraryPrefix.ReplaceAllString(err.Error(), ""))
}
