package yamlfile

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASyntaxErrorHasItsLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"```yaml\na: 1\n```\n":                "line 1: remove the ```",
		"a:\n\tb: 1\n":                        "line 2: indent with spaces",
		"a:\n  - b:\u00a0x\n    c: y\n":       "line 2: it has a no-break space",
		"a: 1\nb:\u00a0x\nc: y\n":             "line 2: it has a no-break space",
		"a: 1\n\nb: *\n":                      "line 3: put a value that starts with * in quotes",
		"a: 1\n\nb: [x, *ssn]\nc: 2":          "line 3: put a value that starts with * in quotes",
		"a: 1\nb: \x01\nc: 2\n":               "line 2: control characters",
		"a: 1\nb: \xe9\nc: 2\n":               "line 2: it is not UTF-8",
		"a:\n  - b: 1\n    c: 2\n   d: 3\ne:": "line 4: did not find expected",
		"a: 1\nb: [x, y\nc: 2\n":              "line 2: did not find expected ',' or ']'",
		"a: 1\nb: 'x\nc: 2\n":                 "line 2: found unexpected end",
		"a: 1\n---\nb: 2\n":                   "line 2: a second document",
	} {
		_, err := Parse(text)
		require.ErrorContains(t, err, want, "%q", text)
	}
}
