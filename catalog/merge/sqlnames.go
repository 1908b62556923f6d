package merge

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/format"
)

// This file tells which tables a view's SQL may name, and through which of an engine's catalogs.

const (
	// sparkSession is Spark's name for the metastore of whichever session reads the view.
	sparkSession = "spark_catalog"

	identifier = `[\pL\pN_]+|"(?:[^"]|"")*"|` + "`(?:[^`]|``)*`"
	comment    = `--[^\n]*|/\*(?s:.*?)\*/`
	dot        = `(?:\s|` + comment + `)*\.(?:\s|` + comment + `)*`
	dottedName = `((?:` + identifier + `)(?:` + dot + `(?:` + identifier + `))*)`
)

var (
	// A backslash escapes a quote in Spark's strings and not in Trino's, so a text is read both ways.
	tokens = []*regexp.Regexp{
		regexp.MustCompile(comment + `|'[^']*'|` + dottedName),
		regexp.MustCompile(comment + `|'(?:[^'\\]|\\(?s:.))*'|` + dottedName),
	}
	nameParts = regexp.MustCompile(comment + `|(` + identifier + `)`)
)

// namesIn returns each dotted name in the SQL once, be it a table's, a column's or a keyword.
func namesIn(q format.ViewQuery) (names [][]string) {
	seen := map[string]bool{"": true}
	for _, text := range q.Texts {
		for _, token := range tokens {
			for _, match := range token.FindAllStringSubmatch(text, -1) {
				if !seen[match[1]] {
					seen[match[1]] = true
					names = append(names, splitName(match[1]))
				}
			}
		}
	}
	return names
}

func splitName(name string) (parts []string) {
	for _, match := range nameParts.FindAllStringSubmatch(name, -1) {
		switch part := match[1]; {
		case part == "":
		case part[0] == '"' || part[0] == '`':
			quote := part[:1]
			parts = append(parts, strings.ReplaceAll(part[1:len(part)-1], quote+quote, quote))
		default:
			parts = append(parts, part)
		}
	}
	return parts
}

// catalogsIn returns the engine's catalogs, in lower case, through which the query reads what isTable knows.
func catalogsIn(q format.ViewQuery, isTable func(name []string) bool) (catalogs []string) {
	for _, name := range namesIn(q) {
		switch {
		case startsWithTable(name[1:], isTable) && !startsWithTable(name, isTable):
			catalogs = append(catalogs, strings.ToLower(name[0]))
		case startsWithTable(name, isTable) || startsWithTable(slices.Concat(q.Namespace, name[:1]), isTable):
			catalogs = append(catalogs, strings.ToLower(q.Catalog))
		}
	}
	slices.Sort(catalogs)
	isReaders := func(name string) bool { return name == "" || name == sparkSession }
	return slices.DeleteFunc(slices.Compact(catalogs), isReaders)
}

// maxDepth bounds the parts of a name that are looked at.
const maxDepth = 16

// startsWithTable allows for a column or a metadata table after the table's name.
func startsWithTable(name []string, isTable func([]string) bool) bool {
	for end := 2; end <= min(len(name), maxDepth); end++ {
		namespace, table := name[:end-1], name[end-1]
		withoutSuffix, _, _ := strings.Cut(table, "$")
		nested := strings.Split(strings.Join(namespace, "."), ".") // as Trino spells a nested namespace
		if isTable(name[:end]) || isTable(append(nested, withoutSuffix)) {
			return true
		}
	}
	return false
}
