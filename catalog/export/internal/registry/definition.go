package registry

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// maxNameBytes is Glue's limit for a database, table or column.
const maxNameBytes = 255

// CheckDefinition refuses a symlink table that a Hive schema, or DDL, cannot say exactly.
func CheckDefinition(t *Table) error {
	for _, name := range []string{t.Database, t.Name} {
		if flaw := flawOf(name); flaw != "" {
			return catalog.Invalidf("the name %q %s", name, flaw)
		}
	}
	if len(t.Definition.Storage.Columns) == 0 {
		return catalog.Invalidf("it has no column but its partition keys")
	}
	seen := map[string]bool{}
	for _, column := range slices.Concat(t.Definition.Storage.Columns, t.Definition.PartitionKeys) {
		flaw := flawOf(column.Name)
		switch _, err := quoteType(column.Type); {
		case flaw != "":
		case strings.Contains(column.Name, ","):
			flaw = "has a comma in its name, by which Hive separates columns"
		case seen[strings.ToLower(column.Name)]:
			flaw = "has the name of another but for its case, which Hive ignores"
		case err != nil:
			flaw = fmt.Sprintf("has the type %.300s, %v", column.Type, err)
		}
		if flaw != "" {
			return catalog.Invalidf("the column %q %s", column.Name, flaw)
		}
		seen[strings.ToLower(column.Name)] = true
	}
	return nil
}

func flawOf(name string) string {
	switch {
	case name == "" || len(name) > maxNameBytes:
		return fmt.Sprintf("must have 1 to %d bytes", maxNameBytes)
	case strings.ContainsFunc(name, unicode.IsControl) || strings.TrimSpace(name) != name:
		return "has a control character, or a space at an end"
	case strings.Contains(name, "${"):
		return "has ${, which starts a variable in Hive's DDL"
	}
	return ""
}

var primitiveType = regexp.MustCompile(`^(?i)[a-z]+(\(\d+(, ?\d+)?\))?`)

// quoteType spells a Hive type for DDL, with the names of its fields quoted.
func quoteType(text string) (string, error) {
	p := typeParser{rest: text}
	if err := p.parse(); err != nil {
		return "", err
	}
	if p.rest != "" {
		return "", errNoType
	}
	return p.quoted.String(), nil
}

var errNoType = errors.New("which Hive cannot read")

type typeParser struct {
	rest   string
	quoted strings.Builder
}

func (p *typeParser) take(token string) bool {
	if !strings.HasPrefix(p.rest, token) {
		return false
	}
	p.rest = p.rest[len(token):]
	p.quoted.WriteString(token)
	return true
}

func (p *typeParser) parse() error {
	switch primitive := primitiveType.FindString(p.rest); {
	case p.take("struct<"):
		seen := map[string]bool{}
		return p.list(func() error { return p.field(seen) })
	case p.take("array<") || p.take("map<") || p.take("uniontype<"):
		return p.list(p.parse)
	case primitive != "" && p.take(primitive):
		return nil
	}
	return errNoType
}

func (p *typeParser) list(item func() error) error {
	for {
		if err := item(); err != nil || p.take(">") {
			return err
		}
		if !p.take(",") {
			return errNoType
		}
	}
}

func (p *typeParser) field(seen map[string]bool) error {
	name, rest, found := strings.Cut(p.rest, ":")
	if !found || !metastore.IsFieldName(name) {
		return errNoType
	}
	if seen[strings.ToLower(name)] {
		return fmt.Errorf("in which two fields are called %s but for their case, which Hive ignores", name)
	}
	seen[strings.ToLower(name)], p.rest = true, rest
	p.quoted.WriteString(quoteName(name) + ":")
	return p.parse()
}
