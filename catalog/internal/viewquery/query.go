// Package viewquery tells which tables a view's SQL may name, and through which of an engine's catalogs.
package viewquery

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
)

// Query is what decides a view's rows.
type Query struct {
	// Texts has the SQL in each dialect.
	Texts []string
	// Catalog and Namespace complete the names in it. Without a Catalog, the engine uses the reader's.
	Catalog   string
	Namespace []string
}

// Of returns the current query of an Iceberg or Hive view.
func Of(ctx context.Context, files *metafile.Store, view *catalog.Entry) (Query, error) {
	if view.Format == catalog.Hive {
		return ofHive(view)
	}
	file, err := files.Of(ctx, view)
	if err != nil {
		return Query{}, err
	}
	version := file.View.CurrentVersion()
	query := Query{Catalog: version.DefaultCatalog, Namespace: version.DefaultNamespace}
	for _, representation := range version.Representations {
		query.Texts = append(query.Texts, representation.SQL)
	}
	return query, nil
}

func ofHive(entry *catalog.Entry) (Query, error) {
	view, err := hivetable.Of(nil, entry)
	if err != nil {
		return Query{}, err
	}
	_, text := hivetable.SQL(&view.Table)
	engineCatalog, database := hivetable.Defaults(&view.Table)
	return Query{Texts: []string{text}, Catalog: engineCatalog, Namespace: []string{database}}, nil
}

// Equal reports whether two queries are spelled alike.
func (q Query) Equal(other Query) bool {
	return q.Catalog == other.Catalog && slices.Equal(q.Namespace, other.Namespace) && slices.Equal(q.Texts, other.Texts)
}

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

// names returns each dotted name in the SQL once, be it a table's, a column's or a keyword.
func (q Query) names() (names [][]string) {
	seen := map[string]bool{"": true}
	for _, text := range q.Texts {
		for _, token := range tokens {
			for _, match := range token.FindAllStringSubmatch(text, -1) {
				if !seen[match[1]] {
					seen[match[1]] = true
					names = append(names, split(match[1]))
				}
			}
		}
	}
	return names
}

func split(name string) (parts []string) {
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

// Catalogs returns the engine's catalogs, in lower case, through which the query reads what isTable knows.
func (q Query) Catalogs(isTable func(name []string) bool) (catalogs []string) {
	for _, name := range q.names() {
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
