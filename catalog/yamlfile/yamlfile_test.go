package yamlfile

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASyntaxErrorHasItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"```yaml\na: 1\n```\n":                "line 1: found character",
		"a:\n\tb: 1\n":                        "line 2: found character",
		"a: 1\n\nb: *\n":                      "line 3: ",
		"a: 1\n\nb: [x, *ssn]\nc: 2":          "line 3: ",
		"a: 1\nb: \x01\nc: 2\n":               "line 2: control characters",
		"a: 1\nb: \xe9\nc: 2\n":               "line 2: invalid trailing UTF-8",
		"a:\n  - b: 1\n    c: 2\n   d: 3\ne:": "line 4: did not find expected",
		"a: 1\nb: [x, y\nc: 2\n":              "line 2: did not find expected ',' or ']'",
		"a: 1\nb: 'x\nc: 2\n":                 "line 2: found unexpected end",
		"tables: *\n":                         "quotes around a value that starts with *",
		"a: 1\n---\nb: 2\n":                   "line 2: a second document",
	} {
		_, err := Parse(text)
		require.ErrorContains(t, err, want, "%q", text)
	}
}

func TestUTF16IsReadOnlyAfterAByteOrderMark(t *testing.T) {
	root, err := Parse("\xff\xfea\x00:\x00 \x00\xe9\x00\n\x00")
	require.NoError(t, err)
	require.Equal(t, "é", root.Content[1].Value)
	_, err = Parse("a\x00:\x00 \x00b\x00\n\x00")
	require.ErrorContains(t, err, "line 1: control characters")
}
