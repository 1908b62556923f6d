package policy

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/tarn-catalog/tarn/catalog/internal/webhook"
)

func (c *Check) readKind(v value) {
	switch c.Kind {
	case NotNull:
		c.Columns, c.Condition.NotNull = v.words(), true
	case Range:
		m := v.mapping("column", "min", "max")
		c.Columns, c.Condition.Min, c.Condition.Max = m.need("column").words(), m.get("min").word(), m.get("max").word()
		m.needOneOf("min", "max")
	case Pattern:
		m := v.mapping("column", "regex")
		c.Columns, c.Condition.Pattern = m.need("column").words(), strings.TrimSuffix(m.need("regex").text(), "\n")
		if _, err := regexp.Compile(c.Condition.Pattern); err != nil {
			m.get("regex").refuse("is wrong: %v", err)
		}
	case AllowedValues:
		m := v.mapping("column", "values")
		c.Columns, c.Condition.Values = m.need("column").words(), m.need("values").literals()
	case Unique:
		c.Columns = v.keyColumns()
	case RowCount:
		m := v.mapping("min", "max", "min-change", "max-change")
		m.needOneOf("min", "max", "min-change", "max-change")
		c.MinRows, c.MaxRows = m.get("min").rowCount(), m.get("max").rowCount()
		c.MinChange, c.MaxChange = m.get("min-change").amount(true), m.get("max-change").amount(true)
		m.get("min").checkOrder(c.MinRows, c.MaxRows)
		m.get("min-change").checkOrder(c.MinChange, c.MaxChange)
	case Freshness:
		m := v.mapping("column", "max-age")
		c.Columns, c.MaxAge = []string{m.need("column").word()}, m.need("max-age").duration()
	case Schema:
		m := v.mapping("compatible", "forbidden-columns")
		c.IsCompatible, c.Forbidden = m.get("compatible").flag(), m.get("forbidden-columns").words()
		if m.isSet() && !c.IsCompatible && c.Forbidden == nil {
			m.refuse("needs compatible: true, or forbidden-columns")
		}
	case SQL:
		c.Query = v.query()
	case Webhook:
		m := v.mapping("url", "secret")
		c.Endpoint = webhook.Endpoint{URL: m.need("url").url(), Secret: m.need("secret").secret()}
	case Status:
		if !isNull(v.node) {
			c.Reporters = v.mapping("reporters").get("reporters").words()
		}
	}
}

func (m mapping) needOneOf(keys ...string) {
	if m.isSet() && !slices.ContainsFunc(keys, func(key string) bool { return m.get(key).isSet() }) {
		m.refuse("needs at least one of %s", strings.Join(keys, ", "))
	}
}

// keyColumns returns none for {}, which stands for the table's own key.
func (v value) keyColumns() []string {
	isMapping := v.node.Kind == yaml.MappingNode
	switch {
	case isMapping && len(v.node.Content) == 0:
		return nil
	case isMapping, isNull(v.node), v.node.Tag == "!!bool":
		v.refuse("must be a list of columns, or {} for the table's key")
		return nil
	}
	return v.words()
}

func (v value) rowCount() *Amount {
	amount := v.amount(false)
	if amount != nil && amount.IsPercent {
		v.refuse("is a number of rows; for a share, use %s-change", v.key)
	}
	return amount
}

func (v value) checkOrder(low, high *Amount) {
	if low != nil && high != nil && low.IsPercent == high.IsPercent && low.Number > high.Number {
		v.refuse("is above the maximum, so nothing could pass")
	}
}

// literals keeps each value's spaces, and the empty string.
func (v value) literals() (texts []string) {
	for _, item := range v.items() {
		switch {
		case isNull(item.node):
			item.refuse("has a null: NULL always passes, unless a not-null check stops it. " +
				"Put the word in quotes if it is text")
		case item.node.Kind == yaml.ScalarNode:
			texts = append(texts, item.node.Value)
		default:
			item.text()
		}
	}
	return texts
}

var amountPattern = regexp.MustCompile(`^([+-]?\d[\d_]{0,20})$|^([+-]?\d{1,9}(?:\.\d{1,9})?) ?%$`)

func (v value) amount(mayBeNegative bool) *Amount {
	text := v.word()
	if text == "" {
		return nil
	}
	match := amountPattern.FindStringSubmatch(text)
	if match == nil || !mayBeNegative && text[0] == '-' {
		v.refuse("must be a whole number of rows, such as 1000, or a share, such as 0.5%%")
		return nil
	}
	number, _ := strconv.ParseFloat(strings.ReplaceAll(match[1]+match[2], "_", ""), 64) // the pattern has read it
	return &Amount{Number: number, IsPercent: match[2] != "", Text: text}
}

var daysPattern = regexp.MustCompile(`^(\d{1,5})d$`)

func (v value) duration() time.Duration {
	text := v.word()
	duration, _ := time.ParseDuration(text)
	if match := daysPattern.FindStringSubmatch(text); match != nil {
		days, _ := strconv.Atoi(match[1])
		duration = time.Duration(days) * 24 * time.Hour
	}
	if text != "" && duration <= 0 {
		v.refuse("must be a length of time, such as 90s, 15m, 6h or 2d")
	}
	return duration
}
