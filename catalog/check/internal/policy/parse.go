package policy

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/webhook"
	"github.com/tarn-catalog/tarn/catalog/yamlfile"
	"github.com/tarn-catalog/tarn/versioning"
)

const (
	maxBytes   = 128 << 10
	maxTimeout = time.Hour
)

var (
	kinds = []string{
		"not-null", "range", "pattern", "allowed-values", "unique", "row-count", "freshness", "schema", "sql",
		"webhook", "status",
	}
	checkKeys = append(
		[]string{"name", "branches", "tables", "except", "severity", "threshold", "direct", "timeout"}, kinds...)
	timeouts = map[Kind]time.Duration{SQL: 10 * time.Minute, Webhook: 30 * time.Second}

	// Name is what a check or a status may be called.
	Name = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._/-]{0,99}$`)
)

// Parse reports every mistake that it finds, each with its line.
func Parse(text string) (*Policy, error) {
	if len(text) > maxBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d bytes", maxBytes)
	}
	root, err := yamlfile.Parse(text)
	if err != nil {
		return nil, err
	}
	if root == nil {
		return nil, errors.New("line 1: it is empty; to remove every check, write `checks: []`")
	}
	r := &reader{}
	top, p := value{r, "the file", root}.mapping("checks", "trino"), &Policy{}
	p.readTrino(top.get("trino"))
	list := top.need("checks")
	if list.isSet() && list.node.Kind != yaml.SequenceNode {
		list.refuse("must be a list, whose items start with -")
	} else if list.isSet() && len(list.node.Content) > 0 {
		for _, item := range list.items() {
			item.key = "a check"
			p.readCheck(item.mapping(checkKeys...))
		}
	}
	return p, r.err()
}

func (p *Policy) readTrino(v value) {
	m := v.mapping("url", "user", "secret", "catalog", "hive-catalog")
	p.Trino.URL, p.Trino.User = strings.TrimRight(m.need("url").url(), "/"), cmp.Or(m.get("user").word(), "tarn")
	p.Trino.Secret = m.get("secret").secret()
	p.Trino.Catalog, p.Trino.HiveCatalog = m.need("catalog").word(), m.get("hive-catalog").word()
	if p.Trino.Secret != "" && strings.HasPrefix(p.Trino.URL, "http:") {
		m.get("secret").refuse("needs an https URL: Trino takes no password without TLS")
	}
}

func (p *Policy) readCheck(m mapping) {
	if !m.isSet() {
		return
	}
	c := &Check{Name: m.need("name").word()}
	c.Severity, c.IsDirect = cmp.Or(Severity(strings.ToLower(m.get("severity").word())), Fail), m.get("direct").flag()
	hasName := func(other *Check) bool { return strings.EqualFold(other.Name, c.Name) }
	if c.Name != "" && !Name.MatchString(c.Name) {
		m.get("name").refuse("must be at most 100 ASCII letters, digits and ._-/")
	} else if c.Name != "" && slices.ContainsFunc(p.Checks, hasName) {
		m.get("name").refuse("%s is taken by an earlier check", c.Name)
	}
	p.Checks = append(p.Checks, c)
	c.readScope(m)
	given := slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool { return !m.get(kind).isSet() })
	if len(given) != 1 {
		m.refuse("needs exactly one of %s", strings.Join(kinds, ", "))
		return
	}
	c.Kind = Kind(given[0])
	c.readKind(m.get(given[0]))
	c.Threshold = m.get("threshold").amount(false)
	c.Timeout = cmp.Or(m.get("timeout").duration(), timeouts[c.Kind])
	p.checkFit(c, m)
}

func (c *Check) readScope(m mapping) {
	for _, item := range m.get("branches").items() {
		pattern := item.word()
		c.Branches = append(c.Branches, pattern)
		if pattern != "" && !catalog.IsRefPattern(pattern) {
			item.refuse("must be a branch's name, in which * is any text, or a list of those")
		}
	}
	if c.Branches == nil {
		c.Branches = []string{versioning.Revision{}.Start()}
	}
	c.Tables, c.Except = m.get("tables").names(), m.get("except").names()
}

// checkFit refuses keys that mean nothing for the check's kind, and fills in its tables.
func (p *Policy) checkFit(c *Check, m mapping) {
	switch {
	case !slices.Contains([]Severity{Fail, Warn, Quarantine}, c.Severity):
		m.get("severity").refuse("must be fail, warn or quarantine")
	case c.Severity == Quarantine && !c.Kind.JudgesEachRow():
		m.get("severity").refuse("can be quarantine only for not-null, range, pattern and allowed-values")
	case c.Threshold != nil && c.Severity == Warn:
		m.get("threshold").refuse("says when to fail, and this check only warns")
	case c.Threshold != nil && !c.Kind.JudgesEachRow() && c.Kind != Unique && (c.Kind != SQL || c.Threshold.IsPercent):
		m.get("threshold").refuse("is for not-null, range, pattern, allowed-values and unique " +
			"and, as a number of rows, for sql")
	case c.IsDirect && (c.Kind.AsksOutside() || c.Kind == Status || c.Severity == Quarantine):
		m.get("direct").refuse("is not for sql, webhook, status or quarantine, which need a merge")
	case m.get("timeout").isSet() && (!c.Kind.AsksOutside() || c.Timeout > maxTimeout):
		m.get("timeout").refuse("is for sql and webhook, and at most 1h; use a status for what takes longer")
	case c.Kind == SQL && p.Trino.URL == "":
		m.get("sql").refuse("needs a trino section at the top of the file")
	}
	switch {
	case m.get("tables").isSet():
	case c.Columns != nil || c.Query.IsPerTable():
		m.refuse("of the kind %s needs tables", c.Kind)
	case c.Kind == SQL:
		c.Tables = c.Query.Tables()
	default:
		c.Tables = []catalog.Name{{"*"}}
	}
}

func (v value) names() (names []catalog.Name) {
	for _, item := range v.items() {
		if text := item.word(); text != "" {
			name, err := parseName(text)
			names = append(names, name)
			if err != nil {
				item.refuse("has an %v", err)
			}
		}
	}
	return names
}

func parseName(text string) (catalog.Name, error) {
	name, _, err := catalog.ParseName(text, versioning.Revision{})
	if err == nil && strings.Contains(text, "@") {
		err = fmt.Errorf("invalid name %q: it takes no revision here", text)
	} else if err == nil && strings.Contains(text, ",") && !strings.ContainsAny(text, "`\"") {
		err = fmt.Errorf("invalid name %q: write a list as [a, b]", text)
	}
	return name, err
}

func (v value) url() string    { return v.checkedWord(webhook.CheckURL) }
func (v value) secret() string { return v.checkedWord(webhook.CheckSecretName) }

func (v value) checkedWord(check func(string) error) string {
	text := v.word()
	if err := check(text); text != "" && err != nil {
		v.refuse("is wrong: %v", err)
	}
	return text
}
